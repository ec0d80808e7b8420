"""What the worker has made of a session, or why it has not yet."""

from collections import defaultdict
from collections.abc import Collection
from operator import itemgetter

from sqlalchemy import ColumnElement, select

from rlwm.models.catalog import BUILT_IN, find_model, parameter_columns
from rlwm_lab.services.board.rows import Fields
from rlwm_lab.services.jobs.queue import SCORE_STEPS
from rlwm_lab.services.results.runs import Runs
from rlwm_lab.store.database import Db
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import Estimate, SessionFit
from rlwm_lab.tables.sessions import Session


def jobs_of(db: Db, scope: ColumnElement[bool]) -> dict[int, Fields]:
    jobs = select(Job.session_id, Job.id, Job.state, Job.error).join(Session).where(scope)
    jobs = jobs.where(Job.kind != SCORE_STEPS)
    return {
        session_id: {"id": id_, "failed": state == "failed", "error": error}
        for session_id, id_, state, error in db.execute(jobs)
        if session_id
    }


def outcome_fields(db: Db, ids: Collection[int]) -> dict[int, Fields]:
    """The final checks and the estimates. A fit of an earlier release has only its best model's."""
    found: dict[int, Fields] = {id_: {"outcome": None} for id_ in ids}
    fits = (
        select(SessionFit, Estimate)
        .outerjoin(Estimate, Estimate.session_id == SessionFit.session_id)
        .where(SessionFit.session_id.in_(ids))
    )
    for fit, estimate in db.execute(fits):
        best = fit.best or {}
        found[fit.session_id]["outcome"] = {
            "fitted_at": fit.fitted_at,
            "final_accuracy": fit.quality["final_accuracy"],
            "meets_criterion": fit.quality["meets_criterion"],
            "careless_at_trial": fit.quality["careless_at_trial"],
            "model": estimate.model if estimate else best.get("model"),
            "parameters": estimate.values if estimate else parameters_of(best),
            "is_doubtful": bool(estimate and estimate.warning),
        }
    return found


def parameters_of(fit: Fields) -> dict[str, tuple[float, float | None, float | None]]:
    """The estimates among the cells of a row of the parameter table."""
    names = [name for name in parameter_columns(fit) if fit[name] is not None]
    return {name: (fit[name], fit.get(f"{name}_low"), fit.get(f"{name}_high")) for name in names}


def fits_page(db: Db, session: Session) -> Fields:
    """What templates/board/fits.html shows. Models are ranked among those of the same data."""
    stored = db.get(SessionFit, session.id)
    fitted = [fit for fit in stored.fits if fit["aic"] is not None] if stored else []
    ranked, curves = defaultdict(list), defaultdict(list)
    for fit in sorted(fitted, key=itemgetter("aic")):
        ranked[fit.get("data", "choices")].append((fit, parameters_of(fit)))
    for point in stored.curves if stored else ():
        curves[point["model"]].append(point)
    last = Runs.of(db, session.study).complete if stored else None
    return {
        "stored": stored,
        "standing": last if last and session.id in last.run.estimates else None,
        "of_run": last and last.run.estimates.get(session.id),
        "is_in_fit": bool(last and not last.run.left_out.get(session.id)),
        "estimate": db.get(Estimate, session.id),
        "ranked": dict(sorted(ranked.items())),
        "curves": curves,
        "job": jobs_of(db, Session.id == session.id).get(session.id),
        "meaning_of": _meaning_of,
    }


def _meaning_of(model: str, name: str) -> str:
    is_built_in = model.partition("+")[0] in BUILT_IN
    return find_model(model).parameter(name).meaning if is_built_in else ""
