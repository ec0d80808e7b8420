from rlwm_lab.services.schedule.importing import ROWS_AT_ONCE
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.results import Covariate
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study
from tests.support.staff import staff_client


def test_a_list_that_takes_several_transactions_is_stored_whole_or_not_at_all(lab):
    study = lab.new_study()
    pi, count = staff_client(lab, "pi", study), 2 * ROWS_AT_ONCE + 1
    rows = "name,code,age,appointment,time zone\n"
    rows += "".join(f"Name {n},c{n},{n},2030-05-01 10:00,UTC\n" for n in range(count))

    def send(text):
        return pi.post(f"/studies/{study.id}/people/import", files={"file": ("a.csv", text)})

    assert "c0 is already" in send(rows + "Last,C0,1,,\n").json()["message"].lower()
    assert not lab.rows(Session, study_id=study.id)
    send(rows).raise_for_status()
    sessions = lab.rows(Session, study_id=study.id)
    assert [one.participant for one in sessions] == [f"c{n}" for n in range(count)]
    assert len(lab.rows(Entry, study_id=study.id, kind="appointment_set")) == count
    assert lab.rows(Covariate, person_id=sessions[-1].person_id)[0].value == str(count - 1)
    assert not lab.rows(Study, parent_id=study.id)
