"""What the worker computes as a session's learning ends."""

from importlib.metadata import version

import pandas as pd
from sqlalchemy import delete, select

from rlwm import models
from rlwm.analysis import simulate_session
from rlwm.analysis_plan import default_model
from rlwm.checks.history import with_history
from rlwm.checks.quality import quality
from rlwm.errors import InputError
from rlwm.models.catalog import find_model, is_unreliable, parameter_columns
from rlwm.models.population import estimate_sessions
from rlwm.models.population.summary import Population
from rlwm.models.suitability import unsuitable
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.jobs.worker import Store
from rlwm_lab.services.labbook import book
from rlwm_lab.services.results import own_models
from rlwm_lab.services.results.frames import rows_of
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import (
    Estimate,
    Intervals,
    Row,
    SessionFit,
    Simulation,
)
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.sessions import Session


def fit_session(here: Installation, job: Job) -> Store:
    data = StudyData(here.database, job.study_id, job.session_id)
    if not data.rows:  # they have asked for erasure
        return lambda _db: None
    trials, settings, design = pd.concat(data.trials()), data.fit_settings, data.rows[0].design
    own_models.load(here.settings, settings)
    fits = models.fit(
        trials,
        # A session with one condition may have true feedback, in a study whose others have not.
        settings.models_for(design if is_unreliable(design) else trials),
        min_rt_ms=settings.min_rt_ms,
        seed=settings.seed,
        jobs=1,  # the other cores are for participants
        progress=False,
    )
    simulated = simulate_session(trials, fits, settings)
    rows = [row | {"data": find_model(row["model"]).data} for row in rows_of(fits)]
    fitted = [row for row in rows if row["aic"] is not None]
    best = min(fitted, key=lambda row: (row["data"], row["aic"]), default=None)
    fit = SessionFit(
        session_id=job.session_id,
        version=version("rlwm-lab"),
        settings=settings,
        quality=rows_of(quality(with_history(trials), data.careless_threshold))[0],
        best=best and {name: cell for name, cell in best.items() if cell is not None},
        fits=rows,
        curves=rows_of(simulated.curves),
    )
    kept = [fit, Simulation(session_id=job.session_id, packed=simulated.to_bytes())]
    estimate = _estimate(here, job, data, trials)

    def store(db: Db) -> None:
        fit.fitted_at = now()
        db.execute(delete(Estimate).filter_by(session_id=job.session_id))
        for row in filter(None, [*kept, estimate]):
            db.merge(row)
        detail = f"lowest AIC: {best['model']}" if best else rows[0]["note"]
        book.record(db, db.get_one(Session, job.session_id), "fitted", detail)
        updates.update_soon(db, job.study_id)

    return store


def _estimate(
    here: Installation, job: Job, data: StudyData, trials: pd.DataFrame
) -> Estimate | None:
    """From the study's last population, or before its first fit from the default prior."""
    with here.database.read() as db:
        fitted = select(Run.population, Run.warning).filter_by(study_id=job.study_id)
        stored = db.execute(fitted.where(Run.population.is_not(None))).first()
    population = Population.model_validate(stored.population) if stored else None
    wanted = [data.plan and data.plan.model_for(trials), population and population.model]
    default = default_model(data.rows[0].design or trials)
    model = next((name for name in wanted if name and not unsuitable(name, trials)), default)
    if not (stored and population and population.model == model):
        stored = population = None
    min_rt_ms, seed = data.fit_settings.min_rt_ms, data.fit_settings.seed
    try:
        [row] = rows_of(
            estimate_sessions(trials, model, population, min_rt_ms=min_rt_ms, seed=seed)
        )
    except InputError:  # too few trials, which the fits say
        return None
    return Estimate(
        session_id=job.session_id,
        model=model,
        basis="population" if stored else "prior",
        values=intervals_in(row),
        warning=stored.warning if stored else "",
    )


def intervals_in(row: Row) -> Intervals:
    names = [name for name in parameter_columns(row) if row[name] is not None]
    return {name: (row[name], row[f"{name}_low"], row[f"{name}_high"]) for name in names}
