"""What staff see is what happened, when it happened, and no button turns into another."""

import time

from playwright.sync_api import expect

from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.sessions import SetAside, Trial
from tests.support.staff import log_in, staff_client
from tests.support.supervision import NO_PRACTICE, Participant, at_work
from tests.support.waiting import eventually
from tests.support.wire import Wire

A_DAY_MS = 86_400_000
SLEEP_AN_HOUR = "{ const now = Date.now; Date.now = () => now() + 3600000; }"


def watch(page, lab, session):
    log_in(page, lab)
    page.goto(f"{lab.url}/sessions/{session.id}")
    return page


def click_where(page, box):
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.wait_for_timeout(500)


def test_trials_after_a_stop_are_set_aside_however_wrong_their_clock_is(lab):
    person = at_work(lab)
    before = person.trials(3)
    time.sleep(1)
    staff_client(lab).post(f"{person.path}/stop", data={"reason": "Guessing"}).raise_for_status()
    records = before + person.trials(41)
    for record in records:
        record["client_time_ms"] -= A_DAY_MS
    person.post(
        {"type": "records", "run": 1, "records": records, "sent_ms": time.time() * 1000 - A_DAY_MS}
    )
    assert len(lab.rows(Trial, session_id=person.id)) == 3
    assert len(lab.rows(SetAside, session_id=person.id, late=True)) == 41
    assert lab.rows(Alert, session_id=person.id, kind="played_on", detail="41 trials", active=True)


def test_what_is_done_offline_keeps_its_own_time(visit, wifi):
    taker = visit()
    taker.person.play(trials=1)
    wifi.drop()
    taker.person.ask_for_help()
    time.sleep(3)
    taker.person.say("Still here")
    wifi.is_down = False
    [chat], [call] = eventually(lambda: taker.entries("chat")), taker.entries("help_asked")
    assert (chat.time - call.time).total_seconds() > 2.9


def test_onsets_allow_for_a_sleep_in_which_the_pages_clock_stood_still(visit):
    taker = visit()
    taker.person.play(trials=1)
    taker.page.evaluate(SLEEP_AN_HOUR)
    taker.person.play(trials=2)
    first, _, third = taker.await_trials(3)
    assert 3600 < (third.client_time_ms - first.client_time_ms) / 1000 < 3660


def test_an_order_is_requested_until_the_browser_has_it(visit, wifi, new_page):
    taker = visit()
    taker.person.play(trials=1)
    page = watch(new_page(), taker.lab, taker.session)
    summary, chat = page.locator("[data-part=summary]"), page.locator(".chat")
    wifi.drop()
    taker.control("pause")
    taker.control("chat", text="Sorry, we must stop")
    expect(summary).to_contain_text("Pause requested", timeout=10_000)
    expect(chat).to_contain_text("Not delivered yet")
    wifi.is_down = False
    expect(summary).to_contain_text("Pause delivered")
    expect(chat).to_contain_text("Delivered, not shown yet")

    wifi.drop()
    taker.control("stop", reason="Unwell")
    expect(summary).to_contain_text("Stop requested")
    wifi.is_down = False
    taker.person.sees("stopped")
    expect(taker.page.locator(".stage")).to_contain_text("Sorry, we must stop")
    expect(summary).to_have_text("Stopped")
    expect(chat).to_contain_text("Shown")


def test_no_page_shows_a_stop_as_done_before_it_has_arrived(visit, wifi, new_page):
    taker = visit()
    taker.person.play(trials=1)
    page, root = watch(new_page(), taker.lab, taker.session), f"/studies/{taker.study.id}"
    wifi.drop()
    taker.control("stop", reason="Unwell")
    expect(page.locator(".mirror")).to_contain_text("has not reached them yet", timeout=10_000)

    def text_at(path, part="main"):
        page.goto(taker.lab.url + root + path)
        page.locator(part).get_by_text("P001").first.wait_for()
        return page.locator(part).inner_text()

    listings = [
        ("/people", "[aria-label=Participants] tbody"),
        (f"/people/{taker.session.person_id}", "main"),
    ]
    for path, part in [*listings, ("/board", "#live")]:
        assert "Stop requested" in (text := text_at(path, part)), path
        assert "Stopped" not in text, path
    expect(page.locator("#results tbody tr")).to_have_count(0)
    assert "Stopped" not in text_at("/lab-book")
    wifi.is_down = False
    eventually(lambda: taker.entries("stop_delivered"))
    for path, part in [*listings, ("/board", "#results"), ("/lab-book", "main")]:
        assert "Stopped" in text_at(path, part), path


def test_a_colleagues_pause_does_not_turn_mine_into_a_resume(idle_lab, new_page):
    person = at_work(idle_lab)
    page = watch(new_page(), idle_lab, person.session)
    pause = page.get_by_role("button", name="Pause")
    pause.hover()
    box = pause.bounding_box()
    staff_client(idle_lab).post(f"{person.path}/pause")
    expect(page.get_by_role("button", name="Resume")).to_be_enabled()
    click_where(page, box)
    assert idle_lab.session(person.session).paused


def test_a_colleagues_acknowledgement_does_not_turn_mine_into_a_release(idle_lab, new_page):
    lab, page = idle_lab, new_page()
    study = lab.new_study(NO_PRACTICE, supervised=True, asks_identity=False)
    person = Participant(lab, study)
    with person.online():
        eventually(lambda: "waiting_for_release" in person.active())
    log_in(page, lab)
    page.goto(f"{lab.url}/studies/{study.id}/board")
    acknowledge = page.get_by_role("button", name="Acknowledge")
    acknowledge.hover()
    box = acknowledge.bounding_box()
    staff_client(lab).post(f"{person.path}/acknowledge", data={"kind": "connection_lost"})
    expect(page.get_by_role("button", name="Release", exact=True)).to_be_visible()
    click_where(page, box)
    assert not person.entries("step_released")


def test_an_identity_is_confirmed_only_once_typed_and_again_if_retyped(idle_lab, new_page):
    [session] = idle_lab.invite(idle_lab.new_study(supervised=True))
    wire, staff = Wire(idle_lab.link(session)), staff_client(idle_lab)
    assert "not typed a name" in staff.post(f"/sessions/{session.id}/confirm-identity").text
    page = watch(new_page(), idle_lab, session)
    confirm = page.get_by_role("button", name="Confirm identity")
    expect(confirm).to_be_disabled()
    wire.send([wire.record("consent", version=1, agreed=True), wire.record("identity", name="One")])
    confirm.click()
    expect(confirm).to_be_hidden()
    wire.send([wire.record("identity", name="Another")])
    expect(page.locator("[data-part=stated]")).to_have_text("Another")
    expect(confirm).to_be_enabled()
