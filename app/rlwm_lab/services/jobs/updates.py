"""When a study's results are computed again."""

from sqlalchemy import delete, select

from rlwm.models.catalog import FitSettings
from rlwm_lab.services.jobs import queue
from rlwm_lab.store.database import Db
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import Fitting, GroupResult, GroupTable, SessionFit
from rlwm_lab.tables.sessions import IN_DATA, Session

ANALYZE_STUDY = "analyze_study"
FIT_SESSION = "fit_session"
GATHER_S = 5.0


def fit_now(db: Db, session: Session) -> None:
    """A session that is being watched goes before uploads, refits and analyses."""
    priority = queue.LIVE if session.started_at else queue.USUAL
    queue.enqueue(db, FIT_SESSION, session.study_id, session.id, priority=priority)


def update_soon(db: Db, study_id: int) -> None:
    """Wait for the rest of a burst, and leave a large study's worker most of its time for fits."""
    took_s = db.scalar(select(GroupResult.took_s).filter_by(study_id=study_id)) or 0
    queue.enqueue(db, ANALYZE_STUDY, study_id, delay_s=max(GATHER_S, 3 * took_s))


def update_now(db: Db, study_id: int) -> None:
    queue.enqueue(db, ANALYZE_STUDY, study_id)


def drop_group_results(db: Db, study_id: int) -> None:
    """For a change that makes them wrong, not just old. New ones are computed at once."""
    # A job under way has read the old state. Without its row it stores nothing.
    db.execute(delete(Job).filter_by(study_id=study_id, kind=ANALYZE_STUDY))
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
    for session_id in session_ids:
        queue.enqueue(db, FIT_SESSION, study_id, session_id)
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


def awaits_results(db: Db, study_id: int) -> bool:
    """There are none between an exclusion or an erasure and the next analysis."""
    coming = (
        select(Job.id).filter_by(study_id=study_id, kind=ANALYZE_STUDY).where(Job.state != "failed")
    )
    return db.scalar(coming.limit(1)) is not None and db.get(GroupResult, study_id) is None
