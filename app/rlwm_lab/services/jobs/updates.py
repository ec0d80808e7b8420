"""When a study's results are computed again."""

from sqlalchemy import delete, select

from rlwm.models.catalog import FitSettings
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.jobs.queue import ANALYZE_STUDY, FIT_POPULATION, FIT_SESSION
from rlwm_lab.store.database import Db
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import Fitting, GroupResult, GroupTable, SessionFit
from rlwm_lab.tables.sessions import IN_DATA, Session

GATHER_S = 2.0


def fit_now(db: Db, session: Session) -> None:
    """A session that is being watched goes before uploads, refits and analyses."""
    to = queue.LIVE if session.started_at else queue.BULK
    queue.enqueue(db, FIT_SESSION, session.study_id, session.id, to=to)


def update_soon(db: Db, study_id: int) -> None:
    """Wait for the rest of a burst, and keep a large study from being analysed all the time."""
    took_s = db.scalar(select(GroupResult.took_s).filter_by(study_id=study_id)) or 0
    queue.enqueue(db, ANALYZE_STUDY, study_id, delay_s=max(GATHER_S, 3 * took_s))


def update_now(db: Db, study_id: int) -> None:
    queue.enqueue(db, ANALYZE_STUDY, study_id)


def drop_group_results(db: Db, study_id: int) -> None:
    """For a change that makes them wrong, not just old. New ones are computed at once."""
    # A job under way has read the old state. Without its row it is stopped, and stores nothing.
    jobs = delete(Job).filter_by(study_id=study_id)
    db.execute(jobs.where(Job.kind.in_((ANALYZE_STUDY, FIT_POPULATION))))
    db.execute(delete(GroupResult).filter_by(study_id=study_id))
    db.execute(delete(GroupTable).filter_by(study_id=study_id))
    update_now(db, study_id)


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
    drop_group_results(db, study_id)
    return len(session_ids)


def pending_fits(db: Db, study_id: int) -> set[int]:
    """The ids of the sessions that are waiting for their fits."""
    jobs = select(Job.session_id).filter_by(study_id=study_id, kind=FIT_SESSION)
    return {id_ for id_ in db.scalars(jobs.where(Job.state != "failed")) if id_}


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


def awaits_results(db: Db, study_id: int) -> bool:
    """There are none between an exclusion or an erasure and the next analysis."""
    coming = (
        select(Job.id).filter_by(study_id=study_id, kind=ANALYZE_STUDY).where(Job.state != "failed")
    )
    return db.scalar(coming.limit(1)) is not None and db.get(GroupResult, study_id) is None
