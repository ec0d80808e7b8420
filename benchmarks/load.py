"""What storing trials costs, beside an oTree 6 live page that stores the same record.

    python dev.py benchmark load [pace] [cost] [crowd] [history] [footprint] [--postgres]

The clients run on the same machine, over loopback. CPU is that of the web process, but in
`footprint` that of all the server's processes.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path

import psutil

from benchmarks import load_lab
from benchmarks.load_crowd import Client, Measure, all_connected, measure
from benchmarks.load_footprint import footprint
from benchmarks.load_otree import otree
from rlwm_lab.tables.jobs import Job
from tests.support.lab import Lab
from tests.support.postgres import Postgres
from tests.support.waiting import eventually

SECONDS = 15
TRIAL_S = 2.2  # a person's pace


def show(name: str, figures: Measure) -> Measure:
    print(
        f"{name:<34}{figures.trials_per_s:7.0f} trials/s"
        f" {figures.cpu_ms_per_trial:6.2f} CPU-ms a trial"
        f"  p50 {figures.p50_ms:5.0f} ms  p99 {figures.p99_ms:5.0f} ms {figures.memory_mb:5.0f} MB",
        flush=True,
    )
    return figures


@asynccontextmanager
async def running(*work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(task) for task in work]
        yield
        for task in tasks:
            task.cancel()


@asynccontextmanager
async def connected(clients: list[Client]) -> AsyncIterator[None]:
    async with running(*(client.stay_connected() for client in clients)):
        await all_connected(clients)
        await asyncio.sleep(3)
        yield


async def steady_and_saturated(
    name: str, server: psutil.Process, clients: list[Client]
) -> tuple[Measure, Measure]:
    async with connected(clients):
        steady = show(f"{name}, 500 a second", await measure(clients, server, 500, SECONDS))
        return steady, show(f"{name}, saturated", await measure(clients, server, None, SECONDS))


async def supervised_load(name: str, lab: Lab) -> tuple[Measure, Measure]:
    study = lab.new_study(load_lab.DESIGN)
    clients = load_lab.seat_participants(lab, study, 1000)
    async with running(load_lab.keep_board_open(lab, study)):
        return await steady_and_saturated(name, psutil.Process(lab.process.pid), clients)


def played_sessions(lab: Lab, count: int) -> list:
    sessions = lab.invite(lab.new_study(load_lab.DESIGN), count)
    lab.play(sessions)
    eventually(lambda: not lab.rows(Job), 180)
    return sessions


def pace(new_lab: Callable, folder: Path) -> None:
    """20 people at a person's pace, both servers in the same minute. A board is open on ours."""

    async def at_pace(name: str, server: psutil.Process, clients: list[Client]) -> Measure:
        async with connected(clients):
            return show(name, await measure(clients, server, len(clients) / TRIAL_S, 60))

    async def both(lab: Lab, their_server: psutil.Process, their_clients: list[Client]) -> None:
        study = lab.new_study(load_lab.DESIGN)
        clients = load_lab.seat_participants(lab, study, len(their_clients))
        async with running(load_lab.keep_board_open(lab, study)):
            ours, theirs = await asyncio.gather(
                at_pace("RLWM Lab", psutil.Process(lab.process.pid), clients),
                at_pace("oTree", their_server, their_clients),
            )
        print(f"oTree's CPU a trial / ours: {theirs.cpu_ms_per_trial / ours.cpu_ms_per_trial:.1f}")

    with new_lab() as lab, otree(folder / "pace", 20) as (server, clients):
        asyncio.run(both(lab, server, clients))


def cost(new_lab: Callable, folder: Path) -> None:
    """1,000 sockets, with heartbeats, live checks and a board open on our side."""
    with new_lab() as lab:
        ours = asyncio.run(supervised_load("RLWM Lab", lab))
    with otree(folder, 1000) as (server, clients):
        theirs = asyncio.run(steady_and_saturated("oTree", server, clients))
    print(
        f"oTree's CPU a trial / ours: {theirs[0].cpu_ms_per_trial / ours[0].cpu_ms_per_trial:.1f}"
    )
    print(f"Our saturated rate / oTree's: {ours[1].trials_per_s / theirs[1].trials_per_s:.1f}")


def crowd(new_lab: Callable, _folder: Path) -> None:
    """2,000 participants, each at a person's pace."""

    async def run(lab: Lab, finished: list) -> None:
        study = lab.new_study(load_lab.DESIGN)
        clients = load_lab.seat_participants(lab, study, 2000)
        server, rate = psutil.Process(lab.process.pid), 2000 / TRIAL_S
        async with connected(clients):
            async with running(load_lab.keep_board_open(lab, study)):
                await asyncio.sleep(3)
                show("2,000 at once", await measure(clients, server, rate, SECONDS))
                async with running(load_lab.keep_worker_fitting(lab, finished)):
                    show("  while the worker fits", await measure(clients, server, rate, SECONDS))
            began = time.monotonic()
            lab.kill()
            await asyncio.to_thread(lab.start)
            await all_connected(clients)
            print(f"All are back {time.monotonic() - began:.1f} s after kill -9 and a restart")

    with new_lab() as lab:
        asyncio.run(run(lab, played_sessions(lab, 10)))


def history(new_lab: Callable, _folder: Path) -> None:
    """The same load and the same pages, with no past trials and with 5 million."""
    results = []
    for n_trials in (0, 5_000_000):
        with new_lab() as lab:
            played = played_sessions(lab, 3)[0]
            if n_trials:
                load_lab.store_past_trials(lab, played, n_trials)
            pages = load_lab.page_times_ms(lab, played)
            _, saturated = asyncio.run(supervised_load(f"{n_trials:,} stored", lab))
            results.append(pages | {"ingest, a trial": 1000 / saturated.trials_per_s})
    for name, empty in results[0].items():
        full = results[1][name]
        print(f"{name:<18}{empty:7.2f} ms, then {full:7.2f} ms: {full / empty:.2f} times")


def main() -> None:
    parts = {part.__name__: part for part in (pace, cost, crowd, history, footprint)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite")
    arguments = parser.parse_args()
    this = psutil.Process()
    if hasattr(this, "rlimit"):  # thousands of sockets, here and in the servers
        this.rlimit(psutil.RLIMIT_NOFILE, (this.rlimit(psutil.RLIMIT_NOFILE)[1],) * 2)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = Postgres() if arguments.postgres else None
        if postgres:
            stack.callback(postgres.remove)

        @contextmanager
        def new_lab() -> Iterator[Lab]:
            data = Path(tempfile.mkdtemp(dir=folder)) / "data"
            with closing(Lab(data, postgres and postgres.new_database())) as lab:
                lab.start()
                eventually(lambda: "worker is ready" in lab.log, 180)
                yield lab

        for name in arguments.parts:
            parts[name](new_lab, folder)


if __name__ == "__main__":
    main()
