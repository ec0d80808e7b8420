"""A tablet: what counts as an answer, and who is let in."""

import os
import time

import pytest
from playwright.sync_api import expect

from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.steps import Debrief, GoNoGo, Learning, Retention, Survey, Welcome
from rlwm_lab.tables.sessions import GoNoGoTrial, ItemAnswer
from tests.frontend.task.test_responses import FRAMES
from tests.frontend.task.test_steps import ANDROID
from tests.frontend.task.visit import ONE_BLOCK, Visit
from tests.support import webkit
from tests.support.participant import TINY
from tests.support.staff import log_in
from tests.support.tablet import IPAD, TABLET, Contact, TabletParticipant

TOUCH = ONE_BLOCK.changed(responses="touch")
EVERY_PHASE = TINY.changed(
    responses="either",
    practice_trials=2,
    practice_set_size=2,
    go_no_go_trials=2,
    go_no_go_stimulus_ms=600,
    go_no_go_deadline_ms=650,
    go_share=0.5,
)
MOOD = {
    "name": "mood",
    "scale": [{"value": 1, "label": "Never"}, {"value": 2, "label": "Often"}],
    "items": [{"name": "rested", "text": "I felt rested."}],
}
# Notes where the buttons are in each view of a trial, and all that the stage has said.
WATCH = """() => {
  const stage = document.querySelector(".stage");
  window.seen = { places: {}, words: "" };
  new MutationObserver(() => {
    seen.words += stage.innerText;
    const buttons = [...document.querySelectorAll(".pad button")];
    const place = JSON.stringify(buttons.map((button) => button.getBoundingClientRect()));
    if (buttons.length === 3) (seen.places[place] ??= {})[stage.dataset.view] = true;
  }).observe(stage, { childList: true });
}"""
LONGER_THAN_A_DECISION_S = 0.2


@pytest.fixture
def tablet(idle_lab, new_page):
    def make(design=TOUCH, **procedure):
        visit = Visit(idle_lab, idle_lab.url, design, **procedure)
        visit.page = new_page(**TABLET)
        visit.person = TabletParticipant(visit.page, visit.link)
        return visit

    return make


def is_unanswered(person):
    time.sleep(LONGER_THAN_A_DECISION_S)
    return person.page.evaluate("driver.shown.isConnected")


def try_stray_touches(person):
    """Goes through three trials, of which no stray touch may answer any or block any."""
    touch = person.screen.touch
    person.play("stimulus")
    left, right = person.on_button(1), person.on_button(3, number=2)
    touch("start", left, right)  # two fingers
    assert is_unanswered(person)
    touch("end", left, right)
    picture = person.on(".stimulus", number=2)
    touch("start", left, picture)  # a pinch, with one of its fingers on a button
    for step in range(1, 5):
        touch(
            "move", left._replace(x=left.x - 30 * step), picture._replace(y=picture.y - 40 * step)
        )
    touch("end", left, picture)
    assert is_unanswered(person)
    assert person.page.evaluate("visualViewport.scale") == 1

    hand = Contact(3, 950, 400)
    touch("start", hand)  # it rests beside the picture from here on
    assert is_unanswered(person)
    person.press(2)

    person.play("stimulus")
    person._mark_answered()
    touch("start", left)  # a long press answers this trial, and not the next
    person.pressed.append(1)
    person.play("stimulus")
    time.sleep(0.6)
    touch("end", left)
    assert is_unanswered(person)
    person.press(3)
    touch("end", hand)


def test_a_whole_session_by_touch_alone_is_stored_as_touch_and_replayed_so(tablet, new_page):
    steps = (Welcome(), Learning(), GoNoGo(), Survey(questionnaire="mood"), Retention(), Debrief())
    questions = Procedure().questions
    visit = tablet(EVERY_PHASE, steps=steps, questionnaires=[MOOD], questions=questions)
    visit.page.evaluate(WATCH)
    pressed = visit.person.play()

    assert [trial.action for trial in visit.trials] == pressed
    assert {trial.phase for trial in visit.trials} == {"practice", "learning", "test"}
    shapes = visit.lab.rows(GoNoGoTrial, session_id=visit.session.id)
    assert {(shape.go, shape.pressed) for shape in shapes} == {(True, True), (False, False)}
    assert {trial.device for trial in [*visit.trials, *shapes]} == {"touch"}
    assert [row.answer for row in visit.lab.rows(ItemAnswer, session_id=visit.session.id)] == [1]
    seen = visit.page.evaluate("seen")
    [views] = seen["places"].values()
    assert views.keys() >= {"keyboard", "preview", "fixation", "stimulus", "feedback"}
    said = seen["words"].replace("answer by pressing keys", "")  # the sample consent text
    assert [word for word in ("key", "space bar", "Enter", "Click") if word in said] == []

    log_in(staff := new_page(), visit.lab)
    staff.goto(f"{visit.lab.url}/sessions/{visit.session.id}")
    staff.locator("#replay-trial").fill("1")
    expect(staff.locator("#replay-place")).to_contain_text(f"button {pressed[1]} after")
    expect(staff.locator(".pad .pressed")).to_have_text(str(pressed[1]))


