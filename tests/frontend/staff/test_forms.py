"""A form shows what it is doing and what it has done, and loses nothing that was typed."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from rlwm.design import PRESETS
from rlwm_lab.tables.jobs import Job
from tests.support.staff import log_in, staff_client
from tests.support.wire import Wire


@pytest.fixture
def at(idle_lab, new_page):
    def open_page(path):
        page, study = new_page(), idle_lab.new_study()
        log_in(page, idle_lab, "pi", study)
        page.goto(f"{idle_lab.url}/studies/{study.id}{path}")
        return page

    return open_page


def test_another_language_asks_before_it_discards_a_text_but_saving_does_not(at):
    page, asked = at("/settings/texts"), []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    page.get_by_label("Consent text").fill("Our own")
    with page.expect_event("dialog"):
        page.locator("[href='?language=es']").click(no_wait_after=True)
    expect(page.get_by_label("Consent text")).to_have_value("Our own")
    page.get_by_role("button", name="Save texts").click()
    expect(page.get_by_role("heading", name="Consent Version 2")).to_be_visible()
    assert asked == ["beforeunload"]


def test_a_contact_from_an_older_tab_undoes_no_change_of_language(idle_lab, new_page):
    [session] = idle_lab.invite(idle_lab.new_study())
    first, second = new_page(), new_page()
    for page in (first, second):
        log_in(page, idle_lab)
        page.goto(f"{idle_lab.url}/studies/{session.study_id}/people/{session.person_id}")
    first.locator("form [name=language]").select_option("es")
    second.locator("[name=name]").fill("A Name")
    for page, outcome in ((first, ".message.good[role=status]"), (second, ".message.bad")):
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator(outcome)).to_be_visible(timeout=10_000)


def test_a_step_that_was_moved_is_not_left_behind_unasked(at):
    page = at("/settings/steps")
    page.on("dialog", lambda dialog: dialog.dismiss())
    page.locator("[data-row=up]:enabled:visible").last.click()
    with page.expect_event("dialog", timeout=5000):
        page.get_by_role("link", name="Repeat visits").click(no_wait_after=True)


@pytest.mark.parametrize(("arms", "role"), [("gain, loss", "set"), ("ganho, perda", "only label")])
def test_the_page_says_what_arms_do(idle_lab, new_page, arms, role):
    page, study = new_page(), idle_lab.new_study(PRESETS["gain_loss"])
    log_in(page, idle_lab)
    page.goto(f"{idle_lab.url}/studies/{study.id}/settings/steps/arms")
    page.locator("[name=arms]").fill(arms)
    page.get_by_role("button", name="Save").click()
    told = f"The arms {arms.replace(',', ' and')} {role} the"
    expect(page.get_by_text(told).first).to_be_visible(timeout=10_000)


def test_the_word_of_an_outage_ends_with_it(at):
    page = at("/settings/alerts")
    page.context.set_offline(True)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("The connection is back")).to_be_visible(timeout=10_000)


def test_a_new_token_has_its_row_at_once(at):
    page = at("/downloads")
    for label in ("First script", "Second script"):
        page.get_by_label("What the token is for").fill(label)
        page.get_by_role("button", name="Make a token").click()
        expect(page.get_by_role("rowheader", name=label)).to_be_visible()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(2)
    expect(page.locator("#made code")).not_to_be_empty()


def test_an_upload_shows_how_far_it_has_come(at):
    page, file = at("/settings/pictures"), io.BytesIO()
    Image.effect_noise((600, 600), 90).save(file, "BMP")
    slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 200_000}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slow)
    page.get_by_label("Category", exact=True).fill("noise")
    picture = {"name": "a.bmp", "mimeType": "image/bmp", "buffer": file.getvalue()}
    page.get_by_label("Files", exact=True).set_input_files(picture)
    page.get_by_role("button", name="Upload files").click()
    page.wait_for_function("() => document.querySelector('progress')?.value > 0")
    expect(page.get_by_role("status")).to_contain_text("Added 1 picture")


def test_a_rename_has_the_report_made_again(idle_lab):
    lab, study = idle_lab, idle_lab.new_study()
    Wire(lab.link(*lab.invite(study)))
    staff_client(lab).post(f"/studies/{study.id}/rename", data={"name": "New"}).raise_for_status()
    assert lab.rows(Job, study_id=study.id, kind="analyze_study")
