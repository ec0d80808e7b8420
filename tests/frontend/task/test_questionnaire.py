from playwright.sync_api import expect

from rlwm_lab.tables.safety import SafetyAnswer
from rlwm_lab.tables.sessions import ItemAnswer
from tests.frontend.task.visit import Visit
from tests.support.browser import wcag_violations
from tests.support.questionnaire import FORM
from tests.support.staff import log_in
from tests.support.waiting import eventually


def test_a_questionnaire_by_keyboard_survives_a_drop_and_a_reload(idle_lab, wifi, new_page):
    taker, staff = Visit(idle_lab, wifi.url), new_page()
    log_in(staff, idle_lab, "pi", taker.study)
    staff.goto(f"{idle_lab.url}/studies/{taker.study.id}/settings/steps")
    staff.get_by_text("New questionnaire").click()
    for name in FORM.keys() - {"may_skip"}:
        staff.locator(f"form [name={name}]").fill(str(FORM[name]))
    staff.locator("[name=may_skip]").check()
    assert not wcag_violations(staff)
    staff.get_by_role("button", name="Save").click()
    expect(staff.get_by_text("added as a step")).to_be_visible()

    page = taker.open(new_page()).page
    taker.person.play("item")

    def answer(number, *keys):
        expect(page.locator(".stage h1")).to_have_text(f"Question {number}")
        for key in (*keys, "Enter"):
            page.keyboard.press(key)

    assert not wcag_violations(page)
    answer(1, "Enter", "1", "3")
    taker.await_offline_copy()
    wifi.drop()
    answer(2, "ArrowDown", "ArrowUp")
    expect(page.locator(".stage h1")).to_have_text("Question 3")
    taker.reload()
    answer(3, "2")
    wifi.is_down = False

    staff.goto(f"{idle_lab.url}/sessions/{taker.session.id}")
    page.keyboard.press("2")
    expect(staff.locator(".item legend")).to_have_text("I had <b>dark</b> thoughts.")
    expect(staff.locator(".item :checked")).to_have_count(0)
    answer(4)
    [marked] = eventually(lambda: idle_lab.rows(SafetyAnswer, session_id=taker.session.id))
    assert (marked.place, marked.answer) == ("mood: item dark", "Often (2)")
    expect(page.get_by_text(FORM["support"])).to_be_visible()
    taker.person.click("continue")
    answer(5, "2", "5", "Enter", "Backspace", ".", "5")
    taker.person.sees("complete")
    stored = idle_lab.rows(ItemAnswer, session_id=taker.session.id)
    assert [row.answer for row in stored] == [3, None, 2, 2, 2.5]
    assert not taker.set_aside
