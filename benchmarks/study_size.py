"""Staff pages, exports and the worker's analysis, for a study of 250 finished sessions and 2,500.

python dev.py benchmark study_size [--sessions 250 2500]
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
from sqlalchemy import insert, literal, select

from benchmarks.load_lab import DESIGN
from rlwm.models.catalog import FitSettings
from rlwm_lab.services.jobs import updates
from rlwm_lab.store.database import Db
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.results import GroupResult, SessionFit
from rlwm_lab.tables.sessions import GoNoGoTrial, Session, Trial
from tests.support.lab import Lab
from tests.support.staff import staff_client
from tests.support.waiting import eventually

PLAYED = 10
OF_SESSION = (
    "status",
    "step",
    "progress",
    "consent_version",
    "started_at",
    "learned_at",
    "ended_at",
)
OF_FIT = ("fitted_at", "version", "settings", "quality", "best", "curves")
PATHS = ("", "/people", "/lab-book", "/results", "/results/people", "/results/report", "/downloads")
PATHS += ("/downloads/parameters.csv", "/downloads/trials.csv", "/downloads/export/csv")


def copy_session(db: Db, source: Session, copy: Session) -> None:
    for name in OF_SESSION:
        setattr(copy, name, getattr(source, name))
    copy.details.snapshot = source.details.snapshot
    for table in (Trial, GoNoGoTrial, Entry):
        kept = [column for column in table.__table__.c if column.name not in ("id", "session_id")]
        rows = select(literal(copy.id), *kept).where(table.session_id == source.id)
        db.execute(insert(table).from_select(["session_id", *kept], rows))
    fit = db.get_one(SessionFit, source.id)
    fits = [row | {"participant": copy.participant} for row in fit.fits]
    db.add(SessionFit(session_id=copy.id, fits=fits, **{one: getattr(fit, one) for one in OF_FIT}))


def measure(lab: Lab, n_sessions: int) -> dict[str, float]:
    study = lab.new_study(DESIGN)
    with lab.database.write() as db:
        updates.refit(db, study.id, FitSettings(models=("rlwmi",)))
    sessions = lab.invite(study, n_sessions)
    lab.play(sessions[:PLAYED])
    eventually(lambda: not lab.rows(Job), 300)
    for number, copy in enumerate(sessions[PLAYED:]):
        with lab.database.write() as db:
            source = db.get_one(Session, sessions[number % PLAYED].id)
            copy_session(db, source, db.get_one(Session, copy.id))
    with lab.database.write() as db:
        updates.update_now(db, study.id)
    eventually(lambda: not lab.rows(Job), 900)
    [result] = lab.rows(GroupResult, study_id=study.id)
    assert result.n_included == n_sessions

    found = {"The worker's analysis and report, s": result.took_s}
    client, web = staff_client(lab), psutil.Process(lab.process.pid)
    client.get(f"/studies/{study.id}/downloads/inclusion.csv")  # loads pandas
    largest = 0
    for path in PATHS:
        began = time.perf_counter()
        with client.stream("GET", f"/studies/{study.id}{path}") as response:
            for _ in response.raise_for_status().iter_bytes():
                largest = max(largest, web.memory_info().rss)
        found[f"{path or 'Overview'}, s"] = time.perf_counter() - began
    return found | {"The web process at its largest, MB": largest / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, nargs=2, default=[250, 2500])
    results = []
    for n_sessions in parser.parse_args().sessions:
        with tempfile.TemporaryDirectory() as folder, closing(Lab(Path(folder) / "data")) as lab:
            results.append(measure(lab.start(), n_sessions))
    for name, small in results[0].items():
        print(f"| {name} | {small:.3g} | {results[1][name]:.3g} | {results[1][name] / small:.1f} |")


if __name__ == "__main__":
    main()
