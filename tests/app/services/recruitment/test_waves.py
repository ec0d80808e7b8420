"""Nobody passes as a visit that they are not at."""

import re

import pytest

from rlwm_lab.tables.sessions import SessionDetails
from tests.app.services.studies.test_visits import URL, ended, plan
from tests.support.recruiting import FILLED_IN, Recruiting
from tests.support.staff import stranger

SONA = "https://x.sona-systems.com/webstudy_credit.aspx?experiment_id={}&credit_token=a&survey_code=XXXX"


def at_second_wave(lab, who, platform, urls):
    """A study in which one person's second visit is due."""
    study = Recruiting(lab, platform=platform, places=9)
    plan(study.pi, study.study, (7, "")).raise_for_status()
    study.pi.post(study.page, data=study.settings | {"completion_url": urls}).raise_for_status()
    study.join(who).raise_for_status()
    lab.play(study.sessions[:1])
    ended(lab, study.sessions[0], 8)
    return study


@pytest.mark.parametrize("named", ["&visit=2", ""], ids=["its own link", "the first one's link"])
@pytest.mark.slow
def test_a_newcomer_to_a_later_wave_is_turned_away(lab, named):
    study = at_second_wave(lab, "a" * 24, "prolific", [URL + "ONE", URL + "TWO"])
    link = study.link_of("b" * 24).replace(FILLED_IN["{{%STUDY_ID%}}"], "second")
    answer = stranger(lab).post(link + named)
    assert answer.status_code == 403
    assert "only for people who have done its first part" in answer.text
    assert len(study.sessions) == 2
    assert "visit=1" in study.pi.get(study.page).text
    assert stranger(lab).post(link + "&visit=1").is_success


def test_a_second_sign_up_on_sona_is_the_same_person_with_that_waves_credit(lab):
    study = at_second_wave(lab, "111", "sona", [SONA.format(1), SONA.format(2)])
    link, browser = study.link_of("222") + "&visit=2", stranger(lab)
    assert "Your code from last time" in browser.get(link).text
    for guess in ("", "WRONG"):
        assert browser.post(link, data={"code": guess}).status_code == 403

    def details():
        return [lab.rows(SessionDetails, session_id=session.id)[0] for session in study.sessions]

    code = details()[0].completion_code
    browser.post(link, data={"code": f" {code.lower()} "}).raise_for_status()
    lab.play(study.sessions[1:])
    assert [session.participant for session in study.sessions] == ["P001", "P001-v2"]
    credits = [re.findall(r"=(\d+)", detail.redirect_url) for detail in details()]
    assert credits == [["1", "111"], ["2", "222"]]
