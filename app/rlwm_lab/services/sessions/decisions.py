"""What follows, beyond the session's end, when a person declines, withdraws or asks for erasure."""

from datetime import datetime

from sqlalchemy import delete, select

from rlwm_lab.domain.progress import Progress
from rlwm_lab.services.erasure import rules as erasure
from rlwm_lab.services.labbook import book
from rlwm_lab.services.sessions import events, lifecycle
from rlwm_lab.store.database import Db
from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session, SetAside
from rlwm_lab.tables.studies import Assignment
from rlwm_lab.tokens import digest


def after_declining(db: Db, session: Session) -> None:
    """Keep the fact, the lab's own invitation, and what recognises a recruit who comes again."""
    db.flush()
    for table in (Entry, Alert, Presence, SetAside, Appointment):
        db.execute(delete(table).filter_by(session_id=session.id))
    planned = Session.visit.between(session.visit + 1, session.study.procedure.n_visits)
    db.execute(
        delete(Session).filter_by(person_id=session.person_id, status="invited").where(planned)
    )
    session.progress = Progress(stored=session.progress.stored)
    session.started_at = session.step_since = session.active_at = session.ended_at = None
    session.design_version = session.questions_version = None
    details, identity = session.details, session.person.identity
    details.snapshot = details.system = details.redirect_url = None
    details.recruitment_session_id = ""
    if session.visit == 1:
        db.execute(delete(Assignment).filter_by(person_id=session.person_id))
        details.recruitment_study_id = ""
        identity.recruitment_mark = identity.recruitment_id and digest(identity.recruitment_id)
        identity.recruitment_id = ""
    erasure.note_declined(db, session)
    book.record_for_study(db, session.study_id, "participant_declined", by=None)


def after_withdrawing(db: Db, session: Session, at: datetime) -> None:
    """They have left the study, and not just this visit."""
    others = select(Session).where(Session.person_id == session.person_id, Session.id != session.id)
    for other in db.scalars(others.order_by(Session.id).with_for_update(key_share=True)).all():
        if other.status == "invited":
            db.execute(delete(Appointment).filter_by(session_id=other.id))
        for event in lifecycle.end(other, "withdrawn", at):
            events.publish(db, other, event, at)


def after_asking_erasure(db: Db, session: Session) -> bool:
    """Says whether they are erased. If the PI reviews such requests, they are only left out."""
    db.flush()
    if session.study.reviews_erasures:
        erasure.withhold(db, session)
        return False
    book.record_for_study(db, session.study_id, "participant_erased", "at their request", by=None)
    erasure.erase_person(db, session.person, by=None)
    return True
