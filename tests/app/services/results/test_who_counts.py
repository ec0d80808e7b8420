"""Decisions reach every result and download, and a download is whole."""

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

from rlwm_lab.tables.sessions import Session
from tests.support.data import DATA
from tests.support.downloads import Downloads
from tests.support.participant import TINY
from tests.support.staff import log_in
from tests.support.waiting import eventually
from tests.support.wire import Wire

TRIALS = (DATA / "simulated" / "trials.csv").read_bytes()


def upload(downloads, content=TRIALS):
    files, path = {"files": ("trials.csv", content)}, f"{downloads.path}/results/upload"
    downloads.pi.post(path, data={"store": "true"}, files=files).raise_for_status()


@pytest.mark.slow
def test_someone_whose_request_awaits_review_is_in_nothing(lab):
    study = lab.new_study()
    downloads = Downloads(lab, study)
    downloads.pi.post(f"{downloads.path}/settings/texts/erasure", data={"reviews_erasures": "on"})
    stays, asks = lab.invite(study, 2)
    downloads.pi.post(f"{downloads.path}/people/{asks.person_id}/visits")
    lab.play([stays])
    wire = Wire(lab.link(asks))
    wire.send([*wire.welcome(), wire.record("chat", text="My secret"), *wire.trials()])
    downloads.report_with("P002")

    wire.send([wire.record("withdrawal", erase=True)])
    files = downloads.files()
    assert "P001" in files["parameters.csv"]
    assert not [name for name, text in files.items() if "P002" in text or "secret" in text]
    assert {session.status for session in lab.rows(Session, person_id=asks.person_id)} == {
        "withdrawn"
    }


def test_parameters_wait_for_a_refit(new_lab, new_page):
    lab = new_lab(worker=False).start()
    downloads, page = Downloads(lab, lab.new_study()), new_page()
    upload(downloads)
    assert downloads.pi.get(f"{downloads.path}/downloads/parameters.csv").status_code == 409
    log_in(page, lab)
    page.goto(f"{lab.url}{downloads.path}/downloads/parameters.csv")
    expect(page.get_by_text("on its way")).to_be_visible()
    with page.expect_download(timeout=200_000) as download:
        lab.start_worker()
    assert len(pd.read_csv(download.value.path())) == 2 * 9

    downloads.pi.post(f"{downloads.path}/settings/fitting", data={"model": ["rlwm", "rlwmi"]})
    assert len(downloads.table("parameters")) == 2 * 2


def test_an_upload_can_be_taken_back_and_counts_as_no_erasure(lab, new_page):
    downloads, page = Downloads(lab, lab.new_study()), new_page()
    upload(downloads)
    others = pd.read_csv(io.BytesIO(TRIALS)).eval("participant = participant + 10")
    upload(downloads, others.to_csv(index=False))
    log_in(page, lab)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{lab.url}{downloads.path}/results/upload")
    page.get_by_role("row", name="P003 to P004").get_by_role("button", name="Remove").click(
        timeout=10_000
    )
    expect(page.get_by_text("The upload is removed")).to_be_visible()
    assert downloads.table("sessions")["participant"].tolist() == ["P001", "P002"]
    assert "n_erased = 0" in downloads.files()["settings.toml"]


@pytest.mark.slow
def test_whom_the_plans_rules_leave_out_is_not_listed_as_included(sqlite_lab):
    study = sqlite_lab.new_study(TINY.changed(presentations=6))
    downloads = Downloads(sqlite_lab, study)
    downloads.pi.post(f"{downloads.path}/settings/fitting", data={"model": "classic"})
    rule = {"min_median_rt_ms": 50_000}
    downloads.pi.post(f"{downloads.path}/settings/plan", data=rule).raise_for_status()
    sqlite_lab.play(sqlite_lab.invite(study))
    people = f"{downloads.path}/results/people"
    eventually(lambda: "response time below 50000 ms" in downloads.pi.get(people).text, 200)


def test_labels_that_differ_in_case_are_one_group(sqlite_lab):
    study = sqlite_lab.new_study()
    downloads = Downloads(sqlite_lab, study)
    upload(downloads, (DATA / "field" / "group_in_two_cases.csv").read_bytes())
    [late] = sqlite_lab.invite(study)
    decision = {"decision": "group", "group": "CONTROL", "session": late.id}
    downloads.pi.post(f"{downloads.path}/results/people", data=decision)
    assert downloads.table("sessions")["group"].value_counts().tolist() == [4, 3]
