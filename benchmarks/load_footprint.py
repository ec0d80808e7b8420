"""The part `footprint` of `load.py`: what all of a server's processes take together. Linux only."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks import load_lab
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.studies import Study
from tests.support.lab import Lab
from tests.support.staff import staff_client
from tests.support.waiting import eventually

IDLE_S = 30
SIZES = (20, 70)
AT_ONCE = 10
N_LAST, APART_S = 4, 20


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


def all_cpu_s(process: psutil.Process) -> float:
    """With that of the children that have ended."""
    return sum(process.cpu_times()[:4])


def play_and_wait(lab: Lab, study: Study, count: int) -> None:
    """Most sessions in bursts and the last few one by one, until the results are complete."""
    for left in range(count - N_LAST, 0, -AT_ONCE):
        lab.play(lab.invite(study, min(left, AT_ONCE)))
    eventually(lambda: not lab.rows(Job), 1800)
    due = 0.0
    for session in lab.invite(study, N_LAST):
        time.sleep(max(0, due - time.monotonic()))
        due = time.monotonic() + APART_S
        lab.play([session])
    ended, cpu_before = time.monotonic(), sum(of_each(lab, all_cpu_s))
    eventually(lambda: not lab.rows(Job), 1800)
    wait_s, used_s = time.monotonic() - ended, sum(of_each(lab, all_cpu_s)) - cpu_before
    print(f"From the last session's end to complete results: {wait_s:.0f} s, {used_s:.0f} CPU s")


@contextmanager
def peak_memory(lab: Lab, name: str) -> Iterator[None]:
    samples, stopping = [], threading.Event()

    def sample() -> None:
        while True:
            samples.append(of_each(lab, pss_mb))
            if stopping.wait(1):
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
        for n_sessions in SIZES:
            with peak_memory(lab, f"{n_sessions} sessions"):
                play_and_wait(lab, study, n_sessions - n_played)
            n_played = n_sessions
            with peak_memory(lab, "  their export"):
                answer = staff_client(lab).get(
                    f"/studies/{study.id}/downloads/export/csv", timeout=600
                )
                assert answer.content.startswith(b"PK"), answer.status_code
