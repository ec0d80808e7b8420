"""What has happened in a session, and how the lab book, the browser and the worker learn of it."""

from dataclasses import replace
from datetime import datetime

from rlwm_lab.domain.events import Event
from rlwm_lab.domain.steps import STEPS
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.labbook import book
from rlwm_lab.services.sessions import lifecycle
from rlwm_lab.store import ledger
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session

EARLY_ENDINGS = ("stopped", "withdrawn", "declined")
_ENDINGS = {f"session_{status}" for status in ("complete", "cancelled", *EARLY_ENDINGS)}
_TOLD_TO_BROWSER = {"chat", "consent_given", "assent_given", "step_finished", *_ENDINGS}


def publish(db: Db, session: Session, event: Event, at: datetime, by: str | None = None) -> Entry:
    if event.kind in _TOLD_TO_BROWSER:
        signal(db, Topic.CONTROL, session.id)
    if event.kind == "learning_finished":
        session.learned_at = now()
        updates.fit_now(db, session)
    if event.kind == "step_finished" and event.detail not in STEPS:  # it is a lab's own
        queue.enqueue(db, queue.SCORE_STEPS, session.study_id, session.id, to=queue.LIVE)
    if event.kind in _ENDINGS:
        updates.update_soon(db, session.study_id)
        if session.status in EARLY_ENDINGS:
            ledger.note(db, ending_line(session))
    return book.record(db, session, event.kind, event.detail, text=event.text, by=by, at=at)


def order(db: Db, session: Session, event: Event, by: str | None) -> None:
    """It stays a request until the browser's receipt names its entry."""
    entry = publish(db, session, event, now(), by)
    db.flush()
    session.progress = replace(session.progress, ordered=entry.id)
    signal(db, Topic.CONTROL, session.id)


def order_stop(db: Db, session: Session, reason: str, by: str | None) -> None:
    for event in lifecycle.end(session, "stopped", now(), reason):
        session.shown_as = "stop_requested" if session.started_at else None
        order(db, session, event, by)


def ending_line(session: Session) -> ledger.Line:
    at = session.ended_at if session.status != "declined" else None
    return ledger.line("ending", session, status=session.recorded_status, at=at and at.isoformat())
