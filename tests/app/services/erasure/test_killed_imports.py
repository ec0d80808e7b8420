"""An import that is killed says so, and hides nobody."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import rlwm
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Person, Study
from tests.support import files
from tests.support.participant import TINY
from tests.support.staff import staff_client
from tests.support.waiting import eventually


def descendants(pid):
    """Those that have no child of their own."""
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return [last for child in children for last in descendants(child) or [child]]


pytestmark = pytest.mark.skipif(
    not Path("/proc/self/task").exists(), reason="finds the process in /proc"
)


def killed(lab, study, path, content):
    with ThreadPoolExecutor(1) as thread:
        answer = thread.submit(files.store, staff_client(lab), study, path, content)
        eventually(lambda: lab.rows(Person, study_id=study.id))
        for pid in descendants(lab.process.pid):
            os.kill(pid, signal.SIGKILL)
    assert "Its process died" in answer.result().json()["message"]


def test_a_list_keeps_its_people_in_sight_and_a_second_import_adds_the_rest(new_lab):
    lab = new_lab(worker=False).start()
    study, listed = lab.new_study(), "name\n" + "".join(f"Listed {n}\n" for n in range(1000))
    killed(lab, study, "people/import", listed)
    assert 0 < len(lab.rows(Person, study_id=study.id)) == len(lab.rows(Identity)) < 1000
    files.store(staff_client(lab), study, "people/import", listed).raise_for_status()
    assert len({identity.name for identity in lab.rows(Identity)}) == len(lab.rows(Person)) == 1000


def test_an_upload_is_taken_back(new_lab):
    lab = new_lab(worker=False).start()
    study, trials = lab.new_study(), rlwm.simulate("classic", design=TINY, n_participants=400)
    killed(lab, study, "results/upload", trials.to_csv(index=False))
    assert not lab.rows(Session, study_id=study.id)
    eventually(lambda: not lab.rows(Identity) and len(lab.rows(Study)) == 1)
