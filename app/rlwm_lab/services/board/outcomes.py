"""What the worker has made of a session, or why it has not yet."""

from collections import defaultdict
from collections.abc import Collection
from operator import itemgetter

from sqlalchemy import ColumnElement, select

from rlwm.models.catalog import PARAMETERS, family_of
from rlwm_lab.services.board.rows import Fields
from rlwm_lab.store.database import Db
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.sessions import Session


def jobs_of(db: Db, scope: ColumnElement[bool]) -> dict[int, Fields]:
    jobs = select(Job.session_id, Job.id, Job.state, Job.error).join(Session).where(scope)
    return {
        session_id: {"id": id_, "failed": state == "failed", "error": error}
        for session_id, id_, state, error in db.execute(jobs)
        if session_id
    }


def outcome_fields(db: Db, ids: Collection[int]) -> dict[int, Fields]:
    """The final checks, and the parameters of the model with the lowest AIC."""
    found: dict[int, Fields] = {id_: {"outcome": None} for id_ in ids}
    fits = select(SessionFit.session_id, SessionFit.fitted_at, SessionFit.quality, SessionFit.best)
    for id_, fitted_at, quality, best in db.execute(fits.where(SessionFit.session_id.in_(ids))):
        found[id_]["outcome"] = {
            "fitted_at": fitted_at,
            "final_accuracy": quality["final_accuracy"],
            "meets_criterion": quality["meets_criterion"],
            "careless_at_trial": quality["careless_at_trial"],
            "model": best and best["model"],
            "parameters": parameters_of(best or {}),
        }
    return found


def parameters_of(fit: Fields) -> dict[str, float]:
    """The estimates among the cells of a row of the parameter table."""
    cells = fit.items()
    return {
        name: cell for name, cell in cells if cell is not None and family_of(name) in PARAMETERS
    }


def fits_page(db: Db, session: Session) -> Fields:
    """What templates/board/fits.html shows: the best model first."""
    stored = db.get(SessionFit, session.id)
    fitted = [fit for fit in stored.fits if fit["aic"] is not None] if stored else []
    curves = defaultdict(list)
    for point in stored.curves if stored else ():
        curves[point["model"]].append(point)
    return {
        "stored": stored,
        "fits": [(fit, parameters_of(fit)) for fit in sorted(fitted, key=itemgetter("aic"))],
        "curves": curves,
        "job": jobs_of(db, Session.id == session.id).get(session.id),
        "meaning_of": lambda name: PARAMETERS[family_of(name)].meaning,
    }
