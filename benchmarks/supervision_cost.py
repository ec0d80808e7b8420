"""The CPU that supervision adds to a trial: `python dev.py benchmark supervision_cost`.

It makes the web process's own calls, in the rhythm that the load gives them, without sockets.
"""

import itertools
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

from pydantic_core import to_json

from benchmarks.load_lab import DESIGN, seat_participants
from rlwm_lab.domain.protocol import PING_S, RECORD
from rlwm_lab.services.alerts import watch
from rlwm_lab.services.alerts.sweep import SWEEP_S, Sweep
from rlwm_lab.services.board.table import BoardTable, News
from rlwm_lab.services.intake.batches import Batch, take_in
from rlwm_lab.services.intake.group_commit import SPACING_S
from rlwm_lab.services.intake.presence import PresenceKeeper
from rlwm_lab.tables.sessions import Session
from rlwm_lab.web.feeds.board import spacing_s
from tests.support.lab import Lab
from tests.support.offline import migrated
from tests.support.staff import new_staff

LOADS = [(200, 100), (1000, 500), (2000, 1300)]  # participants, and trials a second
SECONDS = 8


class Meter(Counter):
    @contextmanager
    def timing(self, part):
        began = time.thread_time()
        yield
        self[part] += time.thread_time() - began


def store(lab, turns, count, each=1):
    batches = [
        Batch(id_, 1, [RECORD.validate_python(next(client.records)) for _ in range(each)])
        for id_, client in itertools.islice(turns, count)
    ]
    with lab.database.write() as db:
        take_in(db, batches)
    return {batch.session_id for batch in batches}


def hear(lab, keeper, ids):
    for id_ in ids:
        keeper.heard(id_, "socket", 20 + time.thread_time_ns() % 20, is_busy=False)
    keeper._write(keeper._take_news(set()), {}, False)
    return set(ids)


def measure(lab, n_people, rate):
    study = lab.new_study(DESIGN)
    clients = seat_participants(lab, study, n_people)
    ids = [session.id for session in lab.rows(Session, study_id=study.id)]
    turns, pings = itertools.cycle(zip(ids, clients, strict=True)), itertools.cycle(ids)
    keeper, sweep = PresenceKeeper(lab.database), Sweep(lab.database, None)
    store(lab, turns, n_people, each=40)  # so that sparklines and checks have their full size
    hear(lab, keeper, ids)
    table, meter = BoardTable(new_staff(lab), Session.study_id == study.id), Meter()

    def read(news, part):
        with meter.timing(part), lab.database.read() as db:
            to_json(table.update(db, news))

    read(News(everything=True), "open")
    tick_s, n_trials = max(spacing_s(n_people), SPACING_S), 0
    timed = {
        check.__name__: meter.timing("alerts")(check)
        for check in (watch.is_calm, watch.after_trial)
    }
    with patch.multiple(watch, **timed):
        for tick in range(round(SECONDS / tick_s)):
            moved = set()
            for _ in range(round(tick_s / SPACING_S)):
                moved |= store(lab, turns, round(rate * SPACING_S))
            n_trials += len(moved)
            moved |= hear(
                lab, keeper, [*itertools.islice(pings, round(n_people * tick_s / PING_S))]
            )
            read(News(moved=moved), "board")
            if tick % round(SWEEP_S / tick_s) == 0:
                with meter.timing("sweep"):
                    sweep._sweep(set(), True)
    parts = [1000 * meter[part] / n_trials for part in ("alerts", "sweep", "board")]
    cells = " | ".join(f"{ms:.3f}" for ms in (*parts, sum(parts)))
    print(f"| {n_people} | {rate} | {cells} | {1000 * meter['open']:.0f} |", flush=True)


def main():
    print(
        "| Rows | Trials a second | Alerts | Sweep | One board | All (ms a trial) | Opening (ms) |"
    )
    print("|" + " --- |" * 7)
    for n_people, rate in LOADS:
        with tempfile.TemporaryDirectory() as folder, closing(Lab(Path(folder) / "data")) as lab:
            measure(migrated(lab), n_people, rate)


if __name__ == "__main__":
    main()
