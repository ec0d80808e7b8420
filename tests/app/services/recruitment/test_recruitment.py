"""Against stand-ins that do as Prolific and SONA document: fill in the link, take the return."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from rlwm_lab.store.schema import now
from rlwm_lab.tables.sessions import Session, SessionDetails, Trial
from rlwm_lab.tables.studies import Identity
from tests.support.participant import Participant
from tests.support.recruiting import FILLED_IN, PID, Recruiting, task_page
from tests.support.staff import stranger
from tests.support.waiting import eventually
from tests.support.wire import Wire


@pytest.fixture
def stand_in():
    """The platform's side of the return: it notes the addresses that it is asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("platform", "who", "pasted", "returned"),
    [
        ("prolific", PID, "/submissions/complete?cc=C1AB", "/submissions/complete?cc=C1AB"),
        (
            "sona",
            "30039",
            "/webstudy_credit.aspx?experiment_id=123&credit_token=4e48f9&survey_code=XXXX",
            "/webstudy_credit.aspx?experiment_id=123&credit_token=4e48f9&survey_code=30039",
        ),
    ],
)
def test_a_recruit_is_sent_back_only_when_finished(
    sqlite_lab, stand_in, platform, who, pasted, returned
):
    study = Recruiting(sqlite_lab, platform=platform, completion_url=stand_in.url + pasted)
    wire = Wire(sqlite_lab.url + task_page(study.join(who)))
    assert not wire.begun.script.procedure.asks_identity
    assert stand_in.url not in wire.begun.model_dump_json() + str(wire.state())
    sqlite_lab.play(study.sessions)
    state = wire.state()
    httpx.get(state["redirect_url"], verify=False)
    assert stand_in.asked == [returned]
    assert (state["completion_code"] == "C1AB") == (platform == "prolific")


def test_a_browser_goes_from_the_open_link_through_the_labs_consent_back_to_prolific(
    sqlite_lab, stand_in, new_page
):
    study = Recruiting(sqlite_lab, completion_url=f"{stand_in.url}/submissions/complete?cc=C1AB")
    consent = {"text:consent": "Our <b>own</b> consent"}
    study.pi.post(f"/studies/{study.study.id}/settings/texts", data=consent).raise_for_status()
    page = new_page()
    participant = Participant(page, study.link_of(PID))
    expect(page.get_by_text("can follow your session live")).to_be_visible()
    with page.expect_navigation():
        page.get_by_role("button", name="Start").click()
    participant.sees("consent")
    expect(page.get_by_text("Our <b>own</b> consent")).to_be_visible()
    pressed = participant.play()
    eventually(lambda: "/submissions/complete?cc=C1AB" in stand_in.asked)
    [session] = study.sessions
    assert (session.status, session.consent_version) == ("complete", 2)
    assert len(sqlite_lab.rows(Trial, session_id=session.id)) == len(pressed) == 12


def test_a_get_takes_no_place_and_a_returning_id_resumes_even_after_closing(lab):
    study = Recruiting(lab)
    assert "<button" in stranger(lab).get(study.link_of(PID)).text
    assert not study.sessions
    browser = stranger(lab)
    first = task_page(browser.post(study.link_of(PID)))
    [identity] = lab.rows(Identity, person_id=study.sessions[0].person_id)
    [details] = lab.rows(SessionDetails, session_id=study.sessions[0].id)
    ids = identity.recruitment_id, details.recruitment_study_id, details.recruitment_session_id
    assert ids == (PID, *FILLED_IN.values())

    study.pi.post(study.page, data={"platform": "prolific", "places": 2}).raise_for_status()
    assert "not taking participants" in study.join("another").text
    assert (
        task_page(browser.post(study.link_of(PID)))
        == task_page(browser.get(study.link_of(PID)))
        == first
    )
    assert Wire(lab.url + task_page(study.join(PID))).run == 1
    assert len(study.sessions) == 1


def test_a_rush_neither_exceeds_the_places_nor_doubles_anyone(lab):
    study = Recruiting(lab, places=3)
    with ThreadPoolExecutor(12) as threads:
        answers = list(threads.map(study.join, [f"id{n // 2}" for n in range(12)]))
    assert sorted(answer.status_code for answer in answers) == [200] * 6 + [403] * 6
    assert len(study.sessions) == 3


def test_declining_or_a_long_silence_frees_a_place(sqlite_lab):
    study = Recruiting(sqlite_lab, places=1)
    wire = Wire(sqlite_lab.url + task_page(study.join("first")))
    assert "All places" in study.join("second").text
    wire.send([wire.record("consent", version=1, agreed=False)])
    assert study.join("second").is_success
    assert not study.join("third").is_success
    with sqlite_lab.database.write() as db:
        theirs = update(Session).filter_by(study_id=study.study.id)
        db.execute(theirs.values(created_at=now() - timedelta(hours=3)))
    assert study.join("third").is_success


def test_wrong_links_and_completion_urls_get_a_plain_message(sqlite_lab):
    study, client = Recruiting(sqlite_lab), stranger(sqlite_lab)
    for link in (study.link, study.link.partition("?")[0]):
        assert "open the study again from Prolific" in client.post(link).text
    assert client.get(f"/join/wrong?PROLIFIC_PID={PID}").status_code == 404
    assert not study.sessions
    for url, message in (("C1AB", "whole address"), ("https://example.org/", "looks like")):
        assert (
            message in study.pi.post(study.page, data=study.settings | {"completion_url": url}).text
        )
