"""A session's course: it begins, goes through its steps, and ends."""

import threading
from datetime import datetime

from cachetools import LRUCache, cached
from sqlalchemy import select
from sqlalchemy.orm.attributes import flag_modified

from rlwm.errors import InputError
from rlwm_lab.labbook import book
from rlwm_lab.sessions.events import Event
from rlwm_lab.sessions.script import Script
from rlwm_lab.sessions.tables import Session, SessionDetails, Status
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.studies.drawing import draw_script
from rlwm_lab.studies.procedure import Step

MAX_RUNS = 200


@cached(LRUCache(4096), key=lambda _db, session: session.token, lock=threading.Lock())
def script_of(db: Db, session: Session) -> Script:
    """The script of a session that has begun. It never changes, so a process may keep it."""
    script = db.scalar(select(SessionDetails.script).filter_by(session_id=session.id))
    if script is None:
        raise InputError(f"{session.participant} has not begun yet.")
    return script


def present_step(session: Session, script: Script) -> Step | None:
    """The step that the session is in or waits for; None after the last."""
    steps = script.procedure.steps
    return steps[session.step] if session.step < len(steps) else None


def is_released(session: Session, script: Script) -> bool:
    step = present_step(session, script)
    return step is not None and (not step.needs_release or session.released_step >= session.step)


def begin_run(db: Db, session: Session, after: int = 0) -> Script:
    """Give the session to the browser that asks. What earlier runs still send is set aside.

    `after` is that browser's last run, of which a restored database may not know.
    """
    if session.status == "invited":
        script = session.details.script = draw_script(db, session)
        session.status = "running"
        session.started_at = session.step_since = now()
        book.record(db, session, "session_started")
    elif session.status == "running" and session.run < MAX_RUNS:
        script = script_of(db, session)
        _mark_takeover(db, session, script)
        session.progress.start_afresh()
    else:
        raise InputError("This link has been used. Ask the research team if you need a new one.")
    session.active_at = now()
    session.progress.stored += [0] * (max(after - session.run, 0) + 1)
    flag_modified(session, "progress")
    signal(db, Topic.CONTROL, session.id)
    return script


def _mark_takeover(db: Db, session: Session, script: Script) -> None:
    step = present_step(session, script)
    position = session.progress.position
    planned = position.next_trial(script.plan, step.kind) if step else None
    detail = ""
    if planned and planned.phase == "learning":
        number = planned.block.number
        session.details.resumed_blocks = sorted({*session.details.resumed_blocks, number})
        detail = f"block {number}, trial {planned.trial}"
    book.record(db, session, "resumed_elsewhere", detail)


def finish_step(session: Session, script: Script, at: datetime) -> list[Event]:
    finished = Event("step_finished", script.procedure.steps[session.step].kind)
    session.step += 1
    session.step_since = at
    session.progress.step_started = session.progress.on_break = False
    return [finished, *([] if present_step(session, script) else end(session, "complete", at))]


def end(session: Session, status: Status, at: datetime, reason: str = "") -> list[Event]:
    """Close a session for good. One that has already ended stays as it ended."""
    if session.status not in ("invited", "running"):
        return []
    session.status, session.ended_at, session.paused = status, at, False
    return [Event(f"session_{status}", text=reason)]
