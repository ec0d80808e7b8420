"""Making a run of a study's analysis: first a quick one, and then one with the population fit."""

import gzip
import time
from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd
from sqlalchemy import bindparam, delete, select

from rlwm.analysis import Analysis, analyze
from rlwm.trials import COLUMNS
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.jobs.processes import Installation, at_usual_priority
from rlwm_lab.services.jobs.worker import Store
from rlwm_lab.services.results import own_models, runs
from rlwm_lab.services.results.frames import as_run_table, rows_of
from rlwm_lab.services.results.runs import Runs
from rlwm_lab.services.results.session_job import intervals_in
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import Simulation
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.studies import Study

PATIENCE_S = 60
# The other columns would triple the memory that a large study takes.
ANALYSED_COLUMNS = [*COLUMNS, "feedback", "points", "condition", "device"]
ANALYSED_COLUMNS += ["n_actions", "person", "visit", "round_trip_ms"]
_PACKED = select(Simulation.packed).where(Simulation.session_id == bindparam("id"))


class _Simulations(Mapping[str, bytes]):
    """By participant, each read when it is needed."""

    def __init__(self, database: Database, ids: dict[str, int]) -> None:
        self._database, self._ids = database, ids

    def __getitem__(self, participant: str) -> bytes:
        with self._database.glance() as connection:
            return connection.scalar(_PACKED, {"id": self._ids[participant]}) or b""

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)


def make_run(here: Installation, job: Job) -> Store:
    """Unless the study has one of these inputs. That for an export has even the newest trials."""
    is_complete = job.kind != queue.ANALYZE_STUDY
    with here.database.read() as db:
        study = db.get_one(Study, job.study_id)
        if not runs.has_data(db, study):
            return lambda _db: None
        if updates.is_early_for_results(db, study.id):
            return lambda db: updates.update_soon(db, study.id)
    # Read before the data, so that a run never claims inputs that are newer than its own.
    present = _once_fitted(here.database, study)
    current = present.current(complete=is_complete)
    if current and not (current.changes and job.kind == queue.ANALYZE_FOR_EXPORT):
        return partial(_go_on, here, current.run)
    began, data = time.monotonic(), StudyData(here.database, study.id)
    own_models.load(here.settings, data.fit_settings)
    ids = {row.participant: row.session_id for row in data.rows}
    analysis = analyze(
        pd.concat(data.trials(ANALYSED_COLUMNS), ignore_index=True),
        data.settings(),
        fits=data.fits(),
        sessions=pd.concat(data.sessions()),
        go_no_go=pd.concat(data.table("go_no_go"), ignore_index=True),
        simulations=_Simulations(here.database, ids),
        population=is_complete,
        jobs=None if is_complete else 1,  # the population fit gives way to all else
        progress=partial(at_usual_priority, queue.tell_progress, here.database, job.id),
    )
    fit, source = analysis.population, f"Run {job.id} of {data.as_of:%Y-%m-%d %H:%M} UTC"
    run = Run(
        id=job.id,
        study_id=study.id,
        as_of=data.as_of,
        is_complete=is_complete,
        n_people=analysis.n_people,
        model=analysis.primary_model,
        warning=fit.warning if fit else "",
        inputs=present.inputs,
        extent=data.extent,
        settings=analysis.settings.to_toml(),
        left_out={ids[label]: reason for label, reason in _left_out(analysis)},
        estimates={
            ids[row["participant"]]: values
            for row in rows_of(analysis.summary[_estimated(analysis)])
            if (values := intervals_in(row))
        },
        population=fit and fit.population.model_dump(mode="json"),
        report=gzip.compress(analysis.report(present.study.name, source).encode(), 1),
    )
    tables = [as_run_table(run.id, name, table) for name, table in analysis.tables().items()]
    run.took_s = time.monotonic() - began

    def store(db: Db) -> None:
        # With several workers, a run that began earlier may finish later.
        ours = select(Run).filter_by(study_id=study.id)
        if db.scalar(ours.filter_by(is_complete=is_complete).where(Run.as_of > run.as_of)):
            return
        replaced = (Run.is_complete == is_complete) | (~Run.is_complete & (Run.as_of <= run.as_of))
        db.execute(delete(Run).filter_by(study_id=study.id).where(replaced))
        db.add(run)
        db.flush()
        db.add_all(tables)
        failed = delete(Job).filter_by(study_id=study.id, state="failed")
        db.execute(failed.where(Job.kind.in_(queue.RUNS)))
        signal(db, Topic.LAB_BOOK, *run.estimates)
        if not (is_complete or here.settings.population_on_demand):
            updates.withdraw_overtaken_fit(db, study.id)
        _go_on(here, run, db)

    return store


def _go_on(here: Installation, run: Run, db: Db) -> None:
    if not (run.is_complete or here.settings.population_on_demand):
        queue.enqueue(db, queue.FIT_POPULATION, run.study_id)


def _once_fitted(database: Database, study: Study) -> Runs:
    """The fits of live sessions are in another queue, and take a moment."""
    give_up = time.monotonic() + PATIENCE_S
    while True:
        with database.read() as db:
            if not updates.pending_fits(db, study.id) or time.monotonic() > give_up:
                return Runs.of(db, db.get_one(Study, study.id))
        time.sleep(0.2)


def _left_out(analysis: Analysis) -> Iterator[tuple[str, str]]:
    plan = analysis.settings.plan
    rules = plan.exclusions.in_words() if plan else {}
    for row in rows_of(analysis.inclusion):
        rule = rules.get(row["rule"])
        yield row["participant"], f"left out by the plan for {rule}" if rule else row["left_out"]


def _estimated(analysis: Analysis) -> list[str]:
    """The summary's columns that hold the primary model's estimates and their intervals."""
    names = list(analysis.summary.columns)
    estimates = [name for name in names if f"{name}_low" in names and f"{name}_high" in names]
    return ["participant", *(name + end for name in estimates for end in ("", "_low", "_high"))]
