"""The studies of `rlwm demo`, and the bots that keep its board alive."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from rlwm.analysis_plan import AnalysisPlan
from rlwm.design import PRESETS
from rlwm.errors import InputError
from rlwm_lab.services.accounts import links
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.services.bots.behaviours import Behaviour
from rlwm_lab.services.bots.player import Bot
from rlwm_lab.services.rehearsal.scenarios import SCENARIOS
from rlwm_lab.services.studies import covariates, invitations, plans
from rlwm_lab.services.studies.rules import create_study
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database, Db
from rlwm_lab.tables.studies import Study

DESIGN = PRESETS["weydmann2023"]
# One study finishes at once, so that there are results to look at. Its patients forget faster.
SPANS = {
    group: [share * span for span in range(10, 18)]
    for group, share in (("controls", 1), ("patients", 1 / 3))
}
# The bots follow none of the models, so their accuracy holds where their decay may depend on one.
OUTCOMES = ("accuracy", "wm_decay", "noise")
PLAN = AnalysisPlan(primary_model="rlwm_2024", terms=("group",), outcomes=OUTCOMES)
EARLY_SPEED = 300
ROUNDS = 3


def _clinic(db: Db, settings: Settings) -> tuple[Study, list[Bot]]:
    study = create_study(db, "Demo: patients against controls", DESIGN, supervised=False)
    plans.save(db, study, PLAN, by="Demo")
    plans.freeze(db, study, by="Demo")
    people = [(group, span) for group, spans in SPANS.items() for span in spans]
    given, bots = {}, []
    for session, (group, span) in zip(
        invitations.invite(db, study, len(people)), people, strict=True
    ):
        given[session.person_id, covariates.EVERY_VISIT] = {"group": group}
        behaviour = Behaviour(forgetfulness=0.3, span=span)
        bots.append(Bot(invitations.link(settings, session), behaviour, EARLY_SPEED, direct=True))
    covariates.put(db, study, given)
    return study, bots


async def run_demo(database: Database, settings: Settings, say: Callable[[str], None]) -> None:
    with database.write() as db:
        clinic, early_birds = _clinic(db, settings)
        full = create_study(db, "Demo: a live board", DESIGN, supervised=False)
        short = create_study(db, "Demo: try it yourself", PRESETS["short"], supervised=False)
        visitor = accounts.create(db, "demo", "Demo", "admin", by=None)
        watch = links.login(db, settings, visitor, then="/board")
        take_part = invitations.link(settings, invitations.invite(db, short)[0])
    say(f"Watch the live board:       {watch}")
    say(f"Take part (about 10 min):   {take_part}")
    say(f"Then see the results:       {settings.address}/studies/{clinic.id}/results")
    say("Press Ctrl+C to stop. Nothing is kept.")

    def new_link() -> str:
        with database.write() as db:
            return invitations.link(settings, invitations.invite(db, db.get_one(Study, full.id))[0])

    async def finish(bot: Bot) -> None:
        with suppress(InputError):  # the visitor may stop or erase a bot
            await bot.play()

    async def play(behaviour: Behaviour, speed: float) -> None:
        for _ in range(ROUNDS):
            await finish(Bot(await asyncio.to_thread(new_link), behaviour, speed, direct=True))

    await asyncio.gather(
        *(finish(bot) for bot in early_birds),
        *(play(behaviour, 1.5 + 0.25 * seat) for seat, behaviour in enumerate(SCENARIOS)),
    )
