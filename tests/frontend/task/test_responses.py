"""What counts as a response, and when it was given."""

import time

import pytest

from rlwm_lab.domain.steps import GoNoGo, Welcome
from rlwm_lab.services.intake.presence import SILENCE_S
from rlwm_lab.tables.sessions import GoNoGoTrial
from tests.frontend.task.visit import ONE_BLOCK
from tests.support.waiting import eventually

FRAMES = "async (n) => { while (n--) await new Promise(requestAnimationFrame); }"


def strike(page, key, code, **fields):
    """A press as the system reports it, with any layout and time."""
    tab = page.context.new_cdp_session(page)
    for kind in ("keyDown", "keyUp"):
        tab.send("Input.dispatchKeyEvent", {"type": kind, "key": key, "code": code} | fields)


def stays_unanswered(one):
    one.page.evaluate(FRAMES, 8)
    return one.page.locator(".stage").get_attribute("data-view") == "stimulus"


def test_held_key_does_not_answer_the_next_trial(visit):
    one = visit()
    one.person.play("stimulus")
    one.page.evaluate("driver.answered.add(driver.shown)")
    one.page.keyboard.down("c")
    one.person.play("stimulus")
    one.page.keyboard.down("c")  # a repeat, marked as one
    tab = one.page.context.new_cdp_session(one.page)
    tab.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": "c", "code": "KeyC"})  # unmarked
    assert stays_unanswered(one)
    one.page.keyboard.up("c")
    one.person.press(2)
    assert [trial.action for trial in one.await_trials(2)] == [1, 2]


def test_a_press_without_a_time_is_timed_on_arrival(visit):
    one = visit()
    one.person.play("stimulus")
    one.page.evaluate("Object.defineProperty(KeyboardEvent.prototype, 'timeStamp', {value: 0})")
    one.person.press(2)
    [trial] = one.await_trials(1)
    assert trial.action == 2
    assert 10 < trial.rt_ms < 30_000


def test_rt_comes_from_the_press_itself_and_is_never_under_10_ms(visit):
    one = visit()
    one.person.play("preview")
    before = time.time()
    one.person.play("stimulus")
    strike(one.page, "c", "KeyC", timestamp=before)  # made before onset, delivered after
    assert stays_unanswered(one)

    # Presses at the very onset, as when someone hammers the keys.
    one.page.evaluate("""() => new MutationObserver(() => {
      for (const type of ["keydown", "keyup"]) {
        const event = new KeyboardEvent(type, {key: "m", code: "KeyM"});
        Object.defineProperty(event, "timeStamp", {value: document.timeline.currentTime + 9});
        dispatchEvent(event);
      }
    }).observe(document.querySelector(".stage"), {childList: true})""")
    pressed_at = time.time()
    one.page.evaluate(FRAMES, 20)
    one.page.evaluate("driver.answered.add(driver.shown)")
    strike(one.page, "b", "KeyB", timestamp=pressed_at)
    one.person.play("stimulus")
    assert stays_unanswered(one)
    [trial] = one.await_trials(1)
    assert trial.action == 2
    assert trial.client_time_ms + trial.rt_ms == pytest.approx(pressed_at * 1000, abs=50)
    assert trial.stimulus_ms > trial.rt_ms + 250


def test_caps_lock_and_a_cyrillic_layout_leave_the_keys_alive(visit):
    one = visit()
    one.person.play("keyboard")
    strike(one.page, "C", "KeyC")
    strike(one.page, "и", "KeyB")
    for _ in range(3):  # a keyboard without an M
        strike(one.page, "n", "KeyN")
    for key, code in [("с", "KeyC"), ("B", "KeyB"), ("Process", "KeyN")]:
        one.person.play("stimulus")
        one.page.evaluate("driver.answered.add(driver.shown)")
        strike(one.page, key, code)
    assert [trial.action for trial in one.await_trials(3)] == [1, 2, 3]


