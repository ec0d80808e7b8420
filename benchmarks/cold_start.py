"""The main job on a server that has never run: three bots, their fits, results and the export.

    python dev.py benchmark cold_start

The models are compiled into an empty cache. `other_platforms.py` runs this under Wine.
"""

import io
import platform
import tempfile
import time
import zipfile
from contextlib import closing
from pathlib import Path

from rlwm_lab.services.results import progress
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit
from tests.support.lab import Lab
from tests.support.staff import staff_client

PATIENCE_S = 900


def main() -> None:
    began = time.monotonic()

    def say(text: str) -> None:
        print(f"{time.monotonic() - began:4.0f} s  {text}", flush=True)

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        closing(Lab(Path(folder) / "data")) as lab,
    ):
        lab.env["NUMBA_CACHE_DIR"] = str(Path(folder) / "cache")
        study, told = lab.start().new_study(), ""
        say(f"The server answers, on {platform.system()} {platform.release()}")
        lab.play(lab.invite(study, 3))
        while (jobs := lab.rows(Job)) and time.monotonic() - began < PATIENCE_S:
            assert all(job.state != "failed" for job in jobs), lab.log
            with lab.database.read() as db:
                words = progress.in_words(db, study.id)
            if words[:20] != told[:20]:
                say(told := words)
            time.sleep(1)
        assert not jobs, lab.log
        say(f"{len(lab.rows(SessionFit))} sessions are fitted, and the results are complete")
        export = staff_client(lab).get(f"/studies/{study.id}/downloads/export/csv", timeout=300)
        say(f"The export has {len(zipfile.ZipFile(io.BytesIO(export.content)).namelist())} files")


if __name__ == "__main__":
    main()
