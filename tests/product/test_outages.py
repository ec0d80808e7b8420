"""What an administrator sees when the disk is full or the database is away."""

import os
import time
from contextlib import ExitStack, closing, suppress

import httpx
import pytest

from rlwm_lab.services.backups.archive import is_backup
from tests.support.lab import Lab
from tests.support.postgres import Postgres
from tests.support.soak import mount_small_disk
from tests.support.waiting import eventually


def test_a_full_disk_fails_the_health_check_but_not_a_backup_to_another(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    with ExitStack() as stack:
        if not mount_small_disk(stack, disk):
            pytest.skip("Mounting a disk takes root, on Linux")
        lab = stack.enter_context(closing(Lab(disk / "data", worker=False))).start()
        lab.new_study()
        with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(1_000_000))
        assert httpx.get(f"{lab.url}/healthz").status_code == 503
        assert "The backup is whole" in lab.rlwm("backup", tmp_path / "rescue.zip").stderr
        assert is_backup(tmp_path / "rescue.zip")
        os.truncate(disk / "filler", 0)
        assert httpx.get(f"{lab.url}/healthz").status_code == 200


@pytest.mark.usefixtures("postgres")
def test_an_outage_is_a_line_or_two_in_the_log(new_lab):
    with ExitStack() as stack:
        stack.callback((own := Postgres()).remove)
        lab = new_lab(own.new_database()).start()
        eventually(lambda: "worker is ready" in lab.log, 120)
        before = lab.log
        own.stop()
        assert httpx.get(f"{lab.url}/healthz").status_code == 503
        time.sleep(4)
        own.start()
        eventually(lambda: httpx.get(f"{lab.url}/healthz").is_success)
        said = lab.log.removeprefix(before)
        lab.close()
    assert "The database is not answering" in said
    assert len(said.splitlines()) <= 4, said