def test_on_azerty_the_key_with_the_letter_counts_and_not_the_one_in_its_qwerty_place(visit):
    one = visit()
    one.person.play("keyboard")
    for key, code in [("c", "KeyC"), ("b", "KeyB"), (",", "KeyM"), ("m", "Semicolon")]:
        strike(one.page, key, code)
    one.person.play("stimulus")
    strike(one.page, ",", "KeyM")
    assert stays_unanswered(one)
    strike(one.page, "m", "Semicolon")
    assert one.await_trials(1)[0].action == 3


def test_trials_do_not_run_on_in_a_hidden_tab_and_its_connection_holds(visit, computer):
    one = visit(ONE_BLOCK.changed(deadline_ms=4000), page=computer.context.new_page())
    one.person.play(trials=1)
    one.page.evaluate("document.onvisibilitychange = () => { window.hid ||= document.hidden; }; 0")
    with computer.in_another_tab():
        eventually(lambda: one.entries("focus_lost"))
        before = len(one.trials)
        time.sleep(SILENCE_S + 1)  # past the deadline too
        assert len(one.trials) == before
        assert not one.entries("connection_lost")
    one.page = one.person.page = computer.page_at(one.link)
    assert one.page.evaluate("window.hid")
    one.person.sees("away")
    one.person.play()
    assert [trial.focused for trial in one.trials] == [index != before for index in range(6)]
    assert one.entries("focus_returned")


def test_leaving_fullscreen_pauses_after_the_trial(visit):
    one = visit()
    one.person.play("stimulus")
    one.page.evaluate("document.exitFullscreen()")
    eventually(lambda: one.entries("fullscreen_left"))
    one.person.play("away")
    one.person.play()
    assert [trial.fullscreen for trial in one.trials] == [False] + [True] * 5


def test_miss_says_too_slow_is_not_repeated_and_has_its_durations(visit):
    timed = {"deadline_ms": 100, "feedback_delay_ms": (50, 100), "feedback_ms": (100, 150)}
    one = visit(ONE_BLOCK.changed(presentations=2, feedback_tones=True, **timed))
    one.page.evaluate("""() => {
      window.tones = 0;
      const { start } = OscillatorNode.prototype;
      OscillatorNode.prototype.start = function (at) { tones++; start.call(this, at); };
      window.said = new Set();
      const stage = document.querySelector(".stage");
      new MutationObserver(() => said.add(stage.textContent)).observe(stage, {childList: true});
    }""")
    one.person.play("preview")
    one.page.wait_for_selector(".prompt:not(.ready)", state="detached")
    one.page.keyboard.press("x")
    one.person.sees("complete")
    assert one.page.evaluate("[tones, said.has('Too slow')]") == [4, True]
    assert [(trial.trial, trial.action) for trial in one.trials] == [
        (number, None) for number in (1, 2, 3, 4)
    ]
    for trial in one.trials:
        assert 50 <= trial.feedback_delay_planned_ms <= 100 <= trial.feedback_planned_ms <= 150
        # A loaded machine may lengthen any of these, but must never cut one short.
        assert trial.stimulus_ms > trial.stimulus_planned_ms - 25
        assert trial.feedback_ms > trial.feedback_planned_ms - 25
        assert trial.feedback_delay_ms > trial.feedback_delay_planned_ms - 25


def test_go_no_go_takes_a_press_after_the_shape_has_gone(visit):
    design = ONE_BLOCK.changed(
        go_no_go_trials=2,
        go_no_go_practice_trials=1,
        go_no_go_stimulus_ms=50,
        go_no_go_deadline_ms=2000,
        go_no_go_blank_ms=1950,
    )
    one = visit(design, steps=(Welcome(), GoNoGo()))
    one.person.play("shape")
    one.person.sees("blank")
    one.page.keyboard.press("Space")
    [trial] = eventually(lambda: one.lab.rows(GoNoGoTrial, session_id=one.session.id))
    assert (trial.phase, trial.pressed) == ("practice", True)
    assert trial.rt_ms > trial.stimulus_ms
