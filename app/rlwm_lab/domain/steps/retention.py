"""The test phase: earlier pictures again, without feedback."""

from statistics import fmean
from typing import Literal

from rlwm.design import Design
from rlwm.plan import Plan
from rlwm_lab.domain.progress import Position
from rlwm_lab.domain.steps.base import Player
from rlwm_lab.domain.steps.learning import Learning
from rlwm_lab.domain.steps.picture_trials import PictureStep, PlannedTrial


class Retention(PictureStep):
    kind: Literal["test"] = "test"

    name = description = "Test phase"
    follows = Learning

    def is_in(self, design: Design) -> bool:
        return design.test_passes > 0

    def trials(self, plan: Plan, position: Position) -> tuple[int, int]:
        return position.test, len(plan.test)

    def trial_ms(self, plan: Plan, rt_ms: float) -> float:
        return fmean(plan.design.fixation_ms) + rt_ms

    def next_trial(self, plan: Plan, position: Position) -> PlannedTrial | None:
        if position.test >= len(plan.test):
            return None
        number, stimulus = plan.test[position.test]
        return PlannedTrial("test", plan.learning[number - 1], position.test + 1, stimulus)

    def pass_trial(self, position: Position, planned: PlannedTrial, correct: bool) -> None:
        position.test += 1

    async def play(self, bot: Player) -> None:
        await super().play(bot)
        while planned := self.next_trial(bot.plan, bot.position):
            await bot.before_trial()
            await self.play_trial(bot, planned)
