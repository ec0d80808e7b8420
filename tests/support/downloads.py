"""A study's downloads, as its PI gets them."""

import io
import zipfile

import pandas as pd

from tests.support.staff import staff_client
from tests.support.waiting import eventually


class Downloads:
    def __init__(self, lab, study):
        self.pi, self.path = staff_client(lab, "pi", study), f"/studies/{study.id}"

    def get(self, name):
        def whole():
            answer = self.pi.get(f"{self.path}/downloads/{name}")
            return answer.status_code not in (404, 409) and answer.raise_for_status()

        return eventually(whole, 200)

    def table(self, name):
        return pd.read_csv(io.BytesIO(self.get(f"{name}.csv").content))

    def files(self):
        """Every file of the export and of the confidential download, as text."""
        confidential = self.pi.post(f"{self.path}/downloads/confidential")
        archives = [
            zipfile.ZipFile(io.BytesIO(archive.content))
            for archive in (self.get("export/csv"), confidential)
        ]
        return {
            name: archive.read(name).decode() for archive in archives for name in archive.namelist()
        }

    def report_with(self, text):
        return eventually(lambda: text in (report := self.get("report.html").text) and report, 200)
