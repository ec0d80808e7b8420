"""The first step. Its records are about the person, so any step takes them."""

from typing import Literal

from rlwm_lab.domain.records import agreements_of
from rlwm_lab.domain.steps.base import READING_MS, Player, Step
from rlwm_lab.domain.views import page


class Welcome(Step):
    kind: Literal["welcome"] = "welcome"

    name = "Welcome"
    description = "Consent, questions and checks"
    is_task = False
    reading_s = 180

    async def play(self, bot: Player) -> None:
        bot.introduce()
        await bot.show(page(agreements_of(bot.plan.design)[-1]), READING_MS)
