"""What follows, beyond the session's end, when a person declines, withdraws or asks for erasure."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import delete, select

from rlwm_lab.domain.progress import Progress
from rlwm_lab.services.erasure import rules as erasure
from rlwm_lab.services.labbook import book
from rlwm_lab.services.sessions import events, lifecycle
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session, SetAside
from rlwm_lab.tables.studies import Assignment, Person
from rlwm_lab.tokens import digest

# The longest that an erasure waits for the follow-up of a safety answer. Participants are told it.
SAFETY_HOLD = timedelta(hours=72)
ERASURE_WAITS = (
    "They are not erased yet, because a safety answer of theirs is open. They are out of every "
    "result and download, and will be erased once its follow-up is recorded, or in 72 hours."
)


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
    session.design_version = session.questions_version = session.guardian_consent_version = None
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
        for event in lifecycle.cancel(other, at):
            events.publish(db, other, event, at)


def after_asking_erasure(db: Db, session: Session) -> bool:
    """Says whether they are erased. If the PI reviews such requests, they are only left out."""
    db.flush()
    if session.study.reviews_erasures:
        erasure.withhold(db, session)
        return False
    return erase(db, session.person, by=None)


def erase(db: Db, person: Person, *, by: Staff | None) -> bool:
    """Erase someone, unless a safety answer of theirs is open. Says whether they are erased.

    Otherwise they leave every result and download now, and the erasure waits for the follow-up.
    `by` is None where they asked for it themselves.
    """
    visits = _locked_visits(db, person)
    if not erasure.has_open_safety_answer(db, Session.person_id == person.id):
        _carry_out(db, person, "" if by else "at their request", by)
        return True
    if person.erase_by is None:
        person.erase_by = now() + SAFETY_HOLD
        for visit in visits:
            # The request needs no review any more.
            db.execute(delete(Alert).filter_by(session_id=visit.id, kind="erasure_asked"))
            events.order_stop(db, visit, "", by.name if by else None)
            signal(db, Topic.LAB_BOOK, visit.id)
        erasure.withhold(db, visits[0])
        book.record(db, visits[0], "erasure_held", by=by.name if by else None)
    return False


def erase_if_due(db: Db, person: Person, *, by: Staff | None) -> bool:
    """Carry out an erasure that has been waiting, if it need wait no longer."""
    if person.erase_by is None or not _locked_visits(db, person):
        return False
    if not erasure.has_open_safety_answer(db, Session.person_id == person.id):
        _carry_out(db, person, "after the follow-up of a safety answer", by)
    elif person.erase_by <= now():
        _carry_out(db, person, "with a safety answer that nobody had followed up in time", by)
    else:
        return False
    return True


def erase_those_due(database: Database) -> None:
    with database.read() as db:
        waiting = db.scalars(select(Person.id).where(Person.erase_by.is_not(None))).all()
    for person_id in waiting:
        with database.write() as db:
            if person := db.get(Person, person_id):
                erase_if_due(db, person, by=None)


def _carry_out(db: Db, person: Person, detail: str, by: Staff | None) -> None:
    author = by.name if by else None
    book.record_for_study(db, person.study_id, "participant_erased", detail, by=author)
    erasure.erase_person(db, person, by=by)


def _locked_visits(db: Db, person: Person) -> Sequence[Session]:
    """With these locks, no answer of theirs can arrive between a look and the erasure."""
    db.flush()
    theirs = select(Session).filter_by(person_id=person.id).order_by(Session.id)
    return db.scalars(theirs.with_for_update(key_share=True)).all()
