"""Bots play while things break. Afterwards the database is compared with what they did."""

import asyncio
import os
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from random import Random

import httpx
from playwright.sync_api import Error, sync_playwright

from rlwm_lab.services.bots.behaviours import BEHAVIOURS
from rlwm_lab.services.bots.client import Client
from rlwm_lab.services.bots.player import Bot
from rlwm_lab.store.database import OperationalError
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import GoNoGoTrial, SetAside, Trial
from tests.support.browser import launch_chromium
from tests.support.lab import Lab
from tests.support.network import UnreliableNetwork
from tests.support.participant import QUICK, Participant
from tests.support.postgres import Postgres
from tests.support.waiting import eventually, free_port

BOTS_AT_ONCE = 8
SPEED = 25


class RememberingUplink(Client):
    """Keeps its own account of every record, and has a clock that can be set wrong."""

    def __init__(self, link):
        super().__init__(link)
        self.link, self.made, self.clock_ms = link, [], None

    def add(self, kind, **fields):
        if self.clock_ms is not None:
            fields["client_time_ms"] = self.clock_ms
        super().add(kind, **fields)
        self.made.append(self._outbox[-1])


class Soak:
    """On PostgreSQL there are two web processes and two workers; on SQLite one of each."""

    def __init__(self, stack, on_postgres, seed):
        self.rng = Random(seed)
        self.faults = Counter()
        self.uplinks = {}
        self.pressed = {}  # in real browsers
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        self.disk = folder / "disk"
        self.disk.mkdir()
        self.kinds = [self.kill_web, self.kill_worker, self.cut, self.stall]
        self.kinds += [self.repeat_and_reorder, self.wrong_clock]
        if mount_small_disk(stack, self.disk):
            self.kinds.append(self.full_disk)
        self.postgres = database_url = None
        if on_postgres:
            self.postgres = Postgres(within=self.disk)
            stack.callback(self.postgres.remove)
            database_url = self.postgres.new_database()
            self.kinds.append(self.restart_postgres)
        self.port = free_port()
        self.labs = []
        for number in range(2 if on_postgres else 1):
            address = f"http://127.0.0.1:{self.port}"
            lab = Lab(self.disk / "data", database_url, worker=False, public_url=address)
            lab.log_path = folder / f"{number}.log"
            self.labs.append(stack.enter_context(closing(lab)))
            lab.start().start_worker()
        self.lab = self.labs[0]

    async def run(self, n_faults, n_browsers):
        invited = self.lab.invite(self.lab.new_study(), 20 + 5 * n_faults)
        ports = [lab.port for lab in self.labs]
        async with UnreliableNetwork(self.port, ports) as self.network, asyncio.TaskGroup() as bots:
            for _ in range(BOTS_AT_ONCE):
                bots.create_task(self._play(invited))
            for _ in range(n_browsers):
                bots.create_task(asyncio.to_thread(self._play_in_chromium, lambda: invited))
            while self.faults.total() < n_faults:
                for fault in self.rng.sample(self.kinds, len(self.kinds)):
                    await asyncio.sleep(self.rng.uniform(0.2, 1.5))
                    await fault()
                    self.faults[fault.__name__] += 1
            invited.clear()

    async def _play(self, invited):
        while invited:
            session = invited.pop()
            bot = Bot(self.lab.link(session), BEHAVIOURS["learner"], SPEED)
            self.uplinks[session] = bot._client = RememberingUplink(self.lab.link(session))
            await bot.play()

    def _play_in_chromium(self, goes_on):
        study = self.lab.new_study(QUICK.changed(deadline_ms=None))
        with sync_playwright() as playwright, launch_chromium(playwright) as browser:
            while goes_on():
                # A page that cannot load, or a disk too full for an invitation, loses nothing.
                try:
                    [session] = self.lab.invite(study)
                    person = Participant(browser.new_page(), self.lab.link(session))
                    person.play("stimulus")
                except (Error, OperationalError, AssertionError):
                    time.sleep(1)
                    continue
                self.pressed[session] = person.play()
                person.page.close()

    async def kill_web(self):
        lab = self.rng.choice(self.labs)
        lab.kill()
        await asyncio.to_thread(lab.start)

    async def kill_worker(self):
        lab = self.rng.choice(self.labs)
        lab.workers[-1].kill()
        lab.start_worker()

    async def restart_postgres(self):
        await asyncio.to_thread(self.postgres.stop, self.rng.choice(["fast", "immediate"]))
        await asyncio.to_thread(self.postgres.start)

    async def full_disk(self):
        filler = self.disk / "filler"
        with filler.open("wb", buffering=0) as file:
            room = os.statvfs(self.disk)
            with suppress(OSError):
                os.posix_fallocate(file.fileno(), 0, room.f_bavail * room.f_frsize)
            for _ in range(30):
                with suppress(OSError):
                    os.posix_fallocate(file.fileno(), filler.stat().st_size, 4096)
                await asyncio.sleep(0.1)
        filler.unlink()
        # PostgreSQL shuts down when it cannot write its log, and an administrator starts it again.
        await asyncio.sleep(0.5)
        if self.postgres and not self.postgres.is_running:
            await asyncio.to_thread(self.postgres.start)

    async def cut(self):
        self.network.cut()

    async def stall(self):
        self.network.stall()

    async def repeat_and_reorder(self):
        async with httpx.AsyncClient(verify=False) as http:
            for client in self._playing():
                batches = [client.made[at : at + 7] for at in range(0, len(client.made), 5)][-6:]
                for records in self.rng.sample(batches, len(batches)):
                    message = {"type": "records", "run": client._run, "records": records}
                    with suppress(httpx.TransportError):
                        await http.post(f"{client.link}/messages", json=message)

    async def wrong_clock(self):
        for client in self._playing():
            client.clock_ms = self.rng.choice([0, -1e12, 4e12, 9e15])

    def _playing(self):
        return list(self.uplinks.values())[-BOTS_AT_ONCE:]

    def findings(self):
        """Counts of what was done, and of everything that went wrong."""
        lab, found = self.lab, Counter()
        with suppress(AssertionError):
            eventually(lambda: not lab.rows(Job), 120)
        for session, client in self.uplinks.items():
            done = Counter(
                (
                    trial["phase"],
                    trial["trial"],
                    trial.get("block"),
                    trial.get("action"),
                    trial["rt_ms"],
                )
                for trial in client.made
                if "trial" in trial
            )
            stored = Counter(
                (row.phase, row.trial, row.block, row.action, row.rt_ms)
                for row in lab.rows(Trial, session_id=session.id)
            ) + Counter(
                (row.phase, row.trial, None, None, row.rt_ms)
                for row in lab.rows(GoNoGoTrial, session_id=session.id)
            )
            fits = lab.rows(Entry, session_id=session.id, kind="fitted")
            found.update(
                sessions=1,
                trials=done.total(),
                lost=(done - stored).total(),
                doubled=(stored - done).total(),
                set_aside=len(lab.rows(SetAside, session_id=session.id)),
                unfinished=int(lab.session(session).status != "complete"),
                not_fitted_once=int(len(fits) != 1),
            )
        for session, pressed in self.pressed.items():
            trials = sorted(lab.rows(Trial, session_id=session.id), key=lambda row: row.seq)
            found.update(
                browser_sessions=1,
                browser_presses=len(pressed),
                browser_sessions_that_differ=int([row.action for row in trials] != pressed),
                not_fitted_once=len(lab.rows(Entry, session_id=session.id, kind="fitted")) != 1,
            )
        found.update(f"{job.kind} left {job.state}" for job in lab.rows(Job))
        return dict(found)


def mount_small_disk(stack, folder):
    """A real file system that can be filled. It takes root, on Linux."""
    command = ["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder]
    if (
        not hasattr(os, "posix_fallocate")
        or subprocess.run(command, capture_output=True).returncode
    ):
        return False
    stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    return True


def soak(on_postgres, n_faults, seed, n_browsers=0):
    """Returns the faults by kind, and the findings."""
    with ExitStack() as stack:
        run = Soak(stack, on_postgres, seed)
        try:
            asyncio.run(run.run(n_faults, n_browsers))
            return dict(run.faults), run.findings()
        finally:
            for lab in run.labs:
                print(*(line for line in lab.log.splitlines() if " ERROR " in line), sep="\n")
