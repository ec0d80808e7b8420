"""What has happened in a session, and how the lab book, the browser and the worker learn of it."""

from datetime import datetime
from typing import NamedTuple

from rlwm_lab.labbook import book
from rlwm_lab.labbook.tables import Entry
from rlwm_lab.results import updates
from rlwm_lab.sessions.tables import Session
from rlwm_lab.store import ledger
from rlwm_lab.store.database import Db
from rlwm_lab.store.signals import Topic, signal

EARLY_ENDINGS = ("stopped", "withdrawn", "declined")
_ENDINGS = {f"session_{status}" for status in ("complete", *EARLY_ENDINGS)}
_TOLD_TO_BROWSER = {"chat", "consent_given", "step_finished", *_ENDINGS}


class Event(NamedTuple):
    """As in the lab book: `detail` is the program's words, and `text` a person's."""

    kind: str
    detail: str = ""
    text: str = ""


def publish(db: Db, session: Session, event: Event, at: datetime, by: str | None = None) -> Entry:
    if event.kind in _TOLD_TO_BROWSER:
        signal(db, Topic.CONTROL, session.id)
    if event.kind == "learning_finished":
        updates.fit_now(db, session)
    if event.kind in _ENDINGS:
        updates.update_soon(db, session.study_id)
        if session.status in EARLY_ENDINGS:
            ledger.note(db, ending_line(session))
    return book.record(db, session, event.kind, event.detail, text=event.text, by=by, at=at)


def ending_line(session: Session) -> ledger.Line:
    at = session.ended_at if session.status != "declined" else None
    return ledger.line("ending", session, status=session.status, at=at and at.isoformat())
