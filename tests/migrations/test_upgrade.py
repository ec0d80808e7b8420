"""What each release really wrote keeps opening. The releases are run from the git history."""

import io
import os
import re
import subprocess
import sys
import tarfile
import time
import tomllib
from functools import partial
from types import SimpleNamespace

import pandas as pd
import pyotp
import pytest
import tomli_w

from rlwm import MODELS
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.safety import SafetyAnswer
from rlwm_lab.tables.sessions import Session, Trial
from rlwm_lab.tables.studies import Study
from tests.support.data import DATA, ROOT
from tests.support.downloads import Downloads
from tests.support.lab import lend_compiled_code
from tests.support.participant import TINY, Participant
from tests.support.questionnaire import item_records, post_questionnaire
from tests.support.staff import PASSWORD, stranger
from tests.support.waiting import eventually
from tests.support.wire import Wire

# The first release guessed text encodings with a library that is no longer installed.
ONLY_UTF_8 = """
class UnicodeDammit:
    def __init__(self, content, **_):
        self.unicode_markup = content.decode()
"""
SECOND_FACTOR = "/account/second-factor"
PACKAGES = ("analysis", "app", "frontend", "migrations")
# The changelog says how these columns differ from the second release's.
ESTIMATES = [name + end for name in MODELS["classic"].free for end in ("", "_low", "_high")]
COMPUTED_ANEW = ("status", "fit_version", "delay_effect", "note", *ESTIMATES)


def environment_of(commit, folder):
    """The environment in which `rlwm` is that release."""
    archive = subprocess.run(["git", "archive", commit, *PACKAGES], cwd=ROOT, capture_output=True)
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip("this copy has no git history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    lend_compiled_code(folder / "analysis")
    return {"PYTHONPATH": os.pathsep.join(str(folder / package) for package in PACKAGES)}


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Release 0.1.0."""
    folder = tmp_path_factory.mktemp("released")
    (folder / "app" / "bs4").mkdir(parents=True)
    (folder / "app" / "bs4" / "dammit.py").write_text(ONLY_UTF_8)
    return environment_of("d4afee6", folder)


@pytest.fixture(scope="session")
def second_release(tmp_path_factory):
    return environment_of("dba3dd6", tmp_path_factory.mktemp("released"))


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
    (wire := Wire(later)).send(wire.welcome()[:1])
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
    trials = sorted(new.rows(Trial, session_id=session.id), key=lambda trial: trial.seq)
    assert (session.status, [trial.action for trial in trials]) == ("complete", pressed)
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


def fill_as_second_release(old, design):
    """A study with one of everything. Gives the PI's app and recovery codes, and the downloads."""
    old.rlwm("study", "create", "Pilot", "--unsupervised", "--design", design)
    pi, study = stranger(old.start()), SimpleNamespace(id=1)
    welcome = old.rlwm("user", "add", "pi", "--kind", "admin").stdout.strip()
    pi.post(welcome, data={"password": PASSWORD}).raise_for_status()
    app = pyotp.TOTP(re.search(r'"secret" value="(\w+)"', pi.get(SECOND_FACTOR).text)[1])
    form = {"secret": app.secret, "code": app.now(), "current": PASSWORD}
    recovery_codes = pi.post(SECOND_FACTOR, data=form).json()["codes"]

    def post(path, **options):
        pi.post(
            path if path.startswith("/") else f"/studies/1/{path}", **options
        ).raise_for_status()

    post_questionnaire(pi, study).raise_for_status()
    steps = {"kind": ["questionnaire", "learning"], "start": ["itself"] * 2, "url": [""] * 2}
    steps |= {"questionnaire": ["mood"] * 2}
    post("settings/steps", data={f"step_{name}": values for name, values in steps.items()})
    post("settings/steps/arms", data={"arms": "verum, sham"})
    post("settings/fitting", data={"model": "classic"})
    post("settings/plan", data={"term": "arm", "primary_model": "classic"})
    post("settings/plan/freeze")
    links = old.rlwm("invite", "Pilot", "--count", 7).stdout.split()
    old.rlwm("bots", *links[:4], "--speed", 2000)
    scores = "participant,iq\n" + "".join(f"P00{n},{90 + 5 * n}\n" for n in range(1, 5))
    post("results/covariates/file", files={"file": ("iq.csv", scores)})
    # One value for the person and another for one of their visits, and a label among numbers.
    for person_id in (1, 2):
        post(f"people/{person_id}/visits")
    cells = {"1.0.dose": 5, "1.2.dose": 7, "2.0.dose": 3, "1.0.site": 1, "2.0.site": "4o"}
    post("results/covariates", data=cells | {"1.0.group": "Old", "2.0.group": "young"})
    for session_id, link in enumerate(links[4:], start=5):
        wire = Wire(link)
        wire.send(wire.welcome())
        if session_id == 7:
            post("/sessions/7/stop", data={"reason": "Unwell"})
        wire.send(item_records(wire, 0, 0, 2, 3))
    post("/sessions/6/acknowledge", data={"kind": "answer_alert"})
    return app, recovery_codes, tables_of(pi)


def tables_of(pi):
    def whole(name):
        answer = pi.get(f"/studies/1/downloads/{name}.csv")
        return answer.status_code not in (404, 409) and [pd.read_csv(io.StringIO(answer.text))]

    names = ("summary", "trials", "items", "sessions")
    return {name: eventually(partial(whole, name), 300)[0] for name in names}


def test_a_study_of_the_second_release_opens_whole_from_its_folder_and_its_backup(
    second_release, new_lab, database_url, request, tmp_path
):
    old = new_lab(database_url)
    old.env |= second_release
    design = tmp_path / "design.toml"
    design.write_text(as_released(TINY.changed(presentations=8), old.env))
    app, recovery_codes, before = fill_as_second_release(old, design)
    old.rlwm("backup", tmp_path / "old.zip")
    old.process.terminate()
    old.process.wait()
    assert app.secret in old.settings.ledger.read_text()

    empty = new_lab(database_url and request.getfixturevalue("postgres").new_database())
    empty.rlwm("restore", tmp_path / "old.zip")
    for new in (new_lab(database_url, old.settings.data), empty):
        pi = stranger(new.start())
        pi.post("/login", data={"username": "pi", "password": PASSWORD})
        assert pi.get("/").is_error
        pi.post("/login/code", data={"code": app.at(int(time.time()) + 30)}).raise_for_status()
        assert len(new.rows(Staff)[0].recovery_digests.split()) == len(recovery_codes)
        eventually(lambda ledger=new.settings.ledger: app.secret not in ledger.read_text())

        for name, table in tables_of(pi).items():
            same = [column for column in before[name] if column not in COMPUTED_ANEW]
            pd.testing.assert_frame_equal(table[same], before[name][same], obj=name)
        assert {"arm", "iq", "mood_total"} <= set(before["summary"].dropna(axis=1, how="all"))
        declared = pi.get("/studies/1/results/variables").text
        for words in ("a number; of the visit", "a category (1, 4o)", "a category (Old, young)"):
            assert words in declared
        assert "version 1, frozen on" in pi.get("/studies/1/settings/plan").text
        answers = {answer.session_id: answer.followed_up_by for answer in new.rows(SafetyAnswer)}
        assert answers == {5: "", 6: "pi", 7: ""}
        assert "Always (3)" in pi.get("/safety").text
        new.close()
