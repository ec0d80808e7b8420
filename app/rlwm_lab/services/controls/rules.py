"""Each control names the state that it wants, so doing it twice, or two at once, does no harm.

The caller holds the lock on the session's row. The participant is sent the resulting state, now
or when they next connect.
"""

from sqlalchemy import func, select

from rlwm.errors import InputError
from rlwm_lab.domain.events import Event
from rlwm_lab.services.accounts.roles import require_role, studies_of
from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.labbook import book
from rlwm_lab.services.sessions import decisions, events, lifecycle
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session


def confirm_identity(db: Db, session: Session, *, by: str) -> None:
    _require_begun(session)
    if _identity_check(db, session) is None:
        raise InputError(f"{session.participant} has not typed a name yet.")
    if not _is_confirmed(db, session):
        book.record(db, session, "identity_confirmed", by=by)


def release(db: Db, session: Session, step: int, *, by: str) -> bool:
    """Let that step begin, if the session is waiting for just that one. Says whether it was."""
    if session.status != "running" or session.step != step:
        return False
    snapshot = lifecycle.snapshot_of(db, session)
    if lifecycle.is_released(session, snapshot):
        return False
    session.released_step, session.active_at = step, now()
    detail: str = snapshot.procedure.steps[step].kind
    if snapshot.procedure.asks_identity and not _is_confirmed(db, session):
        detail += ", identity not confirmed"
    book.record(db, session, "step_released", detail, by=by)
    alerts.clear(db, session, "waiting_for_release")
    signal(db, Topic.CONTROL, session.id)
    return True


def release_many(db: Db, steps: dict[int, int], *, by: Staff) -> int:
    """The step of each session by its id, in their own studies only. Says how many waited."""
    allowed = select(Session).where(Session.study_id.in_(studies_of(by)), Session.id.in_(steps))
    sessions = db.scalars(allowed.order_by(Session.id).with_for_update(key_share=True)).all()
    return sum(release(db, session, steps[session.id], by=by.name) for session in sessions)


def set_paused(db: Db, session: Session, paused: bool, *, by: str) -> None:
    """The browser finishes the trial that it is in, and then says that it has paused."""
    _require_running(session)
    if session.paused != paused:
        session.paused, session.active_at = paused, now()
        events.order(db, session, Event("pause_ordered" if paused else "resume_ordered"), by)


def stop(db: Db, session: Session, reason: str, *, by: str) -> None:
    """End the session and keep its data."""
    reason = book.words(reason, "the reason for stopping")
    if session.status not in ("invited", "running"):
        # Whoever came second still had a reason, and it should not be lost.
        book.record(db, session, "note", "meant to stop the session", text=reason, by=by)
    events.order_stop(db, session, reason, by)


def stop_and_erase(db: Db, session: Session, typed_code: str, *, by: Staff) -> bool:
    """As `decisions.erase`. Only a PI may erase someone who has completed a visit."""
    if typed_code.strip().casefold() != session.participant.casefold():
        raise InputError(f"Nothing was erased. To erase, type {session.participant}.")
    complete = select(Session.id).filter_by(person_id=session.person_id, status="complete")
    if db.scalar(complete.limit(1)):
        require_role(by, session.study, "pi")
    return decisions.erase(db, session.person, by=by)


def send_message(db: Db, session: Session, text: str, *, by: str, read: int | None = None) -> None:
    """A reply answers only what its writer has read: `read` is the last entry on their screen."""
    _require_running(session)
    events.order(db, session, Event("chat", text=book.words(text, "a message")), by)
    alerts.acknowledge(db, session, "help_asked", by=by, quietly=True)
    theirs = select(func.max(Entry.id)).filter_by(session_id=session.id, kind="chat", author=None)
    if read is None or read >= (db.scalar(theirs) or 0):
        alerts.acknowledge(db, session, "chat", by=by, quietly=True)


def _require_running(session: Session) -> None:
    if session.status != "running":
        _require_begun(session)
        raise InputError(f"{session.participant}'s session has ended.")


def _require_begun(session: Session) -> None:
    if session.started_at is None:
        raise InputError(f"{session.participant} has not begun yet.")


def _is_confirmed(db: Db, session: Session) -> bool:
    return _identity_check(db, session) == "identity_confirmed"


def _identity_check(db: Db, session: Session) -> str | None:
    latest: str | None = db.scalar(
        select(book.IDENTITY_CHECK).select_from(Session).filter_by(id=session.id)
    )
    return latest
