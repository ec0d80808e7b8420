"""The steps from the link to the completion code."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from rlwm.design import PRESETS
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.questions import Question
from rlwm_lab.domain.steps import Outside, Welcome
from rlwm_lab.tables.sessions import GoNoGoTrial
from rlwm_lab.tables.studies import Identity, Study
from tests.frontend.task.visit import ONE_BLOCK, Visit
from tests.support.participant import TINY
from tests.support.waiting import eventually

ROUND_TRIP = re.compile(r'"round_trip_ms":\d')
ANDROID = "Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 Chrome/130.0 Mobile Safari/537.36"


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)


def test_whole_session_by_keyboard_alone_stores_what_was_said_and_pressed(visit, new_page):
    page, errors, heard = new_page(), [], []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda text: heard.append(text)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    design = TINY.changed(practice_trials=2, practice_set_size=2, go_no_go_practice_trials=2)
    taker = visit(design, page=page, **dict(Procedure()))
    person = taker.person
    person.play("consent")
    keys(page, "Space", "Tab", "Enter")  # a stray space is no consent
    person.sees("identity")
    keys(page, "Tab", *"Ana", "Enter", "Enter", "Enter")  # by way of the optional contact
    person.sees("questions")
    keys(page, "Tab", "3", "1", "Tab", "ArrowRight", "Tab", "Enter")
    person.sees("room")
    person.play("break")
    expect(page.locator("progress")).to_have_attribute("value", "0.5")
    eventually(lambda: page.evaluate("true") and any(map(ROUND_TRIP.search, heard)))
    person.play("debrief")
    keys(page, "Tab", *"Fun", "Tab", "Enter")
    person.sees("complete")

    expect(page.locator(".code")).to_have_text(taker.details.completion_code)
    assert [trial.action for trial in taker.trials] == person.pressed
    phases = [trial.phase for trial in taker.trials]
    assert phases == ["practice"] * 2 + ["learning"] * 8 + ["test"] * 4
    assert taker.trials[-1].round_trip_ms > 0
    assert [bool(trial.feedback_ms) for trial in taker.trials] == [True] * 10 + [False] * 4
    assert len(taker.lab.rows(GoNoGoTrial, session_id=taker.session.id)) == 4
    assert taker.lab.rows(Identity, person_id=taker.session.person_id)[0].stated_name == "Ana"
    assert taker.details.answers == {"age": "31", "sex": "male"}
    assert [entry.text for entry in taker.entries("comment")] == ["Fun"]
    system = taker.details.system
    assert system.isolated
    assert system.clock_resolution_ms < 0.1 < system.refresh_hz
    assert not errors
    assert not taker.set_aside
    taker.await_empty_browser()

    assert page.reload().status == 410
    expect(page.locator(".stage")).to_contain_text("You have finished")
    expect(page.locator(".code")).to_have_text(taker.details.completion_code)


def test_blocks_that_end_on_performance_end_where_the_server_ends_them(visit):
    design = ONE_BLOCK.changed(
        presentations=2, max_presentations=9, stop_correct=2, stop_window=2, keys=("j", "k")
    )
    taker = visit(design)
    taker.person.play("stimulus")
    with taker.lab.database.read() as db:
        [block] = db.get(type(taker.details), taker.session.id).snapshot.plan.learning
    outcomes = []
    while not block.is_over(outcomes):
        right = block.correct_actions[block.sequence[len(outcomes)] - 1]
        outcomes.append(len(outcomes) != 2)
        taker.person.play("stimulus")
        taker.person.press(right if outcomes[-1] else 3 - right)
    taker.person.sees("complete")
    assert [trial.correct for trial in taker.trials] == outcomes
    assert len(outcomes) < len(block.sequence)


def test_a_failed_quiz_names_the_wrong_answer_and_asks_only_that_again(visit):
    taker = visit()
    taker.person.play("quiz")
    for option in taker.page.locator("legend + .option input").all():
        option.check()
    taker.person.click("continue")
    taker.person.sees("quiz_failed")
    correction = "Can the right key for a picture change? No, it stays the same"
    expect(taker.page.locator(".stage .note")).to_have_text([correction])
    keys(taker.page, "Space")
    expect(taker.page.locator("legend")).to_have_text(["Can the right key for a picture change?"])
    for earlier in ("rules", "instructions"):
        taker.person.click("previous")
        taker.person.sees(earlier)
    taker.person.play("preview")
    eventually(lambda: taker.entries("comprehension_failed"))


def test_declining_is_confirmed_and_ends_the_session(visit):
    taker = visit()
    taker.person.play("consent")
    for button in ("decline", "back", "decline", "end"):
        taker.person.click(button)
    taker.person.sees("declined")
    assert taker.status == "declined"


def test_consent_is_to_the_text_that_holds_when_start_is_pressed(visit):
    taker = visit()
    taker.person.sees("start")
    wording = "<b>New</b> {terms}\n\n- one\n- two"
    with taker.lab.database.write() as db:
        study = db.get(Study, taker.study.id)
        changes = {"texts": {"en": {"consent": wording}}, "consent_version": 2}
        study.procedure = study.procedure.model_copy(update=changes)
    taker.person.play("consent")
    expect(taker.page.locator(".page p")).to_have_text("<b>New</b> {terms}")
    expect(taker.page.locator(".page li")).to_have_text(["one", "two"])
    taker.person.click("agree")
    assert eventually(lambda: taker.lab.session(taker.session).consent_version) == 2


def test_outside_task_opens_in_a_new_tab_and_optional_questions_may_stay_empty(visit, idle_lab):
    outside = Outside(url=f"{idle_lab.url}/healthz?id={{participant}}")
    question = Question(name="hand", kind="text", label="Hand", required=False)
    taker = visit(steps=(Welcome(), outside), questions=(question,))
    taker.person.play("outside")
    with taker.page.context.expect_page() as opened:
        taker.page.get_by_role("link").click()
    opened.value.wait_for_url(f"**/healthz?id={taker.session.participant}")
    eventually(lambda: len(taker.entries("step_started")) == 2)
    taker.person.play()
    assert taker.details.answers == {}


def test_phone_is_turned_away_and_its_link_stays_good(visit, new_page):
    size = {"width": 390, "height": 800}
    taker = visit(page=new_page(user_agent=ANDROID, is_mobile=True, has_touch=True, viewport=size))
    taker.person.sees("phone")
    assert taker.status == "invited"


def test_small_window_is_asked_to_grow_before_the_link_is_used(visit, new_page):
    page = new_page(viewport={"width": 500, "height": 600})
    page.add_init_script("Element.prototype.requestFullscreen = () => Promise.reject()")
    taker = visit(page=page)
    taker.person.play("small_screen")
    assert taker.status == "invited"
    page.set_viewport_size({"width": 900, "height": 600})
    taker.person.play("equipment")


def test_fetching_a_link_does_not_use_it_up(idle_lab):
    taker = Visit(idle_lab, idle_lab.url, language="es")
    for method in ("GET", "HEAD", "GET"):
        response = httpx.request(method, taker.link, verify=False)
        assert response.status_code == 200
    assert 'lang="es"' in response.text
    assert taker.status == "invited"


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ("", "This link does not work"),
        ("de-DE,de;q=0.9", "This link does not work"),
        ("pt-PT,en;q=0.5", "Este link não funciona"),
        ("pt-BR", "Este link não funciona"),
        ("es-MX,es;q=0.9", "Este enlace no funciona"),
    ],
)
def test_wrong_link_gets_a_plain_page_in_the_browsers_language(idle_lab, asked, words):
    headers = {"Accept-Language": asked}
    response = httpx.get(f"{idle_lab.url}/p/nothing", headers=headers, verify=False)
    assert response.status_code == 404
    assert f"<h1>{words}</h1>" in response.text


def test_default_task_loads_in_under_500_kb_from_our_server_alone(visit, wifi, new_page):
    page, addresses = new_page(), []
    page.on("request", lambda request: addresses.append(request.url))
    taker = visit(PRESETS["weydmann2023"], page=page)
    taker.person.play("preview")
    taker.await_offline_copy()
    assert sum("/pictures/" in line for line in wifi.requests) == 66
    assert wifi.bytes_down < 500_000
    assert all(address.startswith(wifi.url) for address in addresses)
