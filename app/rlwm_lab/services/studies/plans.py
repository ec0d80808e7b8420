"""A study's analysis plan. Every change is a new version, and the earlier ones stay."""

from collections.abc import Sequence
from itertools import takewhile

from sqlalchemy import func, select

from rlwm.analysis_plan import Amendment, AnalysisPlan
from rlwm.errors import InputError
from rlwm.variables import Variable
from rlwm_lab.services.jobs.updates import outdate
from rlwm_lab.services.labbook import book
from rlwm_lab.services.studies import variables
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.results import PlanVersion
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study, lock


def history(db: Db, study_id: int) -> Sequence[PlanVersion]:
    """Newest first."""
    versions = select(PlanVersion).filter_by(study_id=study_id)
    return db.scalars(versions.order_by(PlanVersion.version.desc())).all()


def latest(db: Db, study_id: int) -> AnalysisPlan | None:
    """The version that the PI goes on editing, which may be an amendment."""
    return next((saved.plan for saved in history(db, study_id)), None)


def on_record(db: Db, study_id: int) -> tuple[AnalysisPlan | None, tuple[Amendment, ...]]:
    """The plan that results follow, and its amendments.

    That is the last version frozen before any session had finished, or else the first that was
    frozen. Until one is, it is the latest.
    """
    versions = history(db, study_id)[::-1]
    frozen = [saved for saved in versions if saved.plan.frozen_at]
    if not frozen:
        return (versions[-1].plan if versions else None), ()
    before_data = takewhile(lambda saved: not saved.n_sessions, versions)
    kept = [frozen[0], *(saved for saved in before_data if saved.plan.frozen_at)][-1]
    return kept.plan, tuple(
        Amendment(
            plan=saved.plan,
            made_at=saved.plan.frozen_at or saved.created_at,
            n_sessions=saved.n_sessions,
        )
        for saved in versions
        if saved.version > kept.version
    )


def save(db: Db, study: Study, plan: AnalysisPlan, *, by: str) -> None:
    """Its own version and time of freezing are passed over. A frozen plan is thereby amended."""
    before = latest(db, lock(db, study).id)
    standing = {"version", "frozen_at"}
    if before and before.model_dump(exclude=standing) == plan.model_dump(exclude=standing):
        return
    version = before.version + 1 if before else 1
    plan = plan.model_copy(update={"version": version, "frozen_at": None})
    db.add(new := PlanVersion(study_id=study.id, version=version, author=by))
    _put(db, new, plan, by)


def freeze(db: Db, study: Study, *, by: str) -> None:
    last = next(iter(history(db, lock(db, study).id)), None)
    if last is None:
        raise InputError("Save a plan first.")
    if not last.plan.frozen_at:
        frozen = {"frozen_at": now(), "primary_model": last.plan.model_for(study.design)}
        _put(db, last, last.plan.model_copy(update=frozen), by)


def _put(db: Db, row: PlanVersion, plan: AnalysisPlan, by: str) -> None:
    finished = select(func.count(Session.learned_at)).filter_by(study_id=row.study_id)
    with db.no_autoflush:
        row.plan, row.n_sessions = plan, db.scalar(finished) or 0
    detail = f"analysis plan: {plan.standing}"
    book.record_for_study(db, row.study_id, "settings_changed", detail, by=by)
    outdate(db, row.study_id)


def term_choices(db: Db, study: Study) -> dict[str, Variable]:
    """The variables that a term can have."""
    found = variables.exported(db, study)
    if study.design.conditions:
        condition = Variable(name="condition", kind="category")
        found["condition"] = condition.with_levels(study.design.condition_names)
    return found