def test_stray_touches_give_no_answer_and_lose_none(tablet):
    visit = tablet(TOUCH.changed(set_sizes=(2, 2), presentations=2))
    person, touch = visit.person, visit.person.screen.touch
    try_stray_touches(person)

    person.play("stimulus")
    palm = person.on_button(1, number=4, radius=90)
    touch("start", palm)
    assert is_unanswered(person)
    person.press(2)
    person.play("stimulus")  # by way of the break's button, with the palm still down
    touch("end", palm)
    touch("start", palm, finger := person.on_button(3))  # the hand comes down with the finger
    person._mark_answered()
    person.pressed.append(3)
    touch("end", palm, finger)
    visit.finishes_with_every_press_stored_once()


@pytest.mark.skipif(
    not webkit.IS_INSTALLED and not os.environ.get("CI"), reason="WebKitGTK is not installed"
)
def test_touch_in_webkit(idle_lab, tmp_path):
    visit = Visit(idle_lab, idle_lab.url, TOUCH)
    with webkit.webkit_tab(tmp_path) as tab:
        visit.person = TabletParticipant(tab, visit.link, screen=tab)
        tab.evaluate("addEventListener('touchstart', (event) => { window.real = event.isTrusted })")
        try_stray_touches(visit.person)
        visit.finishes_with_every_press_stored_once()
        assert tab.evaluate("real")
    assert {trial.device for trial in visit.trials} == {"touch"}
    assert "Chrome" not in visit.details.system.browser


def test_rt_is_that_of_the_landing_even_if_the_finger_stays_past_the_deadline(tablet):
    visit = tablet(TOUCH.changed(deadline_ms=1500))
    person = visit.person
    person.play("preview")
    before = time.time()
    person.play("stimulus")
    finger = person.on_button(2)
    person.screen.touch("start", finger, timestamp=before)  # made before onset, delivered after
    person.screen.touch("end", finger)
    landed_at = time.time()
    visit.page.evaluate(FRAMES, 10)
    person.screen.touch("start", finger, timestamp=landed_at)
    [trial] = visit.await_trials(1)
    assert trial.action == 2
    assert trial.client_time_ms + trial.rt_ms == pytest.approx(landed_at * 1000, abs=50)
    assert trial.stimulus_ms > trial.rt_ms + 200


def test_turning_or_locking_brings_the_trial_back_and_marks_it(tablet):
    visit = tablet(TOUCH.changed(deadline_ms=20_000))
    person = visit.person
    person.play(trials=1)
    visit.page.set_viewport_size({"width": 768, "height": 1024})
    person.sees("away")
    person.play(trials=2)
    # What a page is told when its tablet is locked.
    visit.page.evaluate("""() => {
      Object.defineProperty(document, "hidden", { value: true, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }""")
    person.sees("away")
    visit.page.evaluate("delete document.hidden")
    visit.finishes_with_every_press_stored_once()
    assert [trial.focused for trial in visit.trials] == [True, False, True, False, True, True]


def test_trials_undo_a_pinch_that_enlarged_the_instructions(tablet):
    visit = tablet()
    visit.page.add_init_script("Element.prototype.requestFullscreen = () => Promise.reject()")
    visit.page.reload()
    visit.person.play("quiz")
    tab = visit.page.context.new_cdp_session(visit.page)
    tab.send("Emulation.setPageScaleFactor", {"pageScaleFactor": 2})
    assert visit.page.evaluate("visualViewport.scale") == 2
    visit.page.evaluate("""() => {
      for (const part of document.querySelectorAll("[value=right], .stage .primary")) part.click();
    }""")
    visit.person.sees("preview")
    visit.page.wait_for_function("() => visualViewport.scale === 1", timeout=5000)


PHONE = TABLET | {"viewport": {"width": 844, "height": 390}}


@pytest.mark.parametrize(
    ("responses", "device", "heading"),
    [
        ("keys", TABLET, "Please use a computer"),
        ("touch", {}, "Please use a tablet"),
        ("touch", TABLET | {"user_agent": IPAD}, "Welcome"),
        ("either", PHONE, "Please use a computer or a tablet"),
        ("either", TABLET | {"user_agent": ANDROID}, "Please use a computer or a tablet"),
    ],
)
def test_who_is_turned_away_is_told_before_consent(visit, new_page, responses, device, heading):
    opened = visit(ONE_BLOCK.changed(responses=responses), page=new_page(**device))
    expect(opened.page.get_by_role("heading")).to_have_text(heading)
    assert opened.status == "invited"


def test_a_session_that_moves_to_a_computer_has_each_trials_own_device(tablet, new_page):
    visit = tablet(ONE_BLOCK.changed(responses="either"))
    visit.person.play(trials=2)
    visit.await_trials(2)
    visit.reopen(new_page())
    visit.person.click("here")
    visit.person.play()
    assert [trial.device for trial in visit.trials] == ["touch"] * 2 + ["keys"] * 4
