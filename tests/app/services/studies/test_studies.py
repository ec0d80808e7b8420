import secrets
from datetime import timedelta

import pytest
from sqlalchemy import update

from rlwm.design import PRESETS, Design
from rlwm_lab.services.studies import rules
from rlwm_lab.store.schema import now
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session, Trial
from rlwm_lab.tables.studies import ConsentText, Study
from tests.support.staff import staff_client
from tests.support.wire import Wire

STEPS = {"step_kind": ["learning"], "step_start": ["itself"], "step_url": [""]}


def create(lab, **fields):
    """A PI and the study that they have just made in the browser."""
    pi, name = staff_client(lab, "pi"), f"Study {secrets.token_hex(3)}"
    pi.post("/studies", data={"name": name, "preset": "short"} | fields).raise_for_status()
    [study] = lab.rows(Study, name=name)
    return pi, study, f"/studies/{study.id}"


def script_of_a_new_session(lab, study):
    return Wire(lab.link(lab.invite(study)[0])).begun.script


def question(**fields):
    row = {"name": "hand", "label": "Which hand?", "kind": "choice", "choices": "left\r\nright"}
    return {f"question_{key}": value for key, value in (row | {"required": "no"} | fields).items()}


@pytest.mark.slow
def test_the_commands_make_a_study_and_links_that_work(sqlite_lab, tmp_path):
    file = tmp_path / "design.toml"
    file.write_text('preset = "short"\nkeys = ["f", "j"]', encoding="utf-8")
    sqlite_lab.rlwm("study", "create", "By command", "--design", file, "--unsupervised")
    links = sqlite_lab.rlwm("invite", "By command", "--count", 2, "--language", "es").stdout.split()
    scripts = [Wire(link).begun.script for link in links]
    assert [script.plan.design.keys for script in scripts] == [("f", "j")] * 2
    assert (scripts[0].procedure.is_supervised, scripts[0].procedure.language) == (False, "es")
    refused = sqlite_lab.rlwm("invite", "By comand", check=False)
    assert refused.returncode == 1
    assert 'no study named "By comand"' in refused.stderr


def test_whoever_creates_a_study_is_its_pi_and_others_do_not_see_it(lab):
    pi, study, root = create(lab, preset="collins2018", language="pt_BR")
    assert (study.design, study.procedure.language) == (PRESETS["collins2018"], "pt_BR")
    assert study.procedure.is_supervised
    assert study.name in pi.get("/").text
    assert pi.get(f"{root}/settings/design").is_success
    assert study.name not in staff_client(lab, "pi").get("/").text
    again = pi.post("/studies", data={"name": f" {study.name} ", "preset": "short"})
    assert "already" in again.json()["message"]


def test_editing_a_study_never_changes_a_session_that_has_begun(lab):
    pi, study, root = create(lab)
    begun, waiting = map(lab.link, lab.invite(study, 2))
    before = Wire(begun).begun.script
    pi.post(f"{root}/settings/design", data={"toml": "presentations = 7"}).raise_for_status()
    pi.post(f"{root}/settings/texts", data={"text:consent": "New words"}).raise_for_status()
    assert Wire(begun).begun.script == before
    after = Wire(waiting).begun.script
    assert (after.plan.design.presentations, after.procedure.consent_version) == (7, 2)
    assert Design.from_toml(pi.get(f"{root}/settings/design.toml").text) == after.plan.design
    [design_change, _] = lab.rows(Entry, study_id=study.id, kind="settings_changed")
    assert "presentations" in design_change.detail


def test_a_design_that_the_pictures_cannot_fill_is_refused(sqlite_lab):
    pi, study, root = create(sqlite_lab)
    refused = pi.post(f"{root}/settings/design", data={"toml": "set_sizes = [3, 7, 3]"})
    assert "at least 7 pictures" in refused.json()["message"]
    assert sqlite_lab.rows(Study, id=study.id)[0].design == PRESETS["short"]


def test_a_preview_needs_no_release_stores_nothing_in_the_study_and_is_purged(lab):
    pi, study, root = create(lab)
    toml = 'preset = "short"\npresentations = 2'
    location = pi.post(f"{root}/preview", data={"toml": toml}).json()["location"]
    [session] = lab.rows(Session, token=location.removeprefix("/p/"))
    lab.play([session])
    assert len(lab.rows(Trial, session_id=session.id, phase="learning")) == 24
    assert not lab.rows(Session, study_id=study.id)
    assert "(preview" not in pi.get("/").text
    for age_h, remains in ((23, True), (25, False)):
        with lab.database.write() as db:
            family = update(Study).where(Study.id.in_([study.id, session.study_id]))
            db.execute(family.values(created_at=now() - timedelta(hours=age_h)))
            rules.purge_previews(db)
        assert bool(lab.rows(Session, id=session.id)) == remains
    assert lab.rows(Study, id=study.id)[0].design == PRESETS["short"]


