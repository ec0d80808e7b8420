"""Whatever the network does, every trial is stored, and stored once."""

import pytest
from playwright.sync_api import expect

from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.sessions import SessionDetails
from tests.frontend.task.computer import LAN_HOST
from tests.frontend.task.network import Wifi
from tests.frontend.task.visit import ONE_BLOCK, Visit
from tests.support.waiting import eventually, free_port

ASKS_BEFORE_LEAVING = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
MEDDLE = """() => {
  const real = fetch;
  window.meddling = { holdsAcks: true, saysRetry: false, held: [] };
  window.fetch = async (url, request) => {
    const replies = await (await real(url, request)).json();
    const isAck = replies[0]?.type === "ack";
    if (isAck && meddling.holdsAcks) await new Promise((release) => meddling.held.push(release));
    if (!isAck && meddling.saysRetry) replies.push({ type: "problem", code: "retry" });
    return Response.json(replies);
  };
}"""


def transport(taker):
    [presence] = eventually(lambda: taker.lab.rows(Presence, session_id=taker.session.id))
    return presence.transport


def test_step_runs_to_its_end_offline_and_uploads_after_the_wifi_returns(visit, wifi):
    taker = visit(ONE_BLOCK.changed(set_sizes=(2, 2), presentations=2))
    taker.person.play("preview")
    wifi.drop()
    taker.person.play("wait_upload")
    expect(taker.page.locator(".saving")).to_contain_text("Offline")
    assert not taker.trials
    assert taker.page.evaluate(ASKS_BEFORE_LEAVING)
    wifi.is_down = False
    taker.finishes_with_every_press_stored_once()
    assert not taker.page.evaluate(ASKS_BEFORE_LEAVING)
    assert all(trial.feedback_ms for trial in taker.trials)


def test_uploads_do_not_stall_on_a_socket_that_has_silently_died(visit, wifi):
    taker = visit()
    taker.person.play(trials=2)
    wifi.stall()
    taker.finishes_with_every_press_stored_once()


def test_resending_after_a_lost_acknowledgement_doubles_nothing(visit, wifi):
    taker = visit()
    taker.person.play(trials=2)
    taker.await_trials(2)
    eventually(lambda: not taker.page.evaluate(ASKS_BEFORE_LEAVING))
    wifi.is_deaf = True
    taker.person.play(trials=1)
    taker.await_trials(3)
    assert taker.page.evaluate(ASKS_BEFORE_LEAVING)
    wifi.drop()
    wifi.is_deaf = wifi.is_down = False
    taker.finishes_with_every_press_stored_once()


def test_acknowledgement_that_is_overtaken_over_http_is_not_taken_for_a_gap(visit, wifi):
    wifi.blocks_sockets = True
    taker = visit()
    taker.person.play("stimulus")
    eventually(lambda: not taker.page.evaluate(ASKS_BEFORE_LEAVING))
    taker.page.evaluate(MEDDLE)
    taker.person.play(trials=2)
    taker.page.evaluate("Object.assign(meddling, {holdsAcks: false, saysRetry: true})")
    eventually(lambda: not taker.page.evaluate(ASKS_BEFORE_LEAVING))
    taker.page.evaluate("Object.assign(meddling, {holdsAcks: true, saysRetry: false})")
    taker.person.play(trials=1)
    taker.page.evaluate("meddling.holdsAcks = false; meddling.held.forEach((release) => release())")
    taker.finishes_with_every_press_stored_once()


def test_blocked_sockets_fall_back_to_http_and_are_tried_again(visit, wifi):
    wifi.blocks_sockets = True
    taker = visit()
    taker.person.play(trials=2)
    taker.await_trials(2)
    assert transport(taker) == "http"
    taker.control("chat", text="Over HTTP")
    taker.page.locator(".bar [name=help]").click()
    expect(taker.page.locator(".chat")).to_contain_text("Over HTTP")
    taker.page.keyboard.press("Escape")
    wifi.blocks_sockets = False
    eventually(lambda: transport(taker) == "socket")
    taker.finishes_with_every_press_stored_once()


def test_redirect_waits_for_the_last_upload(visit, wifi, idle_lab):
    taker = visit()
    with idle_lab.database.write() as db:
        db.get(SessionDetails, taker.session.id).redirect_url = f"{idle_lab.url}/healthz"
    taker.page.clock.install()
    taker.person.play(trials=5)
    wifi.drop()
    taker.person.play("wait_upload")
    taker.page.clock.fast_forward(60_000)
    taker.person.sees("wait_upload")
    assert taker.status == "running"
    wifi.is_down = False
    taker.page.wait_for_url("**/healthz")
    assert [trial.action for trial in taker.trials] == taker.person.pressed


def test_no_picture_is_fetched_once_the_trials_have_begun(visit, wifi):
    taker = visit(ONE_BLOCK.changed(set_sizes=(2, 2), presentations=2))
    taker.person.play("preview")
    # Its own listener sees what the cache answers too, which the line does not.
    requests = []
    taker.page.on(
        "request", lambda request: request.resource_type == "image" and requests.append(request.url)
    )
    taker.person.play()
    assert not requests
    fetched = [line for line in wifi.requests if "/pictures/" in line]
    assert len(fetched) == len(set(fetched)) == 4


def test_pictures_that_fail_to_load_are_waited_for(visit, new_page):
    page = new_page(service_workers="block")
    page.route("**/pictures/**", lambda route: route.abort())
    taker = visit(page=page)
    taker.person.play("wait_pictures")
    page.unroute("**/pictures/**")
    taker.finishes_with_every_press_stored_once()


def test_start_can_be_pressed_again_when_the_server_was_out_of_reach(visit, wifi):
    taker = visit()
    taker.person.sees("start")
    wifi.drop()
    taker.person.click("start")
    expect(taker.page.locator(".note")).to_contain_text("could not reach")
    wifi.is_down = False
    taker.person.play("consent")


@pytest.fixture
def proxied(new_lab):
    port = free_port()
    url = f"http://{LAN_HOST}:{port}/psy/lab"
    lab = new_lab(public_url=url, worker=False).start()
    proxy = Wifi(lab.port, port=port)
    proxy.strips = b"/psy/lab"
    yield Visit(lab, url), proxy
    proxy.close()


def test_it_works_on_plain_http_behind_a_proxy_under_a_sub_path(proxied, computer):
    route, proxy = proxied
    route.open(computer.context.new_page())
    assert not route.page.evaluate("isSecureContext")
    route.person.play(trials=2)
    route.reload()
    route.finishes_with_every_press_stored_once()
    assert transport(route) == "socket"
    assert all(" /psy/lab/" in request for request in proxy.requests)
