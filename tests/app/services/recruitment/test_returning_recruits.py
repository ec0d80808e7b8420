"""A recruitment ID is no secret, so by itself it lets someone go on and no more."""

import httpx
import pytest
from playwright.sync_api import expect

from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.presence import Presence
from tests.support.downloads import Downloads
from tests.support.offline import all_rows
from tests.support.participant import Participant
from tests.support.recruiting import FILLED_IN, PID, Recruiting, task_page
from tests.support.staff import stranger
from tests.support.waiting import eventually
from tests.support.wire import Wire

URL = "https://app.prolific.com/submissions/complete?cc="


def link_for(study, who=PID):
    return study.lab.url + task_page(study.join(who))


def test_an_id_alone_reads_nothing_decides_nothing_and_takes_no_live_session(lab):
    study = Recruiting(lab)
    owner = Wire(link_for(study))
    owner.send([*owner.welcome(), owner.record("chat", text="My secret")])
    [session] = study.sessions
    guessed = link_for(study)
    assert guessed != owner.link
    with owner.socket():
        eventually(lambda: lab.rows(Presence, session_id=session.id, online=True))
        assert httpx.post(f"{guessed}/begin", verify=False).status_code == 409
        erase = {"type": "records", "run": 1, "records": [owner.record("withdrawal", erase=True)]}
        for message in ({"type": "hello", "run": 1}, erase):
            assert (
                "secret" not in httpx.post(f"{guessed}/messages", json=message, verify=False).text
            )
    eventually(lambda: lab.rows(Presence, session_id=session.id, online=False))

    guest = Wire(guessed)
    assert not guest.send(guest.trials(2))["refused"]
    guest.send([guest.record("chat", text="Back again"), guest.record("withdrawal", erase=True)])
    assert [line["text"] for line in guest.state()["chat"]] == ["Back again"]
    assert lab.session(session).status == "running"
    assert lab.rows(Alert, session_id=session.id, kind="withdrawal_asked", detail="with erasure")


def test_a_recruit_goes_on_in_another_browser_once_the_first_is_closed(sqlite_lab, new_page):
    study = Recruiting(sqlite_lab)
    first = Participant(new_page(), link_for(study))
    first.play(trials=2)
    second = Participant(new_page(), link_for(study))
    second.click("here")
    expect(second.page.get_by_text("still open in another browser")).to_be_visible()
    first.page.close()
    eventually(lambda: sqlite_lab.rows(Presence, session_id=study.sessions[0].id, online=False))
    second.click("here")
    second.play()


@pytest.mark.slow
def test_guessing_ids_is_slowed_but_a_known_browser_is_not(sqlite_lab):
    study, browser = Recruiting(sqlite_lab, platform="sona", places=1), stranger(sqlite_lab)
    browser.post(study.link_of("77"))
    codes = [study.join(str(guess)).status_code for guess in range(100, 140)]
    assert codes[0] == 403
    assert codes[-1] == study.join("77").status_code == 429
    assert browser.get(study.link_of("77")).is_success


def test_declining_leaves_a_count_and_what_recognises_a_return(lab):
    study, who = Recruiting(lab), f"declines{lab.port}"
    wire = Wire(link_for(study, who))
    declining = [
        wire.record("event", event="step_started"),
        wire.record("consent", version=1, agreed=False),
    ]
    assert wire.send(declining)["stored"] == wire.send(declining)["stored"] == 2
    files = Downloads(lab, study.study).files()
    assert who not in str(all_rows(lab))
    assert not [name for name, text in files.items() if "P001" in text]
    assert "n_declined = 1" in files["settings.toml"]
    assert '"status": "declined"' in httpx.get(link_for(study, who), verify=False).text
    assert len(study.sessions) == 1


def test_a_completion_url_reaches_those_who_began_before_it_and_each_wave_has_its_own(lab):
    study = Recruiting(lab)
    first = Wire(link_for(study))
    lab.play(study.sessions)
    study.pi.post(study.page, data=study.settings | {"completion_url": URL + "ONE"})
    assert first.state()["completion_code"] == "ONE"

    study.pi.post(study.page, data=study.settings | {"completion_url": URL + "TWO"})
    next_wave = study.link_of(PID).replace(FILLED_IN["{{%STUDY_ID%}}"], "wave2")
    second = Wire(lab.url + task_page(stranger(lab).post(next_wave)))
    assert [session.participant for session in study.sessions] == ["P001", "P001-v2"]
    lab.play(study.sessions[1:])
    assert (first.state()["completion_code"], second.state()["completion_code"]) == ("ONE", "TWO")


def test_sonas_server_side_url_is_refused(sqlite_lab):
    study = Recruiting(sqlite_lab, platform="sona")
    url = "https://x.sona-systems.com/services/SonaAPI.svc/WebstudyCredit?experiment_id=1&credit_token=a"
    assert (
        "client-side"
        in study.pi.post(study.page, data=study.settings | {"completion_url": url}).text
    )
