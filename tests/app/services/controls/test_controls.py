from concurrent.futures import ThreadPoolExecutor

import pytest

from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session, Trial
from tests.support.staff import staff_client
from tests.support.supervision import MARKUP, Participant, at_work
from tests.support.waiting import eventually


def all_at_once(clients, path, **data):
    with ThreadPoolExecutor(len(clients)) as threads:
        answers = threads.map(lambda client: client.post(path, data=data), clients)
        assert all(answer.is_success for answer in answers)


def test_experimenters_acting_at_once_do_each_thing_once(lab):
    study = lab.new_study(supervised=True)
    person = Participant(lab, study)
    clients = [staff_client(lab, "experimenter", study) for _ in range(4)]
    person.events("help_asked")
    all_at_once(clients, f"{person.path}/confirm-identity")
    all_at_once(clients, f"{person.path}/release", step=1)
    all_at_once(clients, f"{person.path}/acknowledge", kind="help_asked")
    all_at_once(clients, f"{person.path}/pause")
    assert person.state()["paused"]
    all_at_once(clients, f"{person.path}/resume")
    assert not person.state()["paused"]
    all_at_once(clients, f"{person.path}/stop", reason="Unwell")
    once = ["identity_confirmed", "step_released", "alert_acknowledged", "pause_ordered"]
    for kind in [*once, "resume_ordered", "session_stopped"]:
        [entry] = person.entries(kind)
        assert entry.author in {client.staff.name for client in clients}
    assert [note.text for note in person.entries("note")] == ["Unwell"] * 3


def test_a_late_release_does_not_open_the_step_after(lab):
    person, client = Participant(lab, lab.new_study(supervised=True)), staff_client(lab)
    client.post(f"{person.path}/release", data={"step": 2})
    assert not person.state()["released"]
    client.post(f"{person.path}/release", data={"step": 1})
    assert person.entries("step_released")[0].detail == "learning, identity not confirmed"
    person.send([*person.trials(), person.record("step_done", step=1)])
    client.post(f"{person.path}/release", data={"step": 1})
    assert (person.state()["step"], person.state()["released"]) == (2, False)


def test_releasing_many_reaches_only_ones_own_studies(lab):
    ours, theirs = (lab.new_study(supervised=True) for _ in range(2))
    people = [Participant(lab, study) for study in (ours, ours, theirs)]
    form = {"session": [person.id for person in people], "step": [1] * 3}
    answer = staff_client(lab, "experimenter", ours).post("/board/release", data=form)
    assert answer.json() == {"released": 2}
    assert [person.state()["released"] for person in people] == [True, True, False]


def test_commands_to_someone_offline_arrive_when_they_return(lab):
    person, client = Participant(lab, lab.new_study(supervised=True)), staff_client(lab)
    client.post(f"{person.path}/release", data={"step": 1})
    client.post(f"{person.path}/pause")
    client.post(f"{person.path}/chat", data={"text": MARKUP})
    with person.online():
        state = person.heard[0]
        assert (state["released"], state["paused"]) == (True, True)
        assert [(line["from_staff"], line["text"]) for line in state["chat"]] == [(True, MARKUP)]
        client.post(f"{person.path}/stop", data={"reason": "A private reason"})
        eventually(lambda: any(message.get("status") == "stopped" for message in person.heard))
    assert "private" not in str(person.heard)


def test_a_reply_settles_a_call_for_help(sqlite_lab):
    person = at_work(sqlite_lab)
    person.send([person.record("event", event="help_asked"), person.record("chat", text="Hello?")])
    assert person.active() == {"help_asked", "chat"}
    staff_client(sqlite_lab).post(f"{person.path}/chat", data={"text": "Here"})
    assert person.active() == set()


def test_stop_and_erase_needs_the_code_and_leaves_a_line_without_it(lab):
    study = lab.new_study()
    person, client = at_work(lab, study), staff_client(lab, "experimenter", study)
    person.send(person.trials(3))
    refusal = client.post(f"{person.path}/erase", data={"code": "yes"})
    assert refusal.json()["message"] == "Nothing was erased. To erase, type P001."
    assert len(lab.rows(Trial, session_id=person.id)) == 3
    assert client.post(f"{person.path}/erase", data={"code": " p001"}).is_success
    assert not lab.rows(Session, id=person.id) + lab.rows(Trial, session_id=person.id)
    [left] = lab.rows(Entry, study_id=study.id)
    assert (left.kind, left.author, left.detail) == ("participant_erased", client.staff.name, "")
    assert person.state()["code"] == "gone"


def test_only_a_pi_erases_a_completed_session(sqlite_lab):
    lab, study = sqlite_lab, sqlite_lab.new_study()
    [session] = lab.invite(study)
    lab.play([session])
    path, form = f"/sessions/{session.id}/erase", {"code": "P001"}
    assert staff_client(lab, "experimenter", study).post(path, data=form).status_code == 403
    assert staff_client(lab, "pi", study).post(path, data=form).is_success


@pytest.mark.parametrize(
    ("control", "form", "message"),
    [
        ("stop", {"reason": " \n"}, "Write the reason for stopping first."),
        ("notes", {"text": "x" * 4001}, "That is too long: a note may have 4,000 characters."),
        ("chat", {"text": "Hello"}, "P001 has not begun yet."),
        ("pause", {}, "P001 has not begun yet."),
        ("acknowledge", {"kind": "fire"}, "There is no such kind of alert."),
    ],
)
def test_a_control_that_cannot_be_followed_says_why(sqlite_lab, control, form, message):
    [session] = sqlite_lab.invite(sqlite_lab.new_study())
    answer = staff_client(sqlite_lab).post(f"/sessions/{session.id}/{control}", data=form)
    assert answer.json() == {"message": message}
    assert sqlite_lab.session(session).status == "invited"
