"""What the worker has still to do for a study, in words."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Row, func, select

from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.sessions import Session

FAILURES_SHOWN = 50
PACE_OF = timedelta(minutes=1)
ENOUGH_FOR_A_PACE = 5


def n_failed(db: Db, study_id: int) -> int:
    return db.scalar(select(func.count(Job.id)).filter_by(study_id=study_id, state="failed")) or 0


def in_words(db: Db, study_id: int) -> str:
    """Empty if nothing is pending. A time is given only where one has been measured."""
    jobs = select(Job.kind, Job.progress).filter_by(study_id=study_id).where(Job.state != "failed")
    rows = db.execute(jobs.where(Job.kind.in_((*queue.OF_SESSIONS, *queue.RUNS)))).all()
    if not (pending := Counter(kind for kind, _ in rows)):
        return ""
    if not queue.count_workers(db):
        return "No worker is running just now. If this stays, tell the administrator."
    if updates.is_worker_starting(db):
        return "The server is starting. The first time, it compiles the models, in about a minute."
    if n_fits := pending[queue.FIT_SESSION] or pending[queue.SCORE_STEPS]:
        lately = select(func.count(), func.min(SessionFit.fitted_at)).join(Session)
        lately = lately.where(Session.study_id == study_id, SessionFit.fitted_at > now() - PACE_OF)
        n_done, since = db.execute(lately).one()
        left = f"Sessions still to fit: {n_fits:,}"
        if n_done < ENOUGH_FOR_A_PACE:
            return f"{left}."
        return (
            f"{left}, which at the present pace takes {_about((now() - since) * n_fits / n_done)}."
        )
    step = next((step for _, step in rows if step), "")
    is_complete = bool(step) or not pending[queue.ANALYZE_STUDY]
    doing = "The study is being analysed."
    if is_complete:
        doing = (
            f"The population fit is under way. {step}" if step else "The population fit is next."
        )
    took_s = db.scalar(select(Run.took_s).filter_by(study_id=study_id, is_complete=is_complete))
    return f"{doing} Last time, it took {_about(timedelta(seconds=took_s))}." if took_s else doing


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
