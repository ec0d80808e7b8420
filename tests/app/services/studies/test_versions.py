"""A session is described as it was, whatever has been changed since."""

from playwright.sync_api import expect

from rlwm_lab.tables.labbook import Entry
from tests.support.downloads import Downloads
from tests.support.participant import QUICK
from tests.support.staff import log_in
from tests.support.wire import Wire


def test_each_design_is_kept_named_and_described_with_its_n(lab, new_page):
    study = lab.new_study(QUICK)
    downloads = Downloads(lab, study)
    lab.play(lab.invite(study, 2))
    later = QUICK.changed(set_sizes=(2, 4, 2))
    downloads.pi.post(f"{downloads.path}/settings/design", data={"toml": later.to_toml()})
    lab.play(lab.invite(study))

    report = downloads.report_with("Design version 2 (n = 1).")
    first, second = report.split("Design version 1 (n = 2).")[1].split("Design version 2")
    assert "2 blocks of set size 3 and 1 block of set size 6" in first
    assert "2 blocks of set size 2 and 1 block of set size 4" in second
    assert downloads.table("sessions")["design_version"].tolist() == [1, 1, 2]
    assert downloads.table("designs").query("setting == 'set_sizes'")["value"].tolist() == [
        "[3, 6, 3]",
        "[2, 4, 2]",
    ]
    [entry] = lab.rows(Entry, study_id=study.id, kind="settings_changed")
    assert entry.detail == "design version 2: set_sizes from [3, 6, 3] to [2, 4, 2]"
    log_in(page := new_page(), lab)
    page.goto(f"{lab.url}{downloads.path}/settings/design")
    expect(page.locator(".version", has_text="Version 1")).to_contain_text("2 sessions")


def test_rewording_a_question_does_not_relabel_earlier_answers(sqlite_lab):
    study = sqlite_lab.new_study()
    downloads = Downloads(sqlite_lab, study)
    for wording, age in (("", "30"), ("Age in months", "360")):
        downloads.pi.post(f"{downloads.path}/settings/texts", data={"text:question_age": wording})
        wire = Wire(sqlite_lab.link(*sqlite_lab.invite(study)))
        wire.send(
            [
                wire.record("consent", version=1, agreed=True),
                wire.record("answers", answers={"age": age}),
            ]
        )
    labels = "Age in years (questions_version 1); Age in months (questions_version 2)"
    assert labels in downloads.files()["codebook.csv"]
    answers = downloads.table("sessions").merge(
        downloads.table("questions").query("question == 'age'")
    )
    assert answers[["wording", "age"]].to_numpy().tolist() == [
        ["Age in years", 30],
        ["Age in months", 360],
    ]


def test_an_agreement_is_credited_to_the_text_that_was_read(sqlite_lab):
    lab, study = sqlite_lab, sqlite_lab.new_study(language="pt_BR")
    pi, texts = (downloads := Downloads(lab, study)).pi, f"{downloads.path}/settings/texts"
    pi.post(texts, data={"text:consent": "Primeiro", "language": "pt_BR"})
    early, late = (Wire(lab.link(session)) for session in lab.invite(study, 2))
    assert not early.send([early.record("consent", version=2, agreed=True)])["refused"]
    assert "0 agreed to it" in pi.get(f"{texts}?language=en").text
    assert "1 agreed to it" in pi.get(f"{texts}?language=pt_BR").text
    pi.post(texts, data={"text:consent": "Segundo", "language": "pt_BR"})
    assert late.send([late.record("consent", version=2, agreed=True)])["refused"]