def test_steps_and_questions_reach_the_session_without_those_the_design_leaves_empty(sqlite_lab):
    pi, study, root = create(sqlite_lab, preset="collins_frank2018")
    steps = {
        "step_kind": ["outside", "learning", "test"],
        "step_start": ["itself", "release", "release"],
        "step_url": ["https://example.org/s?id={participant}", "", ""],
    }
    form = steps | question() | {"language": "es"}
    pi.post(f"{root}/settings/steps", data=form).raise_for_status()
    pi.post(f"{root}/settings/texts", data={"text:question_hand": "¿Qué mano?"}).raise_for_status()
    procedure = script_of_a_new_session(sqlite_lab, study).procedure
    assert [
        (step.kind, step.needs_release, getattr(step, "url", None)) for step in procedure.steps
    ] == [
        ("welcome", False, None),
        ("outside", False, "https://example.org/s?id=P001"),
        ("learning", True, None),
        ("debrief", False, None),
    ]
    [asked] = procedure.questions
    assert (asked.label, asked.choices, asked.required) == ("¿Qué mano?", ("left", "right"), False)


def steps_of(*kinds, url=""):
    return {
        "step_kind": kinds,
        "step_start": ["itself"] * len(kinds),
        "step_url": [url] * len(kinds),
    }


@pytest.mark.parametrize(
    ("page", "form", "message"),
    [
        ("steps", steps_of("go_no_go"), "needs the step"),
        ("steps", steps_of("test", "learning"), "after learning"),
        ("steps", steps_of("learning", "learning"), "only once"),
        ("steps", steps_of("learning", "outside", url="javascript:alert(1)"), "whole address"),
        ("steps", STEPS | {"step_url": []}, "incomplete"),
        ("steps", STEPS | question(name="Which hand"), "cannot be a column name"),
        ("steps", STEPS | question(choices="left"), "2 to 50 choices"),
        ("steps", STEPS | question(label=""), "needs a question"),
        ("texts", {"text:preview_block": "Bloco {bloco}"}, "no placeholder {bloco}"),
        ("texts", {"text:invitation_message": "Hello"}, "needs {link}"),
    ],
)
def test_wrong_settings_are_refused_with_their_cause(sqlite_lab, page, form, message):
    pi, study, root = create(sqlite_lab)
    assert message in pi.post(f"{root}/settings/{page}", data=form).json()["message"]
    assert sqlite_lab.rows(Study, id=study.id)[0].procedure == study.procedure


def test_each_wording_of_the_consent_text_is_kept_as_a_version(lab):
    pi, study, root = create(lab, language="pt_BR")
    assert "still the sample" in pi.get(f"{root}/people").text
    for form in (
        {"text:consent": "Primeira\r\n\r\nversão"},
        {"text:consent": "Primeira\r\n\r\nversão", "text:feedback_correct": "Boa!"},
        {"text:consent": "Segunda"},
    ):
        pi.post(f"{root}/settings/texts", data=form).raise_for_status()
    kept = lab.rows(ConsentText, study_id=study.id, language="pt_BR")
    assert [(session.version, session.text) for session in kept[1:]] == [
        (2, "Primeira\n\nversão"),
        (3, "Segunda"),
    ]
    procedure = script_of_a_new_session(lab, study).procedure
    assert procedure.texts == {"pt_BR": {"consent": "Segunda", "feedback_correct": "Boa!"}}
    assert "still the sample" not in pi.get(f"{root}/people").text
    pi.post(f"{root}/invitations", data={"count": 1, "language": "es"})
    assert "in Spanish is still the sample" in pi.get(f"{root}/people").text

    pi.post(f"{root}/settings/texts", data={"text:feedback_correct": ""})
    assert script_of_a_new_session(lab, study).procedure.texts == {"pt_BR": {"consent": "Segunda"}}


def test_a_study_is_deleted_only_by_its_present_name(lab):
    pi, study, root = create(lab)
    pi.post(f"{root}/rename", data={"name": f"{study.name} b"}).raise_for_status()
    assert pi.post(f"{root}/delete", data={"name": study.name}).status_code == 422
    pi.post(f"{root}/delete", data={"name": f"{study.name} b"}).raise_for_status()
    assert not lab.rows(Study, id=study.id)
