"""A PI sets a study up in the browser."""

import secrets

import pytest
from PIL import Image
from playwright.sync_api import expect

from rlwm.design import PRESETS
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study
from tests.support.browser import wcag_violations
from tests.support.staff import log_in


@pytest.fixture
def page(idle_lab, new_page):
    """A PI's page, on the overview of the study that they have just made, which is `.study()`."""
    page, name, errors = new_page(timezone_id="America/Sao_Paulo"), secrets.token_hex(4), []
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    log_in(page, idle_lab, "pi")
    page.goto(idle_lab.url)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Short").check()
    page.get_by_role("button", name="Create study").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    page.root, page.study = page.url, lambda: idle_lab.rows(Study, name=name)[0]
    yield page
    assert not errors


def press(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator(".message.good")).to_be_visible()


def test_a_preset_does_not_silently_drop_tablets_or_the_guardians_consent(page):
    page.goto(f"{page.root}/settings/design?preset=master2020")
    page.get_by_label("Responses").select_option("touch")
    expect(page.locator("output")).to_contain_text("on a tablet, with a guardian’s consent")
    press(page, "Save design")
    page.get_by_role("link", name="Short").click()
    expect(page.locator(".message.warn")).to_contain_text(["for adults", "allowing tablets"])
    expect(page.get_by_label("For children")).to_be_visible()


def test_the_design_form_holds_every_preset_and_explains_itself(idle_lab, page):
    assert not wcag_violations(page)
    for name, preset in PRESETS.items():
        page.goto(f"{page.root}/settings/design?preset={name}")
        press(page, "Save design")
        assert page.study().design == preset
    page.get_by_label("Response keys").fill("f")
    expect(page.locator("output")).to_contain_text("“Response keys” needs at least 2")
    page.get_by_label("Response keys").fill("F, j")
    page.get_by_label("Set sizes").fill("2,4, 2 2")
    expect(page.locator("output")).to_contain_text("4 blocks, 50 learning trials")
    assert not wcag_violations(page)

    with page.context.expect_page() as opened:
        page.get_by_role("button", name="Try it").click()
    opened.value.wait_for_url("**/p/*")
    [preview] = idle_lab.rows(Study, parent_id=page.study().id)
    assert preview.design == PRESETS["short"].changed(keys=("f", "j"), set_sizes=(2, 4, 2, 2))
    assert page.study().design == PRESETS["short"]


def test_steps_texts_and_pictures_are_edited_in_place(page, tmp_path):
    before = page.study().procedure
    for section, button in (("texts", "Save texts"), ("steps", "Save")):
        page.goto(f"{page.root}/settings/{section}")
        assert not wcag_violations(page)
        press(page, button)
        assert page.study().procedure == before

    steps = page.locator("#steps li")
    steps.nth(1).get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Add a step").click()
    steps.last.get_by_label("Link").fill("https://example.org/stroop")
    steps.last.get_by_role("button", name="Move up").click()
    press(page, "Save")
    kinds = [step.kind for step in page.study().procedure.steps]
    assert kinds == ["welcome", "learning", "outside", "test", "debrief"]

    for category, colour in (("Cars", "red"), ("Hats", "blue")):
        (tmp_path / category).mkdir()
        Image.new("RGB", (9, 9), colour).save(tmp_path / category / "one.png")
    page.goto(f"{page.root}/settings/pictures")
    page.get_by_label("Folder").set_input_files(tmp_path)
    press(page, "Upload folder")
    expect(page.locator("form h3")).to_have_text(["cars", "hats"])
    assert not wcag_violations(page)


def test_people_are_imported_booked_and_found_on_their_day(idle_lab, page):
    page.get_by_role("link", name="Participants", exact=True).click()
    page.get_by_role("button", name="Import a spreadsheet").click()
    rows = b"name;appointment\n<i>First</i>;03/04/2093 23:00\nSecond;\n"
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "list.csv", "mimeType": "text/csv", "buffer": rows}
    )
    page.get_by_role("button", name="Check the file").click()
    expect(page.get_by_role("alert")).to_contain_text("day or the month first")
    page.get_by_label("Dates").select_option("day_first")
    expect(page.get_by_role("cell", name="3 Apr 2093")).to_be_visible()
    page.locator("[name=store]").click()
    expect(page.get_by_text("Added 2 of 2")).to_be_visible()
    assert not wcag_violations(page)

    page.get_by_role("link", name="P002").click()
    page.get_by_label("Appointment, on their clock").fill("2093-04-03T18:00")
    page.get_by_label("Their time zone").fill("Lisbon")
    press(page, "Book")
    [_, second] = idle_lab.rows(Session, study_id=page.study().id)
    expect(page.locator(".letter")).to_contain_text(idle_lab.link(second))
    assert not wcag_violations(page)

    page.goto(f"{idle_lab.url}/today?day=2093-04-03", wait_until="commit")
    expect(page.locator("tbody th")).to_have_text(["14:00", "23:00"])
    expect(page.locator("tbody")).to_contain_text("<i>First</i>")
    assert not wcag_violations(page)
