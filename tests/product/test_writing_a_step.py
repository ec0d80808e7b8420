"""Follows docs/writing-a-step.md on a server that runs from the wheel."""

import io
import shutil
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.own_steps import OwnScores, OwnTrial
from tests.frontend.task.visit import ONE_BLOCK, Visit
from tests.support import manual, offline
from tests.support.data import ROOT
from tests.support.lab import Lab, lend_compiled_code
from tests.support.own_steps import EXAMPLE, change, choose, install
from tests.support.staff import log_in, staff_client
from tests.support.waiting import eventually

NOTE_DIGITS = """new MutationObserver(() => {
  const stage = document.querySelector(".stage");
  if (stage?.dataset.view === "digit" && stage.firstElementChild !== window.noted) {
    window.noted = stage.firstElementChild;
    window.digits = (window.digits ?? "") + stage.textContent;
  }
}).observe(document, { childList: true, subtree: true })"""


@pytest.fixture(scope="module")
def server(installed, tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("steps") / "data")
    lend_compiled_code(installed)
    lab.env["PYTHONPATH"] = str(installed)
    yield lab.start()
    lab.close()


@pytest.fixture
def folder(server, monkeypatch):
    monkeypatch.setenv("RLWM_STEPS_FOLDER", str(server.settings.steps))  # for the bots
    yield install(server)
    shutil.rmtree(server.settings.steps)


@pytest.fixture
def pi(server):
    return staff_client(server)


@pytest.fixture
def visit(server, folder, pi):
    visit = Visit(server, server.url, ONE_BLOCK)
    choose(pi, visit.study, longest=5, digit_ms=20).raise_for_status()
    return visit


def table(pi, study, name):
    answer = pi.get(f"/studies/{study.id}/downloads/{name}.csv").raise_for_status()
    return pd.read_csv(io.BytesIO(answer.content))


def recall(person, *, rightly):
    person.play("recall")
    digits = person.page.evaluate("[window.digits, (window.digits = '')][0]")
    person.page.keyboard.type(digits if rightly else "0")
    person.click("continue")


def test_the_guide_shows_the_example():
    code = dict(manual.code_blocks(ROOT / "docs" / "writing-a-step.md"))
    for language, name in {"toml": "step.toml", "js": "page.js", "python": "step.py"}.items():
        assert code[language].strip() in (EXAMPLE / name).read_text("utf-8")


def test_a_person_is_mirrored_and_scored_despite_a_reload_while_offline(visit, pi, new_page):
    page, lab = new_page(), visit.lab
    page.add_init_script(NOTE_DIGITS)
    person = visit.open(page).person
    recall(person, rightly=True)
    person.play("recall")
    board = new_page()
    log_in(board, lab)
    board.goto(f"{lab.url}/sessions/{visit.session.id}")
    expect(board.get_by_text("The digits, in order")).to_be_visible()
    visit.await_offline_copy()

    lab.kill()
    recall(person, rightly=True)
    person.play("recall")
    visit.reload()
    recall(person, rightly=True)
    recall(person, rightly=False)
    lab.start()
    recall(person, rightly=False)
    recall(person, rightly=False)
    visit.finishes_with_every_press_stored_once()

    records = table(pi, visit.study, "step_digit_span")
    assert list(records["trial"]) == [1, 2, 3, 4, 5, 6]
    assert list(records["length"]) == [3, 3, 4, 4, 5, 5]
    assert list(records["correct"]) == [True] * 3 + [False] * 3
    eventually(lambda: lab.rows(OwnScores, session_id=visit.session.id))
    [scores] = table(pi, visit.study, "sessions").to_dict("records")
    assert (scores["digit_span_longest"], scores["digit_span_total"]) == (4, 3)


