"""What the worker has stored of a study, and what it has still to do."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Row, func, select

from rlwm_lab.errors import NotFound
from rlwm_lab.services.jobs import queue
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import (
    GroupResult,
    QuickResult,
    SessionFit,
    StudyPopulation,
    unpack_report,
)
from rlwm_lab.tables.sessions import Session

FAILURES_SHOWN = 50
PACE_OF = timedelta(minutes=1)
ENOUGH_FOR_A_PACE = 5


def progress(db: Db, study_id: int) -> dict[str, str | int]:
    """What the results page shows of the worker, and asks for again while it is open."""
    jobs = select(Job.kind, Job.state, func.count()).filter_by(study_id=study_id)
    pending: Counter[str] = Counter()
    for kind, state, count in db.execute(jobs.group_by(Job.kind, Job.state)):
        pending["failed" if state == "failed" else kind] += count
    failed = pending.pop("failed", 0)
    stored = result(db, study_id)
    return {
        "pending": pending.total(),
        "failed": failed,
        "as_of": str(stored.as_of if stored else ""),
        "is_complete": bool(stored and stored.is_complete),
        "wait": _wait(db, study_id, pending) if pending else "",
    }


def _wait(db: Db, study_id: int, pending: Counter[str]) -> str:
    """A time is given only where one has been measured."""
    if not queue.count_workers(db):
        return "No worker is running just now. If this stays, tell the administrator."
    if n_fits := pending[queue.FIT_SESSION]:
        lately = select(func.count(), func.min(SessionFit.fitted_at)).join(Session)
        lately = lately.where(Session.study_id == study_id, SessionFit.fitted_at > now() - PACE_OF)
        n_done, since = db.execute(lately).one()
        left = f"Sessions still to fit: {n_fits:,}"
        if n_done < ENOUGH_FOR_A_PACE:
            return f"{left}."
        return (
            f"{left}, which at the present pace takes {_about((now() - since) * n_fits / n_done)}."
        )
    if not pending[queue.ANALYZE_STUDY] + pending[queue.FIT_POPULATION]:
        return "Other work on this study is under way."
    if not pending[queue.ANALYZE_STUDY]:
        doing, took = "The population fit comes next, with the effects.", StudyPopulation.took_s
    else:
        doing, took = "The study is being analysed.", GroupResult.took_s
    took_s = db.scalar(select(took).filter_by(study_id=study_id))
    last = f" Last time, that took {_about(timedelta(seconds=took_s))}." if took_s else ""
    return doing + last


def _about(time: timedelta) -> str:
    seconds = max(time.total_seconds(), 1)
    return f"about {seconds:.0f} s" if seconds < 90 else f"about {seconds / 60:,.0f} min"


def failed_jobs(db: Db, study_id: int) -> Sequence[Row[Job, str]]:
    """Each with its session's label, if it has one."""
    failed = (
        select(Job, Session.participant)
        .outerjoin(Session, Session.id == Job.session_id)
        .where(Job.study_id == study_id, Job.state == "failed")
    )
    return db.execute(failed.order_by(Job.id).limit(FAILURES_SHOWN)).all()


def result(db: Db, study_id: int) -> GroupResult | None:
    return db.get(GroupResult, study_id)


def quick(db: Db, study_id: int) -> QuickResult | None:
    return db.get(QuickResult, study_id)


def warning(db: Db, study_id: int) -> str:
    """If the population fit did not converge."""
    return db.scalar(select(StudyPopulation.warning).filter_by(study_id=study_id)) or ""


def report(db: Db, study_id: int, *, quick: bool = False) -> str:
    if quick and (newer := db.get(QuickResult, study_id)):
        return unpack_report(newer.packed_report)
    if packed := db.scalar(select(GroupResult.packed_report).filter_by(study_id=study_id)):
        return unpack_report(packed)
    raise NotFound(
        "There is no report just now. It is made when the first participant has been fitted."
    )
