"""Time, memory and size of `rlwm backup` and `rlwm restore`, beside the databases' own tools.

python dev.py benchmark backups [TRIALS ...]
"""

import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import func, select, update

from benchmarks.load_lab import DESIGN, store_past_trials
from rlwm_lab.tables.sessions import Trial
from tests.support.lab import RLWM, Lab
from tests.support.postgres import Postgres, find_programs

SQLITE_DUMP = """
import gzip, sqlite3, sys
with gzip.open(sys.argv[2], "wt", 1) as file:
    file.writelines(sqlite3.connect(sys.argv[1]).iterdump())
"""
REWRITE = """
from rlwm_lab.services.erasure.scrubbing import Database, _clear_sqlite
from rlwm_lab.settings import Settings
assert _clear_sqlite(Database(Settings()), may_be_slow=True)
"""


def report(what: str, lab: Lab, *command: object, file: Path | None = None) -> None:
    process = subprocess.Popen([*map(str, command)], env=lab.env, stdout=subprocess.DEVNULL)
    _, process.returncode, used = os.wait4(process.pid, 0)
    assert process.returncode == 0
    # The peak is never below what this process held when it started the other.
    size = f"{file.stat().st_size / 1e6:.0f}" if file else ""
    print(f"| {what} | {used.ru_utime + used.ru_stime:.1f} | {used.ru_maxrss / 1e3:.0f} | {size} |")


def fill(lab: Lab, n_trials: int) -> int:
    """Copies of one session, with times of their own so that they compress as real ones do."""
    [played] = lab.invite(lab.start().new_study(DESIGN))
    lab.play([played])
    lab.kill()
    store_past_trials(lab, played, n_trials)
    noise = func.abs(func.random() % 10_000) / 10.0
    with lab.database.write() as db:
        varied = (Trial.rt_ms, Trial.stimulus_ms, Trial.client_time_ms, Trial.received_time_ms)
        db.execute(update(Trial).values({column: column + noise for column in varied}))
        return db.scalar(select(func.count()).select_from(Trial)) or 0


def measure(folder: Path, url: str, n_trials: int) -> None:
    file, dump = folder / "backup.zip", folder / "dump"
    with (
        closing(Lab(folder / "source", worker=False)) as source,
        closing(Lab(folder / "sqlite")) as sqlite,
        closing(Lab(folder / "postgres", url)) as postgres,
    ):
        print(f"\n| {fill(source, n_trials):,} trials | CPU, s | Memory at most, MB | File, MB |")
        print("| --- | ---: | ---: | ---: |")
        report("Backup of SQLite", source, *RLWM, "backup", file, file=file)
        dumping = [sys.executable, "-c", SQLITE_DUMP, source.settings.data / "rlwm.db", dump]
        report("SQLite's dump, gzipped", source, *dumping, file=dump)
        report("Rewriting SQLite's file after an erasure", source, sys.executable, "-c", REWRITE)
        report("Restore into SQLite", sqlite, *RLWM, "restore", file)
        report("Restore into PostgreSQL", postgres, *RLWM, "restore", file)
        report("Backup of PostgreSQL", postgres, *RLWM, "backup", file, file=file)
        report("pg_dump", postgres, find_programs() / "pg_dump", "-Fc", "-f", dump, url, file=dump)


def main() -> None:
    server = Postgres()
    try:
        for n_trials in map(int, sys.argv[1:] or ["100000", "1000000"]):
            with tempfile.TemporaryDirectory() as folder:
                measure(Path(folder), server.new_database(), n_trials)
    finally:
        server.remove()


if __name__ == "__main__":
    main()
