"""When a study's results are computed again."""

from datetime import timedelta

from sqlalchemy import delete, select

from rlwm.models.catalog import FitSettings
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.jobs.queue import ANALYZE_STUDY, FIT_POPULATION, FIT_SESSION
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import (
    Fitting,
    GroupResult,
    GroupTable,
    QuickResult,
    SessionFit,
    StudyPopulation,
)
from rlwm_lab.tables.sessions import IN_DATA, Session

GATHER_S = 2.0
ACTIVE_FOR = timedelta(minutes=5)


def fit_now(db: Db, session: Session) -> None:
    """A session that is being watched goes before uploads, refits and analyses."""
    to = queue.LIVE if session.started_at else queue.BULK
    queue.enqueue(db, FIT_SESSION, session.study_id, session.id, to=to)


def update_soon(db: Db, study_id: int) -> None:
    """Wait for the rest of a burst, and keep a large study from being analysed all the time."""
    took_s = db.scalar(select(GroupResult.took_s).filter_by(study_id=study_id)) or 0
    queue.enqueue(db, ANALYZE_STUDY, study_id, delay_s=max(GATHER_S, 3 * took_s))


def fit_population_next(db: Db, study_id: int) -> None:
    queue.enqueue(db, FIT_POPULATION, study_id)


def update_now(db: Db, study_id: int) -> None:
    queue.enqueue(db, ANALYZE_STUDY, study_id)


def drop_group_results(db: Db, study_id: int) -> None:
    """For a change that makes them wrong, not just old. New ones are computed at once."""
    # A job under way has read the old state. Without its row it is stopped, and stores nothing.
    jobs = delete(Job).filter_by(study_id=study_id)
    db.execute(jobs.where(Job.kind.in_((ANALYZE_STUDY, FIT_POPULATION))))
    for table in (GroupResult, GroupTable, QuickResult, StudyPopulation):
        db.execute(delete(table).filter_by(study_id=study_id))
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
    """Whether newer or more complete ones are on their way."""
    coming = select(Job.id).filter_by(study_id=study_id).where(Job.state != "failed")
    of_results = Job.kind.in_((ANALYZE_STUDY, FIT_POPULATION))
    return db.scalar(coming.where(of_results).limit(1)) is not None


def lacks_population_fit(db: Db, study_id: int) -> bool:
    """The newest results are quick ones, and nobody has asked for more."""
    stored = db.get(GroupResult, study_id)
    is_quick = stored and (not stored.is_complete or db.get(QuickResult, study_id))
    asked = select(Job.id).filter_by(study_id=study_id, kind=FIT_POPULATION)
    return bool(is_quick) and db.scalar(asked.limit(1)) is None


def is_never_done(db: Db, study_id: int) -> bool:
    """It has complete results, but while people take part, newer ones may always be coming."""
    active = select(Session.id).filter_by(study_id=study_id, status="running")
    return bool(
        db.scalar(select(GroupResult.is_complete).filter_by(study_id=study_id))
        and db.scalar(active.where(Session.active_at > now() - ACTIVE_FOR).limit(1))
    )
