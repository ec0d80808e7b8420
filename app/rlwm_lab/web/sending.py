"""Exports as responses, for the page and the API alike. Each is audited and streams.

pandas is imported only here, on first use: a web process that exports nothing stays small.
"""

import re
import time
import unicodedata
from collections.abc import Iterable

from fastapi import Response
from fastapi.responses import StreamingResponse

from rlwm_lab.errors import NotFound, NotReady
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.downloads.names import LIVE_TABLES, RECORDED, ExportFormat
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.results import stored
from rlwm_lab.store.database import Database
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.studies import Study

PATIENCE_S = 5


class Sender:
    def __init__(self, database: Database, study: Study, staff: Staff, through: str = "") -> None:
        self._database = database
        self._study = study
        self._staff = staff
        self._through = through

    def table(self, name: str) -> Response:
        from rlwm.writing import csv_bytes
        from rlwm_lab.services.downloads import contents

        if name not in RECORDED:
            self._wait(for_results=name not in LIVE_TABLES)
        table = contents.table(self._database, self._study, name)
        if table is None:
            raise NotFound("This study has no such table.")
        if name == "parameters":  # read by now, so that a refit since the wait would show
            with self._database.read() as db:
                if updates.is_refitting(db, self._study.id):
                    raise NotReady
        return self._send(f"{name}.csv", "text/csv", csv_bytes(table))

    def everything(self, format: ExportFormat) -> Response:
        from rlwm.exports import FORMATS, download
        from rlwm_lab.services.downloads.contents import dataset

        self._wait()
        kind, content = FORMATS[format], download(dataset(self._database, self._study), format)
        return self._send(f"{format}{kind.suffix}", kind.media_type, content)

    def report(self) -> Response:
        self._wait()
        with self._database.read() as db:
            html = stored.report(db, self._study.id)
        return self._send("report.html", "text/html", [html.encode()])

    def confidential(self) -> Response:
        from rlwm_lab.services.downloads.confidential import confidential_zip

        content = confidential_zip(self._database, self._study.id)
        return self._send("confidential.zip", "application/zip", content)

    def _wait(self, *, for_results: bool = True) -> None:
        """For the fits that are pending now, so that a busy study's downloads get their turn."""
        give_up, awaited = time.monotonic() + PATIENCE_S, None
        while True:
            with self._database.read() as db:
                pending = updates.pending_fits(db, self._study.id)
                awaited = pending if awaited is None else awaited & pending
                if not (awaited or (for_results and updates.awaits_results(db, self._study.id))):
                    return
                if time.monotonic() > give_up:
                    raise NotReady(str(stored.progress(db, self._study.id)["wait"]))
            time.sleep(0.2)

    def _send(self, name: str, media_type: str, content: Iterable[bytes]) -> Response:
        with self._database.write() as db:
            audit.record(db, self._staff, "export", name + self._through, study=self._study)
        unaccented = unicodedata.normalize("NFKD", self._study.name).encode("ascii", "ignore")
        stem = "-".join(re.findall("[a-z0-9]+", unaccented.decode().lower())) or "study"
        disposition = f'attachment; filename="{stem}-{name}"'
        return StreamingResponse(content, 200, {"Content-Disposition": disposition}, media_type)
