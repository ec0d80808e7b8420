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


def stays_unanswered(taker):
    taker.page.evaluate(FRAMES, 8)
    return taker.page.locator(".stage").get_attribute("data-view") == "stimulus"


def test_held_key_does_not_answer_the_next_trial(visit):
    taker = visit()
    taker.person.play("stimulus")
    taker.page.evaluate("driver.answered.add(driver.shown)")
    taker.page.keyboard.down("c")
    taker.person.play("stimulus")
    taker.page.keyboard.down("c")  # a repeat, marked as one
    tab = taker.page.context.new_cdp_session(taker.page)
    tab.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": "c", "code": "KeyC"})  # unmarked
    assert stays_unanswered(taker)
    taker.page.keyboard.up("c")
    taker.person.press(2)
    assert [trial.action for trial in taker.await_trials(2)] == [1, 2]


def test_a_press_without_a_time_is_timed_on_arrival(visit):
    taker = visit()
    taker.person.play("stimulus")
    taker.page.evaluate("Object.defineProperty(KeyboardEvent.prototype, 'timeStamp', {value: 0})")
    taker.person.press(2)
    [trial] = taker.await_trials(1)
    assert trial.action == 2
    assert 10 < trial.rt_ms < 30_000


def test_rt_comes_from_the_press_itself_and_is_never_under_10_ms(visit):
    taker = visit()
    taker.person.play("preview")
    before = time.time()
    taker.person.play("stimulus")
    strike(taker.page, "c", "KeyC", timestamp=before)  # made before onset, delivered after
    assert stays_unanswered(taker)

    # Presses at the very onset, as when someone hammers the keys.
    taker.page.evaluate("""() => new MutationObserver(() => {
      for (const type of ["keydown", "keyup"]) {
        const event = new KeyboardEvent(type, {key: "m", code: "KeyM"});
        Object.defineProperty(event, "timeStamp", {value: document.timeline.currentTime + 9});
        dispatchEvent(event);
      }
    }).observe(document.querySelector(".stage"), {childList: true})""")
    pressed_at = time.time()
    taker.page.evaluate(FRAMES, 20)
    taker.page.evaluate("driver.answered.add(driver.shown)")
    strike(taker.page, "b", "KeyB", timestamp=pressed_at)
    taker.person.play("stimulus")
    assert stays_unanswered(taker)
    [trial] = taker.await_trials(1)
    assert trial.action == 2
    assert trial.client_time_ms + trial.rt_ms == pytest.approx(pressed_at * 1000, abs=50)
    assert trial.stimulus_ms > trial.rt_ms + 250


def test_caps_lock_and_a_cyrillic_layout_leave_the_keys_alive(visit):
    taker = visit()
    taker.person.play("keyboard")
    strike(taker.page, "C", "KeyC")
    strike(taker.page, "и", "KeyB")
    for _ in range(3):  # a keyboard without an M
        strike(taker.page, "n", "KeyN")
    for key, code in [("с", "KeyC"), ("B", "KeyB"), ("Process", "KeyN")]:
        taker.person.play("stimulus")
        taker.page.evaluate("driver.answered.add(driver.shown)")
        strike(taker.page, key, code)
    assert [trial.action for trial in taker.await_trials(3)] == [1, 2, 3]


def test_on_azerty_the_key_with_the_letter_counts_and_not_the_one_in_its_qwerty_place(visit):
    taker = visit()
    taker.person.play("keyboard")
    for key, code in [("c", "KeyC"), ("b", "KeyB"), (",", "KeyM"), ("m", "Semicolon")]:
        strike(taker.page, key, code)
    taker.person.play("stimulus")
    strike(taker.page, ",", "KeyM")
    assert stays_unanswered(taker)
    strike(taker.page, "m", "Semicolon")
    assert taker.await_trials(1)[0].action == 3


def test_trials_do_not_run_on_in_a_hidden_tab_and_its_connection_holds(visit, computer):
    taker = visit(ONE_BLOCK.changed(deadline_ms=4000), page=computer.context.new_page())
    taker.person.play(trials=1)
    taker.page.evaluate(
        "document.onvisibilitychange = () => { window.hid ||= document.hidden; }; 0"
    )
    with computer.in_another_tab():
        eventually(lambda: taker.entries("focus_lost"))
        before = len(taker.trials)
        time.sleep(SILENCE_S + 1)  # past the deadline too
        assert len(taker.trials) == before
        assert not taker.entries("connection_lost")
    taker.page = taker.person.page = computer.page_at(taker.link)
    assert taker.page.evaluate("window.hid")
    taker.person.sees("away")
    taker.person.play()
    assert [trial.focused for trial in taker.trials] == [index != before for index in range(6)]
    assert taker.entries("focus_returned")


def test_leaving_fullscreen_pauses_after_the_trial(visit):
    taker = visit()
    taker.person.play("stimulus")
    taker.page.evaluate("document.exitFullscreen()")
    eventually(lambda: taker.entries("fullscreen_left"))
    taker.person.play("away")
    taker.person.play()
    assert [trial.fullscreen for trial in taker.trials] == [False] + [True] * 5


def test_miss_says_too_slow_is_not_repeated_and_has_its_durations(visit):
    timed = {"deadline_ms": 100, "feedback_delay_ms": (50, 100), "feedback_ms": (100, 150)}
    taker = visit(ONE_BLOCK.changed(presentations=2, feedback_tones=True, **timed))
    taker.page.evaluate("""() => {
      window.tones = 0;
      const { start } = OscillatorNode.prototype;
      OscillatorNode.prototype.start = function (at) { tones++; start.call(this, at); };
      window.said = new Set();
      const stage = document.querySelector(".stage");
      new MutationObserver(() => said.add(stage.textContent)).observe(stage, {childList: true});
    }""")
    taker.person.play("preview")
    taker.page.wait_for_selector(".prompt:not(.ready)", state="detached")
    taker.page.keyboard.press("x")
    taker.person.sees("complete")
    assert taker.page.evaluate("[tones, said.has('Too slow')]") == [4, True]
    assert [(trial.trial, trial.action) for trial in taker.trials] == [
        (number, None) for number in (1, 2, 3, 4)
    ]
    for trial in taker.trials:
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
    taker = visit(design, steps=(Welcome(), GoNoGo()))
    taker.person.play("shape")
    taker.person.sees("blank")
    taker.page.keyboard.press("Space")
    [trial] = eventually(lambda: taker.lab.rows(GoNoGoTrial, session_id=taker.session.id))
    assert (trial.phase, trial.pressed) == ("practice", True)
    assert trial.rt_ms > trial.stimulus_ms
