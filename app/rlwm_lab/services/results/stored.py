"""What the worker has stored of a study, and what it has still to do."""

from collections.abc import Sequence

from sqlalchemy import Row, func, select

from rlwm_lab.errors import NotFound
from rlwm_lab.store.database import Db
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import GroupResult
from rlwm_lab.tables.sessions import Session

FAILURES_SHOWN = 50


def progress(db: Db, study_id: int) -> dict[str, str | int]:
    """What the results page shows of the worker, and asks for again while it is open."""
    states = select(Job.state, func.count()).filter_by(study_id=study_id).group_by(Job.state)
    counts = dict(db.execute(states).all())
    failed = counts.pop("failed", 0)
    as_of = db.scalar(select(GroupResult.as_of).filter_by(study_id=study_id))
    return {"pending": sum(counts.values()), "failed": failed, "as_of": str(as_of or "")}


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


def report(db: Db, study_id: int) -> str:
    if html := db.scalar(select(GroupResult.report).filter_by(study_id=study_id)):
        return html
    raise NotFound(
        "There is no report just now. It is made when the first participant has been fitted."
    )
