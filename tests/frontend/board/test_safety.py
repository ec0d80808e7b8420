"""A safety answer, from the participant's key press to the follow-up."""

from playwright.sync_api import expect

from rlwm_lab.tables.studies import Person
from tests.support.browser import wcag_violations
from tests.support.participant import Participant
from tests.support.questionnaire import asking_study
from tests.support.staff import log_in


def test_it_reaches_a_page_that_is_no_board_and_holds_up_an_erasure(idle_lab, new_page):
    lab, study, staff = idle_lab, asking_study(idle_lab), new_page()
    log_in(staff, lab, "pi", study)
    staff.goto(f"{lab.url}/account")
    expect(staff.locator("#safety")).to_be_hidden()

    person = Participant(new_page(), lab.link(*lab.invite(study)), name="A Name")
    person.play("item")
    for number, key in enumerate("0023", start=1):
        expect(person.page.locator(".stage h1")).to_have_text(f"Question {number}")
        person.page.keyboard.press(key)
        person.page.keyboard.press("Enter")
    expect(person.page.locator(".stage h1")).not_to_have_text("Question 4")
    person.withdraw(erase=True)
    expect(person.page.locator(".stage")).to_contain_text("after 72 hours at the latest")

    expect(staff.locator("#safety")).to_be_visible()
    for path in ("/", "/today", "/board", f"/studies/{study.id}/settings/design"):
        staff.goto(lab.url + path)
        assert staff.locator("#safety").is_visible(), path
    staff.locator("#safety a").click()
    for told in ("I had <b>dark</b> thoughts.", "Always (3)", "A Name", "waiting to be erased"):
        expect(staff.locator("main form")).to_contain_text(told)
    assert not wcag_violations(staff)

    staff.get_by_label("What you did").fill("Rang them, and they are safe")
    staff.get_by_role("button", name="Record the follow-up").click()
    expect(staff.get_by_text("has now been erased")).to_be_visible()
    expect(staff.locator("#safety")).to_be_hidden()
    assert not lab.rows(Person, study_id=study.id)
