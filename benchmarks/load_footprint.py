"""The part `footprint` of `load.py`: what all of a server's processes take together. Linux only."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks import load_lab
from rlwm_lab.tables.jobs import Job
from tests.support.lab import Lab
from tests.support.staff import staff_client
from tests.support.waiting import eventually

IDLE_S = 30
AT_ONCE = 10


def of_each(lab: Lab, figure: Callable[[psutil.Process], float]) -> list[float]:
    web, figures = psutil.Process(lab.process.pid), []
    for process in [web, *web.children(recursive=True)]:
        with suppress(psutil.Error):
            figures.append(figure(process))
    return figures


def pss_mb(process: psutil.Process) -> float:
    return process.memory_full_info().pss / 1e6


def cpu_s(process: psutil.Process) -> float:
    """From the scheduler's count in ns, since psutil's ticks of 10 ms miss brief wakings."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


@contextmanager
def peak_memory(lab: Lab, name: str) -> Iterator[None]:
    samples, stopping = [], threading.Event()

    def sample() -> None:
        while True:
            samples.append(of_each(lab, pss_mb))
            if stopping.wait(0.3):
                return

    (sampler := threading.Thread(target=sample, daemon=True)).start()
    yield
    stopping.set()
    sampler.join()
    peak = max(samples, key=sum)
    print(f"{name}: peak PSS {sum(peak):.0f} MB, by process {[round(mb) for mb in peak]}")


def footprint(new_lab: Callable, _folder: Path) -> None:
    """An idle server, and then bots of the default design, from their start to the export."""
    with new_lab() as lab:
        time.sleep(5)
        before = of_each(lab, cpu_s)
        time.sleep(IDLE_S)
        shares = [(b - a) / IDLE_S for a, b in zip(before, of_each(lab, cpu_s), strict=True)]
        print(f"Idle: {sum(shares):.2%} of a core, by process {[f'{s:.2%}' for s in shares]}")
        print(f"Idle: PSS by process {[round(mb) for mb in of_each(lab, pss_mb)]} MB")
        study, n_played = lab.new_study(load_lab.DESIGN), 0
        for n_sessions in map(int, os.environ.get("SESSIONS", "20 70").split()):
            with peak_memory(lab, f"{n_sessions} sessions"):
                while n_played < n_sessions:
                    lab.play(lab.invite(study, AT_ONCE))
                    n_played += AT_ONCE
                eventually(lambda: not lab.rows(Job), 1800)
            with peak_memory(lab, "  their export"):
                answer = staff_client(lab).get(
                    f"/studies/{study.id}/downloads/export/csv", timeout=600
                )
                assert answer.content.startswith(b"PK"), answer.status_code
