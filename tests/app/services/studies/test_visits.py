from datetime import timedelta

import pytest

from rlwm_lab.domain.repeats import Repeat
from rlwm_lab.domain.steps import GoNoGo, Learning
from rlwm_lab.store.schema import now
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session, SessionDetails, Trial
from tests.support.downloads import Downloads
from tests.support.participant import TINY
from tests.support.recruiting import FILLED_IN, PID, Recruiting, task_page
from tests.support.staff import staff_client, stranger
from tests.support.supervision import at_work
from tests.support.wire import Wire

URL = "https://app.prolific.com/submissions/complete?cc="


def plan(pi, study, *windows):
    form = {
        "earliest_days": [window[0] for window in windows],
        "latest_days": [window[1] for window in windows],
    }
    return pi.post(f"/studies/{study.id}/settings/steps/visits", data=form)


def ended(lab, session, days_ago):
    with lab.database.write() as db:
        db.get(Session, session.id).ended_at = now() - timedelta(days_ago)


def test_everyone_has_the_planned_visits_but_for_those_who_left(lab):
    study = lab.new_study(TINY)
    pi = staff_client(lab, "pi", study)

    def labels():
        return sorted(session.participant for session in lab.rows(Session, study_id=study.id))

    def decline(session):
        wire = Wire(lab.link(session))
        wire.send([wire.record("consent", version=1, agreed=False)])

    decline(lab.invite(study, 2)[0])
    assert "last day" in plan(pi, study, (7, 3)).json()["message"]
    plan(pi, study, (7, ""), (7, 9)).raise_for_status()
    decline(lab.invite(study, 2)[0])
    assert labels() == [
        *("P001", "P002", "P002-v2", "P002-v3"),
        *("P003", "P004", "P004-v2", "P004-v3"),
    ]
    [booked] = lab.rows(Session, study_id=study.id, participant="P004-v3")
    with lab.database.write() as db:
        db.add(Appointment(session_id=booked.id, starts_at=now() + timedelta(400)))
    plan(pi, study, (7, "")).raise_for_status()
    assert labels() == ["P001", "P002", "P002-v2", "P003", "P004", "P004-v2", "P004-v3"]


@pytest.mark.slow
def test_a_visit_opens_when_it_is_due_with_its_own_steps(lab):
    steps = [Learning(visits=(1,)), GoNoGo(visits=(2,))]
    study = lab.new_study(TINY, steps=steps, repeats=[Repeat(earliest_days=7, latest_days=10)])
    pi = staff_client(lab, "pi", study)
    assert "set for visit 2" in plan(pi, study).json()["message"]
    [first] = lab.invite(study)
    [second] = lab.rows(Session, study_id=study.id, visit=2)

    def listed(state):
        return "P001-v2" in pi.get(f"/studies/{study.id}/people?state={state}").text

    def is_shut():
        page = stranger(lab).get(lab.link(second)).text
        return "too early" in page and stranger(lab).post(f"{lab.link(second)}/begin").is_error

    assert is_shut()
    lab.play([first])
    ended(lab, first, 6.9)
    assert is_shut()
    assert listed("not_due")
    assert "P001-v2" not in pi.get("/today").text
    assert "It opens on" in stranger(lab).get(lab.link(second)).text
    for days, state in ((7.1, "due"), (10.1, "late")):
        ended(lab, first, days)
        assert listed(state)
        assert "P001-v2" in pi.get("/today").text
    ended(lab, first, 1)
    with lab.database.write() as db:
        db.add(Appointment(session_id=second.id, starts_at=now() + timedelta(minutes=30)))
    lab.play([second])
    assert [lab.session(session).progress.position.go_no_go for session in (first, second)] == [
        0,
        2,
    ]
    assert not lab.rows(Trial, session_id=second.id)


def test_a_no_show_is_still_due(lab):
    study = lab.new_study(TINY, repeats=[Repeat(earliest_days=7, latest_days=10)])
    pi, [first] = staff_client(lab, "pi", study), lab.invite(study)
    [second] = lab.rows(Session, study_id=study.id, visit=2)
    lab.play([first])
    ended(lab, first, 9)
    with lab.database.write() as db:
        db.add(Appointment(session_id=second.id, starts_at=now() - timedelta(days=2)))
    pi.post(f"/sessions/{second.id}/no-show").raise_for_status()
    assert "P001-v2" in pi.get("/today").text


def test_one_withdrawal_counts_once_however_many_visits_it_ends(lab):
    study = lab.new_study(TINY, repeats=[Repeat()])
    person, files = at_work(lab, study), Downloads(lab, study)
    person.send([person.record("withdrawal", erase=False)])
    assert files.table("sessions")["status"].tolist() == ["withdrawn", "cancelled"]
    listed = files.pi.get(f"{files.path}/people?state=withdrawn").text
    assert "P001" in listed
    assert "P001-v2" not in listed


@pytest.mark.slow
def test_a_wave_finds_the_next_visit_and_its_code_and_an_id_alone_neither(lab):
    study = Recruiting(lab, completion_url=URL + "ONE")
    plan(study.pi, study.study, (7, "")).raise_for_status()
    urls = {"completion_url": [URL + "ONE", URL + "TWO"]}
    study.pi.post(study.page, data=study.settings | urls).raise_for_status()
    owner, link = stranger(lab), study.link_of(PID)

    def come(browser, wave):
        return browser.post(link.replace(FILLED_IN["{{%STUDY_ID%}}"], wave))

    come(owner, "first")
    first, second = study.sessions
    lab.play([first])
    assert come(owner, "second").status_code == 403
    assert "It opens on" in come(stranger(lab), "second").text
    ended(lab, first, 8)
    assert task_page(come(owner, "first")) == f"/p/{first.token}"
    assert second.token not in task_page(come(stranger(lab), "made-up"))
    assert task_page(come(owner, "second")) == f"/p/{second.token}"
    lab.play([second])
    details = [lab.rows(SessionDetails, session_id=session.id)[0] for session in study.sessions]
    found = [(detail.recruitment_study_id, detail.completion_code) for detail in details]
    assert found == [("first", "ONE"), ("second", "TWO")]
