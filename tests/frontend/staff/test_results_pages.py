import pandas as pd
from playwright.sync_api import expect

from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.sessions import Session
from tests.support.browser import wcag_violations
from tests.support.data import DATA
from tests.support.staff import log_in, staff_client
from tests.support.waiting import eventually


def test_a_pi_uploads_files_reads_the_report_and_excludes_someone(sqlite_lab, new_page):
    lab, page = sqlite_lab, new_page()
    study = lab.new_study()
    log_in(page, lab, "pi", study)
    page.goto(f"{lab.url}/studies/{study.id}/results")
    page.get_by_role("link", name="Upload files from other software").click()
    files = page.locator("[name=files]")
    files.set_input_files({"name": "x.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"})
    page.get_by_role("button", name="Check the files").click()
    expect(page.get_by_role("alert")).to_contain_text("x.csv")

    files.set_input_files(sorted((DATA / "layouts").glob("*.csv")))
    page.get_by_role("button", name="Check the files").click()
    expect(page.locator("#understood")).to_contain_text("540 trials")
    assert not lab.rows(Session, study_id=study.id)
    assert not wcag_violations(page)
    page.get_by_role("button", name="Store these trials").click()
    expect(page.get_by_text("2 analysed")).to_be_visible(timeout=180_000)
    expect(page.frame_locator(".report").locator("h1")).to_contain_text(study.name)
    assert not wcag_violations(page)

    page.get_by_role("link", name="Exclusions and groups").click()
    page.get_by_label("P002").check()
    page.get_by_role("button", name="Exclude").click()
    expect(page.get_by_role("alert")).to_contain_text("Give a reason")
    page.get_by_label("Reason").fill("<b>slept</b>")
    page.get_by_role("button", name="Exclude").click()
    expect(page.get_by_role("cell", name="Excluded <b>slept</b>")).to_be_visible()
    assert not wcag_violations(page)
    page.get_by_role("link", name="Report").click()
    expect(page.get_by_text("1 analysed")).to_be_visible(timeout=180_000)
    results = page.url
    with page.expect_download(timeout=200_000) as download:
        page.get_by_role("link", name="Download summary").click(timeout=200_000)
    included = pd.read_csv(download.value.path()).groupby("participant")["included"].all()
    assert included.to_dict() == {"P001": True, "P002": False}

    page.goto(results)  # a download that had to wait has left the page
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("1 uploaded")).to_be_visible()
    page.get_by_role("link", name="Participants", exact=True).click()
    page.get_by_role("row", name="Uploaded").first.get_by_text("Open session").click()
    expect(page.get_by_text("Uploaded from other software")).to_be_visible()
    expect(page.get_by_role("row", name="rlwmi")).to_contain_text("learning_rate")
    assert not wcag_violations(page)


def test_a_download_is_named_after_the_study_without_its_accents(idle_lab):
    study = idle_lab.new_study()
    pi, root = staff_client(idle_lab, "pi", study), f"/studies/{study.id}"
    pi.post(f"{root}/rename", data={"name": 'Memória e "atenção"'}).raise_for_status()
    disposition = pi.get(f"{root}/downloads/trials.csv").headers["Content-Disposition"]
    assert disposition == 'attachment; filename="memoria-e-atencao-trials.csv"'


def test_the_same_participant_is_not_uploaded_twice(lab):
    study = lab.new_study()
    pi, path = staff_client(lab, "pi", study), f"/studies/{study.id}/results/upload"
    files = {"files": ("trials.csv", (DATA / "simulated" / "trials.csv").read_bytes())}
    pi.post(path, files=files, data={"store": True, "keep_labels": True}).raise_for_status()
    assert "participant 1 already" in pi.post(path, files=files, data={"store": True}).text
    assert [session.participant for session in lab.rows(Session, study_id=study.id)] == ["1", "2"]
    pi.get(f"/studies/{study.id}/results").raise_for_status()


def test_a_failed_job_shows_its_error_and_can_be_retried(sqlite_lab, new_page):
    lab, page = sqlite_lab, new_page()
    study = lab.new_study()
    [session] = lab.invite(study)
    lab.play([session])
    eventually(lambda: lab.rows(SessionFit, session_id=session.id), 180)
    with lab.database.write() as db:
        db.delete(db.get(SessionFit, session.id))
        failed = {"state": "failed", "error": "MemoryError: no room"}
        db.add(Job(kind="fit_session", study_id=study.id, session_id=session.id, **failed))
    log_in(page, lab, "pi", study)
    page.goto(f"{lab.url}/studies/{study.id}/results")
    expect(page.get_by_role("row", name="Fit of P001")).to_contain_text("MemoryError: no room")
    page.get_by_role("button", name="Retry").click()
    eventually(lambda: lab.rows(SessionFit, session_id=session.id), 180)
