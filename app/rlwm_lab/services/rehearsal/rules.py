"""Setting a rehearsal up and clearing it away."""

import secrets

from sqlalchemy import select

from rlwm.design import PRESETS
from rlwm.errors import InputError
from rlwm_lab.domain.alert_settings import Thresholds
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.erasure.discarding import discard_study
from rlwm_lab.services.rehearsal.scenarios import SCENARIOS
from rlwm_lab.services.studies.invitations import Invitee, invite_people
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.alerts import StudyAlerts
from rlwm_lab.tables.rehearsal import Rehearsal
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Study, lock

# Long enough to catch a guesser, and with a deadline, so that there can be misses.
DESIGN = PRESETS["short"].changed(
    set_sizes=(3, 6, 6, 3), block_order="as_listed", presentations=7, deadline_ms=5000
)
THRESHOLDS = Thresholds(idle_s=20, resume_s=20, gap_min=1)


def begin(db: Db, parent: Study, staff: Staff) -> tuple[Study, list[Session]]:
    """A new rehearsal in place of this person's last one, and the sessions for its bots."""
    if parent.purpose != "research":
        raise InputError("Start a rehearsal from the board of the study itself.")
    lock(db, parent)
    if earlier := own(db, parent, staff):
        discard_study(db, earlier)
    study = Study(
        name=f"{parent.name} (rehearsal {secrets.token_hex(3)})",
        purpose="rehearsal",
        parent_id=parent.id,
        design=DESIGN,
        reviews_erasures=True,  # so that there is an erasure to practise
        # Not the study's own steps: an outside task would mix a colleague's data with its own.
        procedure=parent.procedure.model_copy(update={"steps": Procedure().steps}),
    )
    db.add(study)
    names = [*(bot.name for bot in SCENARIOS), "Your colleague"]
    *bots, colleague = invite_people(db, study, [Invitee(Identity(name=name)) for name in names])
    settings = alerts.settings_of(db, parent.id).model_copy(update={"thresholds": THRESHOLDS})
    db.add(StudyAlerts(study_id=study.id, settings=settings))
    db.add(Rehearsal(study_id=study.id, staff_id=staff.id, colleague_session_id=colleague.id))
    return study, bots


def end(db: Db, study: Study) -> None:
    """Delete a rehearsal with all its data. Its bots are told that they are gone, and leave."""
    if study.purpose != "rehearsal":
        raise InputError("This study is not a rehearsal.")
    discard_study(db, study.id)


def under_way(db: Db, study: Study) -> list[tuple[Rehearsal, str]]:
    """The rehearsals of a study, or of a rehearsal's study, each with the name of who began it."""
    rows = select(Rehearsal, Staff.name).join(Study, Study.id == Rehearsal.study_id)
    rows = rows.join(Staff, Staff.id == Rehearsal.staff_id)
    rows = rows.where(Study.parent_id == (study.parent_id or study.id)).order_by(Study.id)
    return [(rehearsal, name) for rehearsal, name in db.execute(rows)]


def own(db: Db, study: Study, staff: Staff) -> int | None:
    """The id of the rehearsal that `begin` would delete."""
    return next(
        (
            rehearsal.study_id
            for rehearsal, _ in under_way(db, study)
            if rehearsal.staff_id == staff.id
        ),
        None,
    )


def colleague_of(db: Db, study: Study) -> Session | None:
    rehearsal = db.get(Rehearsal, study.id)
    return db.get(Session, rehearsal.colleague_session_id) if rehearsal else None
