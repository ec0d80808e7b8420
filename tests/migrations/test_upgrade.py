"""What the first release really wrote keeps opening. That release is run from the git history."""

import io
import os
import subprocess
import sys
import tarfile
import tomllib

import pytest
import tomli_w

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.sessions import Session, Trial
from rlwm_lab.tables.studies import Study
from tests.support.data import DATA, ROOT
from tests.support.downloads import Downloads
from tests.support.participant import TINY, Participant
from tests.support.staff import stranger
from tests.support.waiting import eventually
from tests.support.wire import Wire

# That release guessed text encodings with a library that is no longer installed.
ONLY_UTF_8 = """
class UnicodeDammit:
    def __init__(self, content, **_):
        self.unicode_markup = content.decode()
"""
RELEASE = "d4afee6"
PACKAGES = ("analysis", "app", "frontend", "migrations")


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The environment in which `rlwm` is that release."""
    archive = subprocess.run(["git", "archive", RELEASE, *PACKAGES], cwd=ROOT, capture_output=True)
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip("this copy has no git history")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    (folder / "app" / "bs4").mkdir()
    (folder / "app" / "bs4" / "dammit.py").write_text(ONLY_UTF_8)
    return {"PYTHONPATH": os.pathsep.join(str(folder / one) for one in PACKAGES)}


def as_released(design, environment):
    """Its TOML, with only the fields that the release had."""
    asking = [sys.executable, "-c", "import rlwm; print(*rlwm.Design.model_fields)"]
    known = subprocess.check_output(asking, env=environment, text=True).split()
    fields = tomllib.loads(design.to_toml())
    return tomli_w.dumps({name: fields[name] for name in known if name in fields})


@pytest.mark.parametrize("through", ["folder", "backup"])
def test_a_session_in_mid_block_finishes_after_the_upgrade(
    released, new_lab, database_url, through, new_page, tmp_path
):
    old = new_lab(database_url, worker=False)
    old.env |= released
    (design := tmp_path / "design.toml").write_text(as_released(TINY, old.env))
    old.rlwm("study", "create", "Pilot", "--unsupervised", "--design", design)
    pi = stranger(old.start())
    welcome = old.rlwm("user", "add", "pi", "--kind", "admin").stdout.strip()
    pi.post(welcome, data={"password": "correct horse battery"}).raise_for_status()
    finished, playing, asking, declining, later = old.rlwm(
        "invite", "Pilot", "--count", 5
    ).stdout.split()
    old.rlwm("bots", finished, "--speed", 2000)
    asks, declines = Wire(asking), Wire(declining)
    asks.send([*asks.welcome(), *asks.trials(), asks.record("withdrawal", erase=True)])
    declines.send([declines.record("consent", version=1, agreed=False)])
    person = Participant(new_page(), playing)
    person.play(trials=1)
    longer = as_released(TINY.changed(presentations=3), old.env)
    pi.post("/studies/1/settings/design", data={"toml": longer}).raise_for_status()
    pi.post("/studies/1/settings/texts", data={"text:question_age": "Age in months"})
    Wire(later)
    files = {"files": ("groups.csv", (DATA / "field" / "group_in_two_cases.csv").read_bytes())}
    pi.post("/studies/1/results/upload", data={"store": "true"}, files=files).raise_for_status()
    old.kill()
    person.play(trials=2)

    if through == "backup":
        old.rlwm("backup", tmp_path / "old.zip")
    data = None if through == "backup" else old.settings.data
    new = new_lab(database_url, data, port=old.port)
    if through == "backup":
        new.rlwm("restore", tmp_path / "old.zip", "--yes")
    new.start()
    pressed = person.play()

    [session] = new.rows(Session, participant="P002")
    trials = sorted(new.rows(Trial, session_id=session.id), key=lambda one: one.seq)
    assert (session.status, [one.action for one in trials]) == ("complete", pressed)
    eventually(lambda: len(new.rows(SessionFit)) == 8 and not new.rows(Job), 200)
    downloads = Downloads(new, new.rows(Study)[0])
    sessions = downloads.table("sessions")
    assert sessions["participant"].tolist()[:3] == ["P001", "P002", "P005"]
    assert (
        sessions["design_version"].tolist()[:3]
        == sessions["questions_version"].tolist()[:3]
        == [1, 1, 2]
    )
    assert sessions["group"].value_counts().tolist() == [3, 3]
    assert "P006 to P011" in downloads.pi.get("/studies/1/results/upload").text
    assert "Design version 1 (n = 2)" in downloads.get("report.html").text
