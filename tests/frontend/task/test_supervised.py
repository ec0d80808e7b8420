"""The participant's side of being supervised."""

import json

from playwright.sync_api import expect
from websockets.sync.client import connect

from rlwm_lab.domain.steps import Learning, Welcome
from tests.frontend.task.visit import ONE_BLOCK
from tests.support.staff import cookie_header, new_staff
from tests.support.waiting import eventually

RELEASED = (Welcome(), Learning(needs_release=True))


def test_waiting_page_says_why_and_a_release_reaches_someone_who_was_offline(visit, wifi):
    one = visit(supervised=True, steps=RELEASED, asks_identity=True)
    expect(one.page.locator(".stage")).to_contain_text("can follow your session live")
    one.person.play("wait_identity")
    expect(one.page.locator(".stage")).to_contain_text("confirm who you are")
    wifi.drop()
    one.control("release", step=1)
    wifi.is_down = False
    one.person.sees("instructions")
    assert len(one.entries("step_started")) == 1
    one.person.play("rules")
    eventually(lambda: len(one.entries("step_started")) == 2)


def test_pause_and_chat_wait_for_the_end_of_the_trial(visit):
    one = visit()
    one.person.play(trials=1)
    one.control("chat", text="<i>Are you well?</i>")
    one.control("pause")
    one.await_state(lambda state: state["paused"])
    one.person.sees("stimulus")
    expect(one.page.locator(".help")).to_be_hidden()

    one.person.play("paused")
    expect(one.page.locator(".chat .staff")).to_contain_text("<i>Are you well?</i>")
    eventually(lambda: one.entries("paused"))
    assert len(one.trials) == 2
    one.reload()
    one.person.sees("paused")
    expect(one.page.locator(".help")).to_be_hidden()
    one.control("resume")
    one.finishes_with_every_press_stored_once()
    assert all(trial.focused for trial in one.trials)


def test_writing_for_help_mid_trial_answers_nothing_and_marks_the_trial(visit):
    one = visit()
    one.person.play("stimulus")
    one.person.ask_for_help()
    message = one.page.locator(".help [name=message]")
    message.press_sequentially("cbm ")
    message.evaluate("input => input.value += '\\ud83d'")  # half of an emoji
    message.press("Enter")
    assert eventually(lambda: one.entries("chat"))[0].text == "cbm \ufffd"
    assert one.entries("help_asked")
    assert not one.trials
    one.page.keyboard.press("Escape")
    one.person.play("away")
    one.finishes_with_every_press_stored_once()
    assert [trial.focused for trial in one.trials] == [False] + [True] * 5


def test_stop_keeps_the_trials_done_offline(visit, wifi):
    one = visit()
    one.person.play("stimulus")
    eventually(lambda: len(one.entries("step_started")) == 2)
    wifi.drop()
    one.person.play(trials=2)
    one.control("stop", reason="Unwell")
    wifi.is_down = False
    one.person.sees("stopped")
    assert [trial.action for trial in one.trials] == one.person.pressed
    one.await_empty_browser()


def test_erasure_empties_the_browser_too(visit, wifi):
    one = visit()
    one.person.play("stimulus")
    one.await_offline_copy()
    wifi.drop()
    one.person.play(trials=1)
    one.control("erase", code=one.session.participant)
    wifi.is_down = False
    one.person.sees("gone")
    one.await_empty_browser()


def test_withdrawal_stops_the_task_at_once_even_offline_and_can_ask_for_erasure(visit, wifi):
    one = visit(reviews_erasures=True)
    one.person.play(trials=1)
    wifi.drop()
    one.person.withdraw(erase=True)
    one.person.sees("wait_upload")
    wifi.is_down = False
    one.person.sees("erasure")
    assert one.status == "withdrawn"
    assert one.entries("erasure_asked")


def test_mirror_gets_screens_and_presses_only_when_watched_and_nothing_that_is_typed(
    visit, new_page, idle_lab
):
    page, sent = new_page(), []
    page.on("websocket", lambda socket: socket.on("framesent", lambda text: sent.append(text)))
    one = visit(ONE_BLOCK, page=page, asks_identity=True)
    one.person.play("identity")
    page.locator("[name=name]").fill(one.person.name)
    assert sent
    assert not any('"screen"' in text for text in sent)

    address = f"ws://127.0.0.1:{idle_lab.port}/sessions/{one.session.id}/socket"
    login = cookie_header(idle_lab, new_staff(idle_lab))
    with connect(address, additional_headers=login, max_queue=None) as staff:

        def watch_for(**wanted):
            staff.send("watching")
            while not wanted.items() <= (view := next_screen(staff)).items():
                assert one.person.name not in json.dumps(view)
            return view

        assert watch_for(page="identity") == {"kind": "page", "page": "identity"}
        one.person.play("stimulus")
        picture = watch_for(kind="stimulus")["picture"]
        one.person.press(2)
        assert watch_for(pressed=2) == {"kind": "stimulus", "picture": picture, "pressed": 2}


def next_screen(staff):
    while "screen" not in (message := json.loads(staff.recv(30))):
        pass
    return message["screen"]
