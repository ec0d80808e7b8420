"""What the worker computes: each session's fits as learning ends, and then the study's results."""

from importlib.metadata import version

import pandas as pd
from sqlalchemy import delete

from rlwm import models
from rlwm.analysis import analyze, simulate_session
from rlwm.checks.history import with_history
from rlwm.checks.quality import quality
from rlwm.trials import COLUMNS
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.jobs.worker import Store
from rlwm_lab.services.labbook import book
from rlwm_lab.services.results.frames import pack, rows_of
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import GroupResult, GroupTable, SessionFit
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study

# The other columns would triple the memory that a large study takes.
ANALYSED_COLUMNS = [*COLUMNS, "n_actions", "person", "visit", "round_trip_ms"]


def fit_session(here: Installation, job: Job) -> Store:
    data = StudyData(here.database, job.study_id, job.session_id)
    if not data.rows:  # they have asked for erasure
        return lambda _db: None
    trials, settings = pd.concat(data.trials()), data.fit_settings
    fits = models.fit(
        trials,
        settings.models,
        min_rt_ms=settings.min_rt_ms,
        seed=settings.seed,
        jobs=1,  # the other cores are for participants
        progress=False,
    )
    history = with_history(trials)
    ranked = rows_of(fits.dropna(subset=["aic"]).sort_values("aic", kind="stable"))
    fit = SessionFit(
        session_id=job.session_id,
        fitted_at=now(),
        version=version("rlwm-lab"),
        settings=settings,
        quality=rows_of(quality(history, data.careless_threshold))[0],
        best={name: cell for name, cell in ranked[0].items() if cell is not None}
        if ranked
        else None,
        fits=rows_of(fits),
        curves=rows_of(simulate_session(trials, fits, settings).curves),
    )

    def store(db: Db) -> None:
        db.merge(fit)
        detail = f"lowest AIC: {fit.best['model']}" if fit.best else fit.fits[0]["note"]
        book.record(db, db.get_one(Session, job.session_id), "fitted", detail)
        updates.update_soon(db, job.study_id)

    return store


def analyze_study(here: Installation, job: Job) -> Store:
    with here.database.read() as db:
        study = db.get_one(Study, job.study_id)
        is_early = updates.is_early_for_results(db, study.id)
    if is_early:
        return lambda db: updates.update_soon(db, study.id)
    data = StudyData(here.database, job.study_id)
    if study.purpose == "preview" or not any(one.has_learning_trials for one in data.rows):
        return lambda _db: None

    analysis = analyze(
        pd.concat((table[ANALYSED_COLUMNS] for table in data.trials()), ignore_index=True),
        data.settings(data.as_of),
        fits=data.fits(),
        sessions=pd.concat(data.sessions()),
        go_no_go=pd.concat(data.table("go_no_go"), ignore_index=True),
        jobs=1,
        progress=False,
    )
    result = GroupResult(
        study_id=study.id,
        as_of=data.as_of,
        n_included=analysis.n_included,
        best_model=analysis.best_model,
        report=analysis.report(study.name),
        took_s=(now() - data.as_of).total_seconds(),
    )
    tables = [
        GroupTable(study_id=study.id, name=name, packed=pack(table))
        for name, table in analysis.tables().items()
    ]

    def store(db: Db) -> None:
        # With several workers, an analysis that began earlier may finish later.
        stored = db.get(GroupResult, study.id)
        if stored is None or stored.as_of < result.as_of:
            db.execute(delete(GroupTable).filter_by(study_id=study.id))
            db.merge(result)
            db.add_all(tables)

    return store
