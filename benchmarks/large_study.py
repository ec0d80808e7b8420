"""What a study of many sessions costs the server, in CPU seconds.

    python dev.py benchmark large_study [--sessions 1000]

A bot plays one session of the default design, whose trials, plan and fits are then copied.
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import delete, insert, select, update

from benchmarks.load_lab import DESIGN
from rlwm_lab.services.downloads.contents import export_file, table_file
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.results.session_job import fit_session
from rlwm_lab.services.results.study_job import analyze_study
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit, Simulation
from rlwm_lab.tables.sessions import Session, SessionDetails, Trial
from rlwm_lab.tables.studies import Study
from tests.support.lab import Lab


def copy_session(lab: Lab, study: Study, played: Session, count: int) -> None:
    copies = lab.invite(study, count)
    ids = [one.id for one in copies]
    state = (
        "status",
        "started_at",
        "learned_at",
        "ended_at",
        "design_version",
        "questions_version",
    )
    with lab.database.write() as db:
        db.execute(delete(Job))
        values = {name: getattr(played, name) for name in state}
        db.execute(update(Session).where(Session.id.in_(ids)).values(values))
        db.execute(delete(SessionDetails).where(SessionDetails.session_id.in_(ids)))
        for table in (one.__table__ for one in (SessionDetails, Trial, Simulation)):
            others = [column for column in table.c if column.name != "session_id"]
            rows = select(Session.id, *others).join(table, table.c.session_id == played.id)
            db.execute(
                insert(table).from_select(["session_id", *others], rows.where(Session.id.in_(ids)))
            )
        fit = dict(db.execute(select(SessionFit.__table__)).mappings().one())
        for one in copies:
            fits = [row | {"participant": one.participant} for row in fit["fits"]]
            db.add(SessionFit(**fit | {"session_id": one.id, "fits": fits}))


def timed(name: str, work: Callable[[], object]) -> None:
    began = time.process_time()
    work()
    print(f"{name:<44}{time.process_time() - began:6.1f} CPU s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=1000)
    count = parser.parse_args().sessions
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Lab(Path(folder) / "data", worker=False)) as lab,
    ):
        study, here = lab.start().new_study(DESIGN), Installation(lab.settings, lab.database)
        [played] = lab.invite(study)
        lab.play([played])
        lab.kill()

        def run(task: Callable[..., Callable[..., None]], session_id: int | None = None) -> None:
            store = task(here, Job(study_id=study.id, session_id=session_id))
            with lab.database.write() as db:
                store(db)

        gc.set_threshold(100_000)  # as in the processes that do this work
        run(fit_session, played.id)
        timed("One session's fits and estimate", lambda: run(fit_session, played.id))
        copy_session(lab, study, lab.session(played), count - 1)
        timed("Results, without the population fit", lambda: run(analyze_study))
        timed("trials.csv", lambda: sum(1 for _ in table_file(here, study, "trials")))
        timed("Everything as CSV, zipped", lambda: sum(1 for _ in export_file(here, study, "csv")))


if __name__ == "__main__":
    main()
