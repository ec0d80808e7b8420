"""A safety answer reaches a person however it arrives, and stays until its follow-up is noted."""

from datetime import timedelta

import pytest

from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import AuditEntry
from rlwm_lab.tables.safety import SafetyAnswer
from rlwm_lab.tables.sessions import SetAside
from rlwm_lab.tables.studies import Person
from tests.support.downloads import Downloads
from tests.support.offline import all_rows, rlwm
from tests.support.questionnaire import asking_study, item_records
from tests.support.staff import staff_client
from tests.support.supervision import Participant, open_board
from tests.support.waiting import eventually
from tests.support.wire import Wire

QUESTION = "I had &lt;b&gt;dark&lt;/b&gt; thoughts."


def n_open(client):
    return client.get("/safety/count").json()["open"]


def answered(lab, study, answer=3):
    person = Participant(lab, study)
    person.send(item_records(person, 0, 0, 2, answer))
    return person


def follow_up(client, person, text="Rang them"):
    """Of their oldest open answer."""
    answer = person.lab.rows(SafetyAnswer, session_id=person.id, followed_up_at=None)[0]
    return client.post(f"{person.path}/safety/{answer.id}", data={"text": text})


def test_it_is_told_to_its_own_team_until_someone_records_what_they_did(lab):
    study = asking_study(lab)
    experimenter = staff_client(lab, "experimenter", study)
    neighbour = staff_client(lab, "pi", lab.new_study())
    answered(lab, study, 1)
    assert n_open(experimenter) == 0
    person = answered(lab, study)
    assert (n_open(experimenter), n_open(neighbour)) == (1, 0)
    assert f"1 open answer in {study.name}" in rlwm(lab, "status", fails=True)

    assert experimenter.post(f"{person.path}/acknowledge", data={"kind": "answer_alert"}).is_error
    assert follow_up(experimenter, person, "  ").status_code == 422
    deleting = staff_client(lab).post(f"/studies/{study.id}/delete", data={"name": study.name})
    assert "safety answer" in deleting.json()["message"]
    assert n_open(experimenter) == 1

    follow_up(experimenter, person).raise_for_status()
    assert n_open(experimenter) == 0
    [entry] = person.entries("answer_followed_up")
    assert (entry.author, entry.text) == (experimenter.staff.name, "Rang them")


@pytest.mark.parametrize("after", ["stop", "takeover"])
def test_it_is_told_although_its_record_is_set_aside(lab, after):
    study = asking_study(lab)
    person, pi = Participant(lab, study), staff_client(lab, "pi", study)
    if after == "stop":
        pi.post(f"{person.path}/stop", data={"reason": "Unwell"}).raise_for_status()
    else:
        Wire(person.link)
    records = item_records(person, 0, 0, 2, 3)
    for _ in range(2):  # as when the first answer of the server was lost
        person.post({"type": "records", "run": 1, "records": records})
    assert len(lab.rows(SetAside, session_id=person.id)) == 4
    assert n_open(pi) == 1


def test_each_answer_needs_a_follow_up_of_its_own(lab):
    study = asking_study(lab)
    person, pi = answered(lab, study, 2), staff_client(lab, "pi", study)
    again = person.record("item", questionnaire="mood", trial=4, answer=3, rt_ms=900)
    person.post({"type": "records", "run": 1, "records": [again]})
    with open_board(lab, "/board", pi.staff) as board:
        [alert] = [
            alert for alert in board.shows(person.id)["alerts"] if alert["kind"] == "answer_alert"
        ]
    assert [answer[-10:].strip() for answer in alert["answers"]] == ["Often (2)", "Always (3)"]
    follow_up(pi, person).raise_for_status()
    assert n_open(pi) == 1


def test_the_pi_chooses_who_reads_it(sqlite_lab):
    lab, study = sqlite_lab, asking_study(sqlite_lab)
    pi, experimenter = (staff_client(lab, role, study) for role in ("pi", "experimenter"))
    person = answered(lab, study)

    def reads(client):
        with open_board(lab, "/board", client.staff) as board:
            on_board = "Always" in str(board.shows(person.id))
        pages = [client.get(path).text for path in ("/safety", f"/studies/{study.id}/lab-book")]
        assert on_board == any(QUESTION in page or "Always" in page for page in pages)
        return on_board

    assert (reads(pi), reads(experimenter)) == (True, False)
    pi.post(f"/studies/{study.id}/settings/alerts", data={"safety_readers": "team"})
    assert reads(experimenter)


@pytest.mark.parametrize("until", ["follow-up", "72 hours"])
@pytest.mark.parametrize("who", ["participant", "staff"])
@pytest.mark.slow
def test_an_erasure_waits_for_it_with_the_person_out_of_every_download(lab, who, until):
    study = asking_study(lab)
    participant, files = Participant(lab, study), Downloads(lab, study)
    asking = item_records(participant, 0, 0, 2, 3)
    if who == "participant":
        participant.send([*asking, participant.record("withdrawal", erase=True)])
    else:
        participant.send(asking)
        files.pi.post(f"{participant.path}/erase", data={"code": "P001"}).raise_for_status()
    assert participant.state()["erasure"] == "held"
    assert n_open(files.pi) == 1
    [person] = lab.rows(Person, study_id=study.id)
    assert timedelta(hours=71) < person.erase_by - now() <= timedelta(hours=72)

    if until == "follow-up":
        assert not [name for name, text in files.files().items() if "P001" in text]
        follow_up(files.pi, participant).raise_for_status()
        assert not lab.rows(Person, study_id=study.id)
    else:
        with lab.database.write() as db:
            db.get(Person, person.id).erase_by = now()
        eventually(lambda: not lab.rows(Person, study_id=study.id))
        assert "nobody had followed up" in files.pi.get(f"{files.path}/lab-book").text
    assert not lab.rows(SafetyAnswer, session_id=participant.id)
    assert lab.rows(AuditEntry, study=study.name)


def test_a_restore_does_not_lose_one(new_lab, tmp_path):
    lab = new_lab(worker=False).start()
    study = asking_study(lab)
    known = Participant(lab, study)
    rlwm(lab, "backup", tmp_path / "lab.zip")
    known.send(item_records(known, 0, 0, 2, 3))
    later = answered(lab, study)
    lab.kill()
    before = all_rows(lab)
    assert "P002" in rlwm(lab, "restore", tmp_path / "lab.zip", "--yes", fails=True)
    assert all_rows(lab) == before

    with lab.database.write() as db:
        db.get(
            SafetyAnswer, lab.rows(SafetyAnswer, session_id=later.id)[0].id
        ).followed_up_at = now()
    rlwm(lab, "restore", tmp_path / "lab.zip", "--yes")
    assert [answer.session_id for answer in lab.rows(SafetyAnswer, followed_up_at=None)] == [
        known.id
    ]
