"""When a study's results are computed again."""

from datetime import timedelta

from sqlalchemy import delete, func, select

from rlwm.models.catalog import FitSettings
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.jobs.queue import ANALYZE_STUDY, FIT_SESSION
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job, Worker
from rlwm_lab.tables.results import Fitting, SessionFit
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.sessions import IN_DATA, Session

GATHER_S = 2.0
# A worker gives its signs of life under this prefix until it can take jobs.
STARTING = "starting "
# What a quick run costs for each session, and how many times that it waits.
_QUICK_S_A_SESSION, _WAITS = 0.01, 3
# While sessions keep ending, a population fit is let finish once the last is this old.
FRESH_FOR = timedelta(minutes=10)


def fit_now(db: Db, session: Session) -> None:
    """A session that is being watched goes before uploads, refits and analyses."""
    to = queue.LIVE if session.started_at else queue.BULK
    queue.enqueue(db, FIT_SESSION, session.study_id, session.id, to=to)


def update_soon(db: Db, study_id: int) -> None:
    """Wait for the rest of a burst, and keep a large study from being analysed all the time."""
    n_people = db.scalar(select(func.max(Run.n_people)).filter_by(study_id=study_id)) or 0
    delay_s = max(GATHER_S, _WAITS * _QUICK_S_A_SESSION * n_people)
    queue.enqueue(db, ANALYZE_STUDY, study_id, delay_s=delay_s)


def update_now(db: Db, study_id: int) -> None:
    queue.enqueue(db, ANALYZE_STUDY, study_id)


def outdate(db: Db, study_id: int) -> None:
    """For a change that makes the last run wrong, and not just old. The next begins at once."""
    # A job under way has read the old state. Without its row it is stopped, and stores nothing.
    db.execute(delete(Job).filter_by(study_id=study_id).where(Job.kind.in_(queue.RUNS)))
    begun = select(Session.id).filter_by(study_id=study_id).where(Session.status != "invited")
    if db.scalar(begun.limit(1)):
        update_now(db, study_id)


def withdraw_overtaken_fit(db: Db, study_id: int) -> None:
    """Stop a population fit that lacks the newest data, so that the next need not wait for it."""
    complete = select(Run.id).filter_by(study_id=study_id, is_complete=True)
    if db.scalar(complete.where(Run.as_of > now() - FRESH_FOR)):
        under_way = delete(Job).filter_by(study_id=study_id, state="running")
        db.execute(under_way.filter_by(kind=queue.FIT_POPULATION))


def delete_runs(db: Db, study_id: int) -> None:
    """They hold a person or a variable that may no longer be in any download."""
    outdate(db, study_id)  # first, as it waits for a job that is storing its run
    db.execute(delete(Run).filter_by(study_id=study_id))


def fit_settings(db: Db, study_id: int) -> FitSettings:
    return db.scalar(select(Fitting.settings).filter_by(study_id=study_id)) or FitSettings()


def refit(db: Db, study_id: int, settings: FitSettings) -> int:
    """Fit every session again with these settings. Returns how many there are."""
    db.merge(Fitting(study_id=study_id, settings=settings))
    db.execute(delete(Job).filter_by(study_id=study_id, kind=FIT_SESSION))
    learned = (
        select(Session.id)
        .filter_by(study_id=study_id)
        .where(Session.learned_at.is_not(None), IN_DATA)
    )
    session_ids = db.scalars(learned.order_by(Session.id)).all()
    queue.enqueue_fits(db, study_id, session_ids)
    outdate(db, study_id)
    return len(session_ids)


def pending_fits(db: Db, study_id: int) -> set[int]:
    """The ids of the sessions that are waiting for their fits or scores."""
    jobs = (
        select(Job.session_id).filter_by(study_id=study_id).where(Job.kind.in_(queue.OF_SESSIONS))
    )
    return {id_ for id_ in db.scalars(jobs.where(Job.state != "failed")) if id_}


def is_worker_starting(db: Db) -> bool:
    """Whether there are workers, but each is still loading or compiling the models."""
    alive = db.scalars(select(Worker.id).where(Worker.alive_at >= now() - queue.DEAD_AFTER)).all()
    return bool(alive) and all(worker_id.startswith(STARTING) for worker_id in alive)


def is_refitting(db: Db, study_id: int) -> bool:
    fitted = select(SessionFit.session_id).where(
        SessionFit.session_id.in_(pending_fits(db, study_id))
    )
    return db.scalar(fitted.limit(1)) is not None


def is_early_for_results(db: Db, study_id: int) -> bool:
    """During a refit or the fits of an upload, results would lack those sessions."""
    uploaded = select(Session.id).where(
        Session.id.in_(pending_fits(db, study_id)), Session.started_at.is_(None)
    )
    return db.scalar(uploaded.limit(1)) is not None or is_refitting(db, study_id)
