import pytest

from rlwm_lab.services.schedule.importing import ROWS_AT_ONCE
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.results import Covariate
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Study
from tests.support import files
from tests.support.staff import staff_client


def test_a_list_that_takes_several_transactions_is_checked_whole_before_anybody_is_added(lab):
    study = lab.new_study()
    pi, count = staff_client(lab, "pi", study), 2 * ROWS_AT_ONCE + 1
    rows = "name,code,age,appointment,time zone\n"
    rows += "".join(f"Name {n},c{n},{n},2030-05-01 10:00,UTC\n" for n in range(count))

    def send(text):
        return files.store(pi, study, "people/import", text)

    assert "c0 is already" in send(rows + "Last,C0,1,,\n").json()["message"].lower()
    assert not lab.rows(Session, study_id=study.id)
    send(rows).raise_for_status()
    sessions = lab.rows(Session, study_id=study.id)
    assert [session.participant for session in sessions] == [f"c{n}" for n in range(count)]
    assert len(lab.rows(Entry, study_id=study.id, kind="appointment_set")) == count
    assert lab.rows(Covariate, person_id=sessions[-1].person_id)[0].value == str(count - 1)
    assert not lab.rows(Study, parent_id=study.id)


@pytest.mark.slow
def test_a_corrected_list_names_and_books_the_same_people(idle_lab):
    study = idle_lab.new_study()
    pi = staff_client(idle_lab, "pi", study)

    def send(day, **choices):
        rows = "name,email,date,tz\n"
        rows += "".join(f"Name {n},{n}@example.org,2030-05-{day} 1{n}:00,UTC\n" for n in (1, 2))
        files.store(pi, study, "people/import", rows, **choices).raise_for_status()
        sessions = idle_lab.rows(Session, study_id=study.id)
        names = [
            idle_lab.rows(Identity, person_id=session.person_id)[0].name for session in sessions
        ]
        booked = [
            row for session in sessions for row in idle_lab.rows(Appointment, session_id=session.id)
        ]
        return names, [session.starts_at.day for session in booked]

    assert send(11, column_0_role="ignore", column_2_role="ignore") == (["", ""], [])
    assert send(11) == send(12) == (["Name 1", "Name 2"], [11, 11])
    assert send(12, moves="on")[1] == [12, 12]
