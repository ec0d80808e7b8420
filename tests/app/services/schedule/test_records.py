"""The schedule keeps what happened, and links survive the way to the participant."""

import re
from datetime import timedelta

import httpx
import pytest

from rlwm_lab.store.schema import now
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity
from tests.support.staff import new_staff, staff_client


def imported(lab, study, *lists):
    for content in lists:
        files, zone = {"file": ("list.csv", content.encode())}, {"time_zone": "UTC"}
        staff_client(lab).post(
            f"/studies/{study.id}/people/import", files=files, data=zone | {"store": "true"}
        ).raise_for_status()
    return [
        lab.rows(Identity, person_id=session.person_id)[0]
        for session in lab.rows(Session, study_id=study.id)
    ]


def test_namesakes_are_two_people_however_often_the_list_comes(sqlite_lab):
    twice = "name,email,phone\nSame Name,,\nSame Name,,\n"
    twice += "Other,a@example.org,12345\nOther,b@example.org,12345"
    assert len(imported(sqlite_lab, sqlite_lab.new_study(), twice, twice)) == 4


def test_an_address_that_is_added_later_doubles_nobody(sqlite_lab):
    lists = "name,email\nSome Name,", "name,email\nSome Name,a@example.org"
    assert [session.email for session in imported(sqlite_lab, sqlite_lab.new_study(), *lists)] == [
        "a@example.org"
    ]


@pytest.mark.parametrize(
    ("heading", "zone"),
    [
        ("Fuso horário do participante", "Manaus"),
        ("Participant's time-zone (IANA)", "Manaus"),
        ("Onde", "America/Manaus"),
    ],
)
def test_a_column_of_time_zones_is_not_skipped(sqlite_lab, heading, zone):
    content = f"nome,data,{heading}\nSome Name,2040-03-15 14:30,{zone}"
    assert imported(sqlite_lab, sqlite_lab.new_study(), content)[0].time_zone == "America/Manaus"


def test_a_change_of_experimenter_keeps_a_no_show_and_a_removed_one_is_freed(lab):
    study = lab.new_study()
    [session], pi = lab.invite(study), staff_client(lab, "pi", study)
    colleague, path = new_staff(lab, "experimenter", study), f"/sessions/{session.id}"
    booking = {"appointment": f"{now() - timedelta(hours=1):%Y-%m-%d %H:%M}", "time_zone": "UTC"}
    pi.post(f"{path}/appointment", data=booking)
    pi.post(f"{path}/no-show")
    pi.post(f"{path}/appointment", data=booking | {"experimenter": colleague.username})
    assert lab.rows(Appointment, session_id=session.id, no_show=True, experimenter_id=colleague.id)
    pi.post(f"/studies/{study.id}/settings/team/members/{colleague.id}/remove")
    assert lab.rows(Appointment, session_id=session.id, experimenter_id=None)
    changes = lab.rows(Entry, session_id=session.id, kind="experimenter_changed")
    assert [change.text for change in changes] == [colleague.name, "Not decided"]


def test_a_link_survives_mail_and_chat_programs(sqlite_lab):
    sessions = sqlite_lab.invite(sqlite_lab.new_study(), 200)
    assert all(re.fullmatch(r"[A-Za-z0-9]{24}", session.token) for session in sessions)
    with sqlite_lab.database.write() as db:
        db.get(Session, sessions[1].id).token = sessions[1].token + "-"
    links = [sqlite_lab.link(sessions[0]) + end for end in (".", ")", "/", "%20", ").")]
    for link in (*links, sqlite_lab.link(sessions[1])):
        assert httpx.get(link, follow_redirects=True, verify=False).status_code == 200
