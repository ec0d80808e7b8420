"""A real installation: `rlwm serve` as a process, and a way into its database."""

import asyncio
import os
import secrets
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
from sqlalchemy import select

from rlwm.design import PRESETS
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.services.bots.behaviours import BEHAVIOURS
from rlwm_lab.services.bots.player import Bot
from rlwm_lab.services.studies import invitations
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study
from tests.support.data import ROOT
from tests.support.waiting import eventually, free_port

RLWM = [sys.executable, "-m", "rlwm_lab"]


class Lab:
    def __init__(self, data, database_url=None, *, worker=True, public_url=None, port=None, **more):
        """`more` are further settings, such as `smtp_url`."""
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = Settings(
            data=data, database_url=database_url, public_url=public_url, **more
        )
        self.database = Database(self.settings)
        self.env = os.environ | {
            "RLWM_DATA": str(data),
            "RLWM_DATABASE_URL": database_url or "",
            "RLWM_PUBLIC_URL": public_url or "",
            "PYTHONUNBUFFERED": "1",
            **{f"RLWM_{name.upper()}": str(value) for name, value in more.items()},
        }
        self.log_path = data.parent / f"{data.name}-{self.port}.log"
        self.worker = worker
        self.process = None
        self.workers = []

    def start(self):
        command = [*RLWM, "serve", "--port", str(self.port)]
        command += [] if self.worker else ["--no-worker"]
        self.process = self._spawn(command)
        eventually(self._is_ready, 120)
        return self

    def start_worker(self):
        self.workers.append(self._spawn([*RLWM, "worker"]))
        return self.workers[-1]

    def _spawn(self, command):
        with self.log_path.open("ab") as log:
            return subprocess.Popen(command, env=self.env, stdout=log, stderr=log)

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return httpx.get(f"{self.url}/healthz", verify=False).is_success
        except httpx.TransportError:
            return False

    def kill(self):
        """As `kill -9`. The server's worker follows by itself."""
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self):
        self.kill()
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self.database.close()

    @property
    def log(self):
        return self.log_path.read_text(encoding="utf-8")

    def rlwm(self, *arguments, check=True, **options):
        """Run a command on this installation."""
        command = [*RLWM, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def new_study(
        self, design=PRESETS["short"], *, supervised=False, reviews_erasures=False, **procedure
    ):
        steps = procedure.pop("steps", Procedure().steps)
        if not supervised:
            steps = [step.model_copy(update={"needs_release": False}) for step in steps]
        study = Study(
            name=f"Study {secrets.token_hex(3)}",
            design=design,
            reviews_erasures=reviews_erasures,
            procedure=Procedure(steps=steps, **procedure),
        )
        with self.database.write() as db:
            db.add(study)
        return study

    def invite(self, study, count=1):
        with self.database.write() as db:
            return invitations.invite(db, db.get(Study, study.id), count)

    def link(self, session):
        return invitations.link(self.settings, session)

    def session(self, session):
        """The session's row as it is now."""
        return self.rows(Session, id=session.id)[0]

    def rows(self, table, **where):
        with self.database.read() as db:
            rows = select(table).filter_by(**where).order_by(*table.__table__.primary_key)
            return db.scalars(rows).all()

    def play(self, sessions, behaviour="learner", speed=2000):
        """Let bots play these sessions to their end: all by one name, or each by its own."""
        is_shared = isinstance(behaviour, str)
        own = [BEHAVIOURS[behaviour]] * len(sessions) if is_shared else behaviour

        async def play_all():
            bots = [
                Bot(self.link(session), its, speed)
                for session, its in zip(sessions, own, strict=True)
            ]
            await asyncio.gather(*(bot.play() for bot in bots))

        # Playwright keeps an event loop running on the main thread.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, asyncio.wait_for(play_all(), 200)).result()


def lend_compiled_code(folder):
    """To another copy of the library. numba uses it only where the source's checksum fits."""
    for compiled in (ROOT / "analysis").rglob("*.nb[ic]"):
        copy = folder / compiled.relative_to(ROOT / "analysis")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(compiled, copy)
