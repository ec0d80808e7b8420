"""An import that is killed says so, and keeps nobody."""

import os
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rlwm_lab.services.studies import arrivals
from rlwm_lab.tables.studies import Identity, Person, Study
from tests.support.offline import rlwm
from tests.support.staff import staff_client
from tests.support.waiting import eventually


def descendants(pid):
    """Those that have no child of their own."""
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return [last for child in children for last in descendants(child) or [child]]


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds the process in /proc")
@pytest.mark.parametrize("then", ["erasure", "time"])
def test_its_people_are_in_no_later_backup(new_lab, tmp_path, then):
    lab = new_lab(worker=False).start()
    study, pi = lab.new_study(), staff_client(lab)
    [session] = lab.invite(study)
    listed = {"file": ("list.csv", "name\n" + "".join(f"Listed {n}\n" for n in range(5000)))}
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(pi.post, f"/studies/{study.id}/people/import", files=listed)
        eventually(lambda: lab.rows(Identity, name="Listed 0"))
        for pid in descendants(lab.process.pid):
            os.kill(pid, signal.SIGKILL)
    assert "Its process died" in answer.result().json()["message"]
    assert len(lab.rows(Person, study_id=study.id)) == 1

    if then == "erasure":
        pi.post(f"/sessions/{session.id}/erase", data={"code": "P001"}).raise_for_status()
    else:
        sizes = {}
        for _ in range(2):
            arrivals.discard_abandoned(lab.database, sizes)
    rlwm(lab, "backup", tmp_path / "lab.zip")
    with zipfile.ZipFile(tmp_path / "lab.zip") as backup:
        assert b"Listed" not in backup.read("identities.jsonl")
    assert len(lab.rows(Study)) == 1
