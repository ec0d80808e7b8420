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
    taker = visit(supervised=True, steps=RELEASED, asks_identity=True)
    expect(taker.page.locator(".stage")).to_contain_text("can follow your session live")
    taker.person.play("wait_identity")
    expect(taker.page.locator(".stage")).to_contain_text("confirm who you are")
    wifi.drop()
    taker.control("release", step=1)
    wifi.is_down = False
    taker.person.sees("instructions")
    assert len(taker.entries("step_started")) == 1
    taker.person.play("rules")
    eventually(lambda: len(taker.entries("step_started")) == 2)


def test_pause_and_chat_wait_for_the_end_of_the_trial(visit):
    taker = visit()
    taker.person.play(trials=1)
    taker.control("chat", text="<i>Are you well?</i>")
    taker.control("pause")
    taker.await_state(lambda state: state["paused"])
    taker.person.sees("stimulus")
    expect(taker.page.locator(".help")).to_be_hidden()

    taker.person.play("paused")
    expect(taker.page.locator(".chat .staff")).to_contain_text("<i>Are you well?</i>")
    eventually(lambda: taker.entries("paused"))
    assert len(taker.trials) == 2
    taker.reload()
    taker.person.sees("paused")
    expect(taker.page.locator(".help")).to_be_hidden()
    taker.control("resume")
    taker.finishes_with_every_press_stored_once()
    assert all(trial.focused for trial in taker.trials)


def test_writing_for_help_mid_trial_answers_nothing_and_marks_the_trial(visit):
    taker = visit()
    taker.person.play("stimulus")
    taker.person.ask_for_help()
    message = taker.page.locator(".help [name=message]")
    message.press_sequentially("cbm ")
    message.evaluate("input => input.value += '\\ud83d'")  # half of an emoji
    message.press("Enter")
    assert eventually(lambda: taker.entries("chat"))[0].text == "cbm \ufffd"
    assert taker.entries("help_asked")
    assert not taker.trials
    taker.page.keyboard.press("Escape")
    taker.person.play("away")
    taker.finishes_with_every_press_stored_once()
    assert [trial.focused for trial in taker.trials] == [False] + [True] * 5


def test_stop_keeps_the_trials_done_offline(visit, wifi):
    taker = visit()
    taker.person.play("stimulus")
    eventually(lambda: len(taker.entries("step_started")) == 2)
    wifi.drop()
    taker.person.play(trials=2)
    taker.control("stop", reason="Unwell")
    wifi.is_down = False
    taker.person.sees("stopped")
    assert [trial.action for trial in taker.trials] == taker.person.pressed
    taker.await_empty_browser()


def test_erasure_empties_the_browser_too(visit, wifi):
    taker = visit()
    taker.person.play("stimulus")
    taker.await_offline_copy()
    wifi.drop()
    taker.person.play(trials=1)
    taker.control("erase", code=taker.session.participant)
    wifi.is_down = False
    taker.person.sees("gone")
    taker.await_empty_browser()


def test_withdrawal_stops_the_task_at_once_even_offline_and_can_ask_for_erasure(visit, wifi):
    taker = visit(reviews_erasures=True)
    taker.person.play(trials=1)
    wifi.drop()
    taker.person.withdraw(erase=True)
    taker.person.sees("wait_upload")
    wifi.is_down = False
    taker.person.sees("erasure")
    assert taker.status == "withdrawn"
    assert taker.entries("erasure_asked")


def test_mirror_gets_screens_and_presses_only_when_watched_and_nothing_that_is_typed(
    visit, new_page, idle_lab
):
    page, sent = new_page(), []
    page.on("websocket", lambda socket: socket.on("framesent", lambda text: sent.append(text)))
    taker = visit(ONE_BLOCK, page=page, asks_identity=True)
    taker.person.play("identity")
    page.locator("[name=name]").fill(taker.person.name)
    assert sent
    assert not any('"screen"' in text for text in sent)

    address = f"ws://127.0.0.1:{idle_lab.port}/sessions/{taker.session.id}/socket"
    login = cookie_header(idle_lab, new_staff(idle_lab))
    with connect(address, additional_headers=login, max_queue=None) as staff:

        def watch_for(**wanted):
            staff.send("watching")
            while not wanted.items() <= (view := next_screen(staff)).items():
                assert taker.person.name not in json.dumps(view)
            return view

        assert watch_for(page="identity") == {"kind": "page", "page": "identity"}
        taker.person.play("stimulus")
        picture = watch_for(kind="stimulus")["picture"]
        taker.person.press(2)
        assert watch_for(pressed=2) == {"kind": "stimulus", "picture": picture, "pressed": 2}


def next_screen(staff):
    while "screen" not in (message := json.loads(staff.recv(30))):
        pass
    return message["screen"]
