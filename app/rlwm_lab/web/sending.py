"""Exports as responses, for the page and the API alike. Each is audited and streams.

They are written in a process of their own, so that no trial waits and the web process stays small.
"""

import re
import unicodedata
from collections.abc import Generator
from contextlib import closing
from itertools import chain

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.downloads.names import ExportFormat, is_recorded
from rlwm_lab.services.downloads.waiting import current_run
from rlwm_lab.services.results import runs
from rlwm_lab.services.results.runs import Runs, Standing
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.studies import Study
from rlwm_lab.web.dependencies import Lab

CONTENTS = "rlwm_lab.services.downloads.contents"


class _Download(StreamingResponse):
    """Ends its process when the reader hangs up, and not only when it is collected."""

    source: Generator[bytes, None, None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self.source):
            await super().__call__(scope, receive, send)


class Sender:
    """It sends the current run, or else the one with `run_id`, which only a page offers."""

    def __init__(
        self, lab: Lab, study: Study, staff: Staff, through: str = "", run_id: int | None = None
    ) -> None:
        self._database = lab.database
        self._processes = lab.processes
        self._study = study
        self._staff = staff
        self._through = through
        self._run_id = run_id
        self._standing: Standing | None = None

    def table(self, name: str) -> Response:
        run_id = None if is_recorded(name) else self._choose_run(complete=name != "parameters")
        return self._stream(f"{CONTENTS}:table_file", name, run_id)

    def everything(self, format: ExportFormat) -> Response:
        run_id = self._choose_run(complete=True)
        if self._standing and self._standing.changes.decided:
            raise NotFound("The data no longer agree with that run. Download its tables instead.")
        return self._stream(f"{CONTENTS}:export_file", format, run_id)

    def report(self) -> Response:
        run_id = self._choose_run(complete=True)
        with self._database.read() as db:
            html = runs.report(db, run_id)
        return Response(html, 200, self._audited("report.html"), "text/html")

    def confidential(self) -> Response:
        return self._stream(f"{CONTENTS}:confidential_file")

    def public(self) -> Response:
        return self._stream(f"{CONTENTS}:public_file")

    def _choose_run(self, *, complete: bool) -> int | None:
        if self._run_id:
            with self._database.read() as db:
                self._standing = Runs.of(db, self._study).numbered(self._run_id)
        else:
            self._standing = current_run(self._database, self._study.id, complete=complete)
        return self._standing.run.id if self._standing else None

    def _stream(self, function: str, *arguments: object) -> Response:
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
        headers = {}
        if standing := self._standing:
            run = standing.run
            headers["RLWM-Run"] = f"{run.id}; as-of={run.as_of:%Y-%m-%dT%H:%M:%SZ}"
            if self._run_id and not run.is_complete:
                name = f"without-population-fit-{name}"
            if standing.is_earlier:
                name = f"earlier-run-{run.id}-{name}"
        with self._database.write() as db:
            audit.record(db, self._staff, "export", name + self._through, study=self._study)
        unaccented = unicodedata.normalize("NFKD", self._study.name).encode("ascii", "ignore")
        stem = "-".join(re.findall("[a-z0-9]+", unaccented.decode().lower())) or "study"
        return headers | {"Content-Disposition": f'attachment; filename="{stem}-{name}"'}