def test_a_page_that_fails_calls_for_help_and_the_session_goes_on(visit, folder, new_page):
    change(folder / "page.js", "const length", "step.undefined_thing();\nconst length")
    visit.open(new_page()).person.play("step_failed")
    expect(visit.page.locator(".stage")).to_contain_text("Digit span")
    visit.person.click("continue")
    visit.finishes_with_every_press_stored_once()
    assert [entry.detail for entry in visit.entries("step_failed")] == ["digit_span"]
    assert visit.entries("help_asked")
    assert not visit.lab.rows(OwnScores, session_id=visit.session.id)


def test_scores_are_corrected_and_the_data_outlasts_the_folder(visit, folder, pi, new_lab):
    lab, study, root = visit.lab, visit.study, f"/studies/{visit.study.id}"
    sessions = [visit.session, *lab.invite(study)]
    lab.play(sessions)
    eventually(lambda: all(lab.rows(OwnScores, session_id=session.id) for session in sessions))
    records = table(pi, study, "step_digit_span")
    n_right = records.groupby("participant")["correct"].sum().tolist()
    assert table(pi, study, "sessions")["digit_span_total"].tolist() == n_right

    change(folder / "step.py", "len(right)", "10 * len(right)")
    choose(pi, study).raise_for_status()
    eventually(lambda: not lab.rows(Job, study_id=study.id))
    shutil.rmtree(folder)
    assert table(pi, study, "summary")["digit_span_total"].tolist() == [10 * n for n in n_right]
    for format in ("xlsx", "psych-ds", "bids", "csv"):
        export = pi.get(f"{root}/downloads/export/{format}").raise_for_status().content
    with zipfile.ZipFile(io.BytesIO(export)) as files:
        assert pd.read_csv(files.open("step_digit_span.csv")).equals(records)
        assert b"How many digits the list had." in files.read("codebook.csv")

    elsewhere, backup = new_lab(), lab.settings.data.parent / "backup.zip"
    offline.rlwm(lab, "backup", backup)
    offline.rlwm(elsewhere, "restore", backup, "--yes")
    theirs = {"session_id": visit.session.id}
    stored = [row.cells for row in lab.rows(OwnTrial, **theirs)]
    assert [row.cells for row in elsewhere.rows(OwnTrial, **theirs)] == stored != []

    pi.post(f"{root}/people/{visit.session.person_id}/erase").raise_for_status()
    assert set(table(pi, study, "step_digit_span")["participant"]) == {"P002"}
    eventually(lambda: not lab.rows(OwnTrial, **theirs) and not lab.rows(OwnScores, **theirs))


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("step.toml", "minutes = 4", "minutes = ", "line 3"),
        ("step.toml", 'pattern = "[0-9]{0,20}", ', "", "needs a pattern"),
        ("step.toml", "length = {", "trial = {", "a column trial already"),
        ("step.toml", "length = {", "size = {", "has been changed"),
        ("step.py", "def scores(", "def scores((", "step.py, line 1"),
        ("step.py", "def play", "def bot", "no function play"),
    ],
)
def test_a_broken_step_is_named_and_stops_only_its_study(visit, folder, pi, file, old, new, cause):
    other = Visit(visit.lab, visit.lab.url)
    change(folder / file, old, new)
    for page in ("", "/settings/steps"):
        text = pi.get(f"/studies/{visit.study.id}{page}").raise_for_status().text
        assert "The step digit_span" in text
        assert cause in text
    assert "not taking participants" in pi.get(visit.link).text
    assert 'class="stage"' in pi.get(other.link).text
    assert "digit_span" not in pi.get(f"/studies/{other.study.id}").text


def test_only_a_study_with_the_step_has_its_table_and_only_its_page_is_public(visit, pi):
    other = visit.lab.new_study()
    assert table(pi, visit.study, "step_digit_span").empty
    assert pi.get(f"/studies/{other.id}/downloads/step_digit_span.csv").status_code == 404
    served = {
        file.name: pi.get(f"/static/steps/digit_span/{file.name}") for file in EXAMPLE.iterdir()
    }
    assert [name for name, answer in served.items() if answer.is_success] == ["page.js"]
    assert "must be from 3 to 12" in choose(pi, other, longest=13).text
