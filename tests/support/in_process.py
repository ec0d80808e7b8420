"""The real application and its real jobs in this process, with the test deciding when each runs."""

import asyncio
import pkgutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import httpx

from rlwm_lab.server.app import create_app
from rlwm_lab.server.tasks import TASKS
from rlwm_lab.services.jobs import queue, worker
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.tables.jobs import Job
from tests.support.offline import migrated
from tests.support.staff import cookie_header, new_staff


class InProcess:
    """It also stands in for the web process's pool of processes."""

    def __init__(self, lab):
        self.lab, self.here = migrated(lab), Installation(lab.settings, lab.database)
        queue.create_tables(lab.database)
        self.app = create_app(lab.settings, lab.database)
        self.app.state.lab.processes = self
        self.staff = new_staff(lab)

    def client(self):
        headers = {"Accept": "application/json"} | cookie_header(self.lab, self.staff)
        transport = httpx.MockTransport(self._answer)
        return httpx.Client(base_url=self.lab.url, headers=headers, transport=transport)

    def _answer(self, request):
        async def ask():
            answer = await httpx.ASGITransport(self.app).handle_async_request(request)
            content = b"".join([piece async for piece in answer.aiter_raw()])
            return httpx.Response(answer.status_code, headers=answer.headers, content=content)

        # Playwright keeps an event loop running on the main thread.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, ask()).result()

    def stream(self, function, *arguments, files=None, **_options):
        if files is not None:
            arguments = ([(name, file.read()) for name, file in files], *arguments)
        result = pkgutil.resolve_name(function)(self.here, *arguments)
        yield from result if isinstance(result, Iterator) else [result]

    def call(self, function, *arguments, **options):
        return next(self.stream(function, *arguments, **options))

    def work(self, failing=()):
        """Do every job, fits first. Those of the `failing` kinds fail. Gives the kinds done."""
        done = []
        while jobs := self.lab.rows(Job, state="waiting"):
            job = min(jobs, key=lambda job: (job.kind != queue.FIT_SESSION, job.id))
            with self.lab.database.write() as db:
                stored = db.get(Job, job.id)
                stored.state = "failed" if job.kind in failing else "running"
                stored.error = "MemoryError: no room." if job.kind in failing else None
            if job.kind not in failing:
                worker.perform(self.here, TASKS[job.kind], job, gives_way=False)
                done.append(job.kind)
        return done
