"""The study of `rlwm demo`, and the bots that keep its board alive."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from rlwm.design import PRESETS
from rlwm.errors import InputError
from rlwm_lab.services.accounts import links
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.services.bots.behaviours import Behaviour
from rlwm_lab.services.bots.player import Bot
from rlwm_lab.services.rehearsal.scenarios import SCENARIOS
from rlwm_lab.services.studies import invitations
from rlwm_lab.services.studies.rules import create_study
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database
from rlwm_lab.tables.studies import Study

# These finish at once, so that there are fits and a report to look at.
EARLY_BIRDS = 6
EARLY_SPEED = 300
ROUNDS = 3


async def run_demo(database: Database, settings: Settings, say: Callable[[str], None]) -> None:
    with database.write() as db:
        full = create_study(db, "Demo: the full task", PRESETS["weydmann2023"], supervised=False)
        short = create_study(db, "Demo: try it yourself", PRESETS["short"], supervised=False)
        visitor = accounts.create(db, "demo", "Demo", "admin", by=None)
        watch = links.login(db, settings, visitor, then="/board")
        take_part = invitations.link(settings, invitations.invite(db, short)[0])
    say(f"Watch the live board:       {watch}")
    say(f"Take part (about 10 min):   {take_part}")
    say("Press Ctrl+C to stop. Nothing is kept.")

    def new_link() -> str:
        with database.write() as db:
            return invitations.link(settings, invitations.invite(db, db.get_one(Study, full.id))[0])

    async def play(behaviour: Behaviour, speed: float, rounds: int) -> None:
        for _ in range(rounds):
            with suppress(InputError):  # the visitor may stop or erase a bot
                await Bot(await asyncio.to_thread(new_link), behaviour, speed, direct=True).play()

    await asyncio.gather(
        *(play(Behaviour(), EARLY_SPEED, 1) for _ in range(EARLY_BIRDS)),
        *(play(behaviour, 1.5 + 0.25 * seat, ROUNDS) for seat, behaviour in enumerate(SCENARIOS)),
    )
