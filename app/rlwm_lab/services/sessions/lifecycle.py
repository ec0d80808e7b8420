"""A session's course: it begins, goes through its steps, and ends."""

import threading
from datetime import datetime

from cachetools import LRUCache, cached
from sqlalchemy import select
from sqlalchemy.orm.attributes import flag_modified

from rlwm.errors import InputError
from rlwm_lab.domain.events import Event
from rlwm_lab.domain.progress import Status
from rlwm_lab.domain.records import Refused
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.domain.steps import Learning, Step
from rlwm_lab.services.labbook import book
from rlwm_lab.services.studies.drawing import draw_snapshot
from rlwm_lab.services.studies.visits import not_due
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.sessions import Session, SessionDetails

MAX_RUNS = 200
# Rough sizes in memory, by which the cache of snapshots is kept within bounds.
USUAL_SNAPSHOT_BYTES = 50_000
ITEM_OVERHEAD_BYTES = 1000


def _weight(snapshot: Snapshot) -> int:
    """In ordinary snapshots. Long questionnaires can make one a hundred times as large."""
    texts = (
        text
        for questionnaire in snapshot.procedure.questionnaires
        for text in questionnaire.texts().values()
    )
    return 1 + sum(len(text) + ITEM_OVERHEAD_BYTES for text in texts) // USUAL_SNAPSHOT_BYTES


@cached(LRUCache(4096, _weight), key=lambda _db, session: session.token, lock=threading.Lock())
def snapshot_of(db: Db, session: Session) -> Snapshot:
    """The snapshot of a session that has begun. It never changes, so a process may keep it."""
    snapshot = db.scalar(select(SessionDetails.snapshot).filter_by(session_id=session.id))
    if snapshot is None:
        raise InputError(f"{session.participant} has not begun yet.")
    return snapshot


def present_step(session: Session, snapshot: Snapshot) -> Step | None:
    """The step that the session is in or waits for; None after the last."""
    steps = snapshot.procedure.steps
    return steps[session.step] if session.step < len(steps) else None


def is_released(session: Session, snapshot: Snapshot) -> bool:
    step = present_step(session, snapshot)
    return step is not None and (not step.needs_release or session.released_step >= session.step)


def open_step(session: Session, snapshot: Snapshot) -> Step:
    """The step that records may belong to now.

    A stopped session still has one, so trials done offline before the stop are not lost.
    """
    if session.consent_version is None:
        raise Refused("the participant has not consented")
    if not is_released(session, snapshot):
        raise Refused("no step is under way")
    return snapshot.procedure.steps[session.step]


def begin_run(db: Db, session: Session, after: int = 0) -> Snapshot:
    """Give the session to the browser that asks. What earlier runs still send is set aside.

    `after` is that browser's last run, of which a restored database may not know.
    """
    if not_due(db, session):
        raise InputError("This visit is not due yet.")
    if session.status == "invited":
        snapshot = session.details.snapshot = draw_snapshot(db, session)
        session.status = "running"
        session.started_at = session.step_since = now()
        book.record(db, session, "session_started")
    elif session.status == "running" and session.run < MAX_RUNS:
        snapshot = snapshot_of(db, session)
        _mark_takeover(db, session, snapshot)
        session.progress.start_afresh()
    else:
        raise InputError("This link has been used. Ask the research team if you need a new one.")
    session.active_at = now()
    session.progress.stored += [0] * (max(after - session.run, 0) + 1)
    flag_modified(session, "progress")
    signal(db, Topic.CONTROL, session.id)
    return snapshot


def _mark_takeover(db: Db, session: Session, snapshot: Snapshot) -> None:
    step = present_step(session, snapshot)
    position = session.progress.position
    planned = step.next_trial(snapshot.plan, position) if isinstance(step, Learning) else None
    detail = ""
    if planned and planned.phase == "learning":
        number = planned.block.number
        session.details.resumed_blocks = sorted({*session.details.resumed_blocks, number})
        detail = f"block {number}, trial {planned.trial}"
    book.record(db, session, "resumed_elsewhere", detail)


def finish_step(session: Session, snapshot: Snapshot, at: datetime) -> list[Event]:
    finished = Event("step_finished", snapshot.procedure.steps[session.step].key)
    session.step += 1
    session.step_since = at
    session.progress.step_started = session.progress.on_break = False
    return [finished, *([] if present_step(session, snapshot) else end(session, "complete", at))]


def end(session: Session, status: Status, at: datetime, reason: str = "") -> list[Event]:
    """Close a session for good. One that has already ended stays as it ended."""
    if session.status not in ("invited", "running"):
        return []
    session.status, session.ended_at, session.paused = status, at, False
    return [Event(f"session_{status}", text=reason)]


def cancel(session: Session, at: datetime) -> list[Event]:
    """Close a visit of someone who has withdrawn in another."""
    if not end(session, "withdrawn", at):
        return []
    session.shown_as = "cancelled"
    return [Event("session_cancelled")]


def note_stop_delivered(session: Session) -> list[Event]:
    """The participant has left a session that staff had stopped."""
    if session.shown_as != "stop_requested":
        return []
    session.shown_as = None
    return [Event("stop_delivered")]
