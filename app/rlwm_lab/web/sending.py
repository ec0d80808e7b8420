"""Exports as responses, for the page and the API alike. Each is audited and streams.

They are written in a process of their own, so that no trial waits and the web process stays small.
"""

import re
import time
import unicodedata
from collections.abc import Generator
from contextlib import closing
from itertools import chain

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from rlwm_lab.errors import NotReady
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.downloads.names import LIVE_TABLES, RECORDED, ExportFormat
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.results import stored
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.studies import Study
from rlwm_lab.web.dependencies import Lab

PATIENCE_S = 25
CONTENTS = "rlwm_lab.services.downloads.contents"


class _Download(StreamingResponse):
    """Ends its process when the reader hangs up, and not only when it is collected."""

    source: Generator[bytes, None, None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self.source):
            await super().__call__(scope, receive, send)


class Sender:
    def __init__(self, lab: Lab, study: Study, staff: Staff, through: str = "") -> None:
        self._database = lab.database
        self._processes = lab.processes
        self._study = study
        self._staff = staff
        self._through = through

    def table(self, name: str) -> Response:
        if name not in RECORDED:
            self._wait(for_results=name not in LIVE_TABLES)
        return self._stream(f"{CONTENTS}:table_file", name)

    def everything(self, format: ExportFormat) -> Response:
        self._wait()
        return self._stream(f"{CONTENTS}:export_file", format)

    def report(self) -> Response:
        self._wait()
        with self._database.read() as db:
            html = stored.report(db, self._study.id)
        return Response(html, 200, self._audited("report.html"), "text/html")

    def confidential(self) -> Response:
        return self._stream(f"{CONTENTS}:confidential_file")

    def _wait(self, *, for_results: bool = True) -> None:
        """For the fits that are pending now, so that a busy study's downloads get their turn."""
        began, awaited, study_id = time.monotonic(), None, self._study.id
        while True:
            if for_results:
                self._ask_for_population_fit()
            with self._database.read() as db:
                pending = updates.pending_fits(db, study_id)
                awaited = pending if awaited is None else awaited & pending
                is_early = for_results and (
                    updates.awaits_results(db, study_id)
                    or updates.lacks_population_fit(db, study_id)
                )
                if not awaited and (not is_early or updates.is_never_done(db, study_id)):
                    return
                if time.monotonic() - began > PATIENCE_S / (1 if queue.count_workers(db) else 5):
                    raise NotReady(str(stored.progress(db, study_id)["wait"]))
            time.sleep(0.2)

    def _ask_for_population_fit(self) -> None:
        with self._database.read() as db:
            is_lacking = updates.lacks_population_fit(db, self._study.id)
        if is_lacking:
            with self._database.write() as db:
                updates.fit_population_next(db, self._study.id)

    def _stream(self, function: str, *arguments: str) -> Response:
        """The function gives the file's name and type, and then its content."""
        source = self._processes.stream(function, self._study, *arguments)
        try:
            (name, media_type), first = next(source), next(source)
            response = _Download(chain([first], source), 200, self._audited(name), media_type)
        except BaseException:
            source.close()
            raise
        response.source = source
        return response

    def _audited(self, name: str) -> dict[str, str]:
        with self._database.write() as db:
            audit.record(db, self._staff, "export", name + self._through, study=self._study)
        unaccented = unicodedata.normalize("NFKD", self._study.name).encode("ascii", "ignore")
        stem = "-".join(re.findall("[a-z0-9]+", unaccented.decode().lower())) or "study"
        return {"Content-Disposition": f'attachment; filename="{stem}-{name}"'}
