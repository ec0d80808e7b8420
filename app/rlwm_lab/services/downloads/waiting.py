"""Which run a download gets, and waiting for it."""

import time
from typing import TYPE_CHECKING

from rlwm_lab.errors import NotReady
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.results import progress, runs
from rlwm_lab.services.results.runs import Runs, Standing
from rlwm_lab.store.database import Database
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.studies import Study

if TYPE_CHECKING:  # it brings DBOS, which the web process loads late
    from rlwm_lab.services.jobs.worker import Runner

PATIENCE_S = 25


def current_run(database: Database, study_id: int, *, complete: bool) -> Standing | None:
    """Ask for one if need be. A study without data has none."""
    began = time.monotonic()
    while True:
        with database.read() as db:
            present = Runs.of(db, db.get_one(Study, study_id))
            is_fitting = bool(updates.pending_fits(db, study_id))
            found = present.current(complete=complete)
            if (found and not is_fitting) or not runs.has_data(db, present.study):
                return found
            kind = None if is_fitting else runs.next_job(db, present, complete=complete)
            is_late = time.monotonic() - began > PATIENCE_S / (1 if queue.count_workers(db) else 5)
            wait = progress.in_words(db, study_id)
        if kind:
            with database.write() as db:
                queue.enqueue(db, kind, study_id)
        if is_late:
            # While sessions keep ending, a newer run may always be on its way.
            last = present.complete if complete else present.newest
            if present.is_active and last and not last.changes.decided:
                return last
            raise NotReady(wait)
        time.sleep(0.3)


def run_for_export(
    database: Database, runner: "Runner", study_id: int
) -> tuple[int | None, list[Job]]:
    """The id of a run of all that has come in by now, and the jobs that failed on the way.

    If the population fit fails, it is a quick run. If that fails too, there is none.
    """
    failed = runner.finish(study_id, *queue.OF_SESSIONS)
    for kind in (queue.ANALYZE_FOR_EXPORT, queue.ANALYZE_STUDY):
        while True:
            with database.write() as db:
                asked = queue.enqueue(db, kind, study_id)
            if own := [job for job in runner.finish(study_id, kind) if job.id == asked]:
                failed += own
                break
            with database.read() as db:
                present = Runs.of(db, db.get_one(Study, study_id))
                if not runs.has_data(db, present.study):
                    return None, failed
                is_early = updates.is_early_for_results(db, study_id)
            last = present.complete if kind == queue.ANALYZE_FOR_EXPORT else present.newest
            if last and not (last.changes.decided or is_early):
                return last.run.id, failed
            # Staff have changed something meanwhile.
            failed = runner.finish(study_id, *queue.OF_SESSIONS)
    return None, failed
