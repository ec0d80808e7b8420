"""A study's results: first quickly, and then again with the population fit."""

import time
from collections.abc import Iterator, Mapping

import pandas as pd
from sqlalchemy import bindparam, delete, insert, select

from rlwm.analysis import Analysis, analyze
from rlwm.trials import COLUMNS
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.jobs.worker import Store
from rlwm_lab.services.results import own_models
from rlwm_lab.services.results.frames import compress, rows_of
from rlwm_lab.services.results.session_job import intervals_in
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import (
    Estimate,
    GroupResult,
    GroupTable,
    QuickResult,
    Simulation,
    StudyPopulation,
    pack_report,
)
from rlwm_lab.tables.studies import Study

PATIENCE_S = 60
# The other columns would triple the memory that a large study takes.
ANALYSED_COLUMNS = [*COLUMNS, "feedback", "points", "condition"]
ANALYSED_COLUMNS += ["n_actions", "person", "visit", "round_trip_ms"]
_PACKED = select(Simulation.packed).where(Simulation.session_id.in_(bindparam("ids")))


class _Simulations(Mapping[str, bytes]):
    """By participant, each read when it is needed."""

    def __init__(self, database: Database, ids: dict[str, int]) -> None:
        self._database, self._ids = database, ids

    def __getitem__(self, participant: str) -> bytes:
        with self._database.glance() as connection:
            found = connection.execute(_PACKED, {"ids": [self._ids[participant]]}).all()
        return found[0][0] if found else b""

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)


def analyze_study(here: Installation, job: Job) -> Store:
    return _analyze(here, job, is_complete=False)


def fit_population(here: Installation, job: Job) -> Store:
    return _analyze(here, job, is_complete=True)


def _analyze(here: Installation, job: Job, *, is_complete: bool) -> Store:
    with here.database.read() as db:
        study = db.get_one(Study, job.study_id)
        is_early = updates.is_early_for_results(db, study.id)
    if is_early:
        return lambda db: updates.update_soon(db, study.id)
    began, data = time.monotonic(), StudyData(here.database, job.study_id)
    _await_fits(here.database, study.id, data.extent.learned)
    if study.purpose == "preview" or not any(one.has_learning_trials for one in data.rows):
        return lambda _db: None

    own_models.load(here.settings, data.fit_settings)
    ids = {one.participant: one.session_id for one in data.rows}
    analysis = analyze(
        pd.concat(data.trials(ANALYSED_COLUMNS), ignore_index=True),
        data.settings(data.extent),
        fits=data.fits(),
        sessions=pd.concat(data.sessions()),
        go_no_go=pd.concat(data.table("go_no_go"), ignore_index=True),
        simulations=_Simulations(here.database, ids),
        population=is_complete,
        jobs=None if is_complete else 1,  # the population fit gives way to all else
        progress=False,
    )
    result = GroupResult(
        study_id=study.id,
        as_of=data.as_of,
        extent=data.extent,
        n_included=analysis.n_people,
        best_model=analysis.best_model,
        packed_report=pack_report(analysis.report(study.name)),
        is_complete=is_complete,
    )
    tables = [
        GroupTable(study_id=study.id, name=name, packed=compress(table))
        for name, table in analysis.tables().items()
    ]
    result.took_s = time.monotonic() - began
    store_population = _population(analysis, result, ids)

    def store(db: Db) -> None:
        stored = db.get(GroupResult, study.id)
        if not (is_complete or here.settings.population_on_demand):
            updates.fit_population_next(db, study.id)
        # With several workers, an analysis that began earlier may finish later.
        size = data.extent.size
        if stored and stored.is_complete and not is_complete:
            if stored.extent.size <= size:
                shown = ("study_id", "as_of", "n_included", "packed_report")
                fields = {name: getattr(result, name) for name in shown}
                db.merge(QuickResult(extent_size=size, **fields))
        elif not stored or (stored.is_complete, stored.extent.size) <= (is_complete, size):
            older = QuickResult.extent_size <= size
            db.execute(delete(QuickResult).filter_by(study_id=study.id).where(older))
            db.execute(delete(GroupTable).filter_by(study_id=study.id))
            if stored and is_complete:
                result.took_s = stored.took_s  # which paces the quick ones
            db.merge(result)
            db.add_all(tables)
            store_population(db)

    return store


def _await_fits(database: Database, study_id: int, session_ids: frozenset[int]) -> None:
    """They are in another queue, and take a moment."""
    give_up = time.monotonic() + PATIENCE_S
    while time.monotonic() < give_up:
        with database.read() as db:
            if not updates.pending_fits(db, study_id) & session_ids:
                return
        time.sleep(0.2)


def _population(analysis: Analysis, result: GroupResult, ids: dict[str, int]) -> Store:
    """Keeps the population for the next session, and gives the board everyone's new estimates."""
    if (fit := analysis.population) is None:
        return lambda _db: None
    population = StudyPopulation(
        study_id=result.study_id,
        population=fit.population.model_dump(mode="json"),
        warning=fit.warning,
        took_s=result.took_s,
    )
    shared = {"model": fit.model, "basis": "fit", "warning": fit.warning}
    estimates = {
        ids[row["participant"]]: values
        for row in rows_of(fit.estimates)
        if (values := intervals_in(row))
    }
    rows = [shared | {"session_id": id_, "values": values} for id_, values in estimates.items()]

    def store(db: Db) -> None:
        db.merge(population)
        db.execute(delete(Estimate).where(Estimate.session_id.in_(estimates)))
        db.execute(insert(Estimate), rows)
        signal(db, Topic.LAB_BOOK, *estimates)

    return store
