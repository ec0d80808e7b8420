"""The board on a small laptop hides nothing that staff must read."""

from playwright.sync_api import expect

from rlwm_lab.domain.alert_kinds import KINDS
from rlwm_lab.domain.shown_states import STATES
from tests.support.staff import log_in, staff_client
from tests.support.supervision import NO_PRACTICE, at_work

LAPTOP = {"width": 1366, "height": 650}
IS_UNCOVERED = """(element) => {
  const { left, top, bottom } = element.getBoundingClientRect();
  const isOnTop = (y) => element.contains(document.elementFromPoint(left + 12, y));
  return isOnTop(top + 4) && isOnTop(bottom - 4);
}"""
CUT_OFF = """(badge, labels) => labels.filter((label) => {
  badge.textContent = label;
  return [badge, badge.parentElement].some((one) => one.scrollWidth > one.clientWidth);
})"""


def board_of(lab, page, person):
    log_in(page, lab)
    page.goto(f"{lab.url}/studies/{person.session.study_id}/board")
    return page


def test_a_message_is_in_view_beside_four_alerts(idle_lab, new_page):
    person = at_work(idle_lab)
    person.events("help_asked", "focus_lost", "fullscreen_left")
    person.send([person.record("chat", text="My keyboard has stopped working")])
    page = board_of(idle_lab, new_page(viewport=LAPTOP), person)
    with person.online():
        page.get_by_role("button", name="Reply").click()
        expect(page.locator("#drawer .alerts li:visible")).to_have_count(4)
        for part in (".chat p", "[data-part=say] [name=text]"):
            assert page.locator(f"#drawer {part}").evaluate(IS_UNCOVERED), part


def test_a_reply_clears_only_the_messages_that_were_seen(idle_lab):
    person, staff = at_work(idle_lab), staff_client(idle_lab)
    person.send([person.record("chat", text=text) for text in ("First", "Second")])
    first, second = person.entries("chat")
    for read, is_cleared in ((first, False), (second, True)):
        staff.post(f"{person.path}/chat", data={"text": "Yes", "read": read.id}).raise_for_status()
        assert ("chat" not in person.active()) == is_cleared


def test_no_alert_or_state_is_cut_off(idle_lab, new_page):
    study = idle_lab.new_study(NO_PRACTICE)
    person, ended = at_work(idle_lab, study), at_work(idle_lab, study)
    person.events("help_asked")
    ended.send([ended.record("withdrawal", erase=False)])
    page = board_of(idle_lab, new_page(viewport=LAPTOP), person)
    titles = [kind.title for kind in KINDS.values()]
    assert page.locator("#live").get_by_text("Asked for help").evaluate(CUT_OFF, titles) == []
    labels = [state.label for state in STATES.values()]
    assert page.locator("#results").get_by_text("Withdrew").evaluate(CUT_OFF, labels) == []
