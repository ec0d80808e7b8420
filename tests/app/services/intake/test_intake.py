from concurrent.futures import ThreadPoolExecutor

import pytest

from rlwm.design import PRESETS
from rlwm_lab.tables.sessions import Session, SessionDetails, SetAside, Trial
from rlwm_lab.tables.studies import Study
from tests.support.wire import Wire


@pytest.fixture
def session(lab):
    return lab.invite(lab.new_study())[0]


@pytest.fixture
def wire(lab, session):
    wire = Wire(lab.link(session))
    assert wire.send(wire.welcome())["refused"] == []
    return wire


def test_the_server_scores_a_trial_from_its_own_plan(lab, session, wire):
    wire.send(wire.trials(30))
    stored = lab.rows(Trial, session_id=session.id, phase="learning")
    assert len(stored) == 24
    for trial in stored:
        right_key = wire.plan.learning[trial.block - 1].correct_actions[trial.stimulus - 1]
        assert (trial.correct_action, trial.correct) == (right_key, right_key == 1)


def test_repeated_and_reordered_batches_store_each_trial_once(lab, session, wire):
    first, second = wire.trials(5), wire.trials(5)
    assert wire.send(second)["stored"] == 2
    assert wire.send(first)["stored"] == 7
    with ThreadPoolExecutor(4) as threads:
        acks = list(threads.map(wire.send, [first + second, second, first + second, second]))
    assert [(ack["stored"], ack["refused"]) for ack in acks] == [(12, [])] * 4
    stored = sorted(trial.rt_ms for trial in lab.rows(Trial, session_id=session.id))
    assert stored == [record["rt_ms"] for record in first + second]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"block": 9}, "is not the next trial of the plan"),
        ({"stimulus": 7}, "is not the next trial of the plan"),
        ({"action": 4}, "action is 4, but it must be from 1 to 3"),
        ({"rt_ms": "fast"}, "rt_ms"),
        ({"rt_ms": None}, "action and rt_ms must both be given"),
        ({"correct": True}, "correct"),
    ],
)
def test_a_bad_trial_is_set_aside_and_holds_up_nothing(lab, session, wire, change, reason):
    [good] = wire.trials(1)
    ack = wire.send([good | change, good | {"seq": good["seq"] + 1}])
    assert ack["stored"] == good["seq"] + 1
    assert reason in ack["refused"][0]["reason"]
    assert len(lab.rows(Trial, session_id=session.id)) == 1
    assert len(lab.rows(SetAside, session_id=session.id, late=False)) == 1


def test_nothing_is_taken_before_consent(lab, session):
    wire = Wire(lab.link(session))
    ack = wire.send([wire.record("identity", name="A Name"), wire.record("step_done", step=0)])
    assert [refusal["reason"] for refusal in ack["refused"]] == [
        "the participant has not consented"
    ] * 2
    assert all("A Name" not in row.record for row in lab.rows(SetAside, session_id=session.id))


def test_a_step_takes_no_trial_until_it_is_released(lab):
    [session] = lab.invite(lab.new_study(supervised=True))
    wire = Wire(lab.link(session))
    ack = wire.send(wire.welcome() + wire.trials(1))
    assert [refusal["seq"] for refusal in ack["refused"]] == [3]
    assert not wire.state()["released"]


def test_a_step_ends_only_when_the_server_holds_all_of_its_trials(wire):
    ack = wire.send([*wire.trials(65), wire.record("step_done", step=1)])
    assert ack["refused"][0]["reason"] == "the server holds only 65 of this step's 66 trials"
    wire.send([*wire.trials(), wire.record("step_done", step=1)])
    state = wire.state()
    assert (state["step"], state["completion_code"]) == (2, None)


def test_another_browser_resumes_and_late_records_are_kept_apart(lab, session, wire):
    sent = wire.trials(10)
    wire.send(sent)
    late = wire.trials(3)
    other = Wire(lab.link(session))
    assert (other.position.block, len(other.position.outcomes)) == (1, 4)
    other.send(other.trials(3, action=2))
    assert wire.send(sent[-2:] + late)["stored"] == late[-1]["seq"]
    assert wire.state()["run"] == 2
    learning = lab.rows(Trial, session_id=session.id, phase="learning")
    assert [trial.action for trial in learning] == [1, 1, 1, 1, 2, 2, 2]
    assert len(lab.rows(SetAside, session_id=session.id, late=True)) == 3
    assert lab.rows(SessionDetails, session_id=session.id)[0].resumed_blocks == [1]


def test_trials_done_offline_before_a_stop_are_kept(lab, session, wire):
    with lab.database.write() as db:
        db.get(Session, session.id).status = "stopped"
    assert wire.send([*wire.trials(), wire.record("step_done", step=1)])["refused"] == []
    assert len(lab.rows(Trial, session_id=session.id)) == 66
    assert lab.session(session).step == 1


def test_editing_a_study_does_not_change_a_session_that_has_begun(lab, session, wire):
    with lab.database.write() as db:
        db.get(Study, session.study_id).design = PRESETS["collins2018"]
    assert Wire(lab.link(session)).plan == wire.plan


def test_measured_feedback_joins_its_trial(lab, session, wire):
    shown = {"phase": "practice", "block": 1, "trial": 2, "feedback_delay_ms": 0, "feedback_ms": 99}
    wire.send([*wire.trials(3), wire.record("feedback", shown=[shown])])
    assert [trial.feedback_ms for trial in lab.rows(Trial, session_id=session.id)] == [
        None,
        99,
        None,
    ]


def test_what_follows_a_gap_that_nobody_can_fill_is_kept_once_a_new_run_begins(lab, session, wire):
    _lost_in_a_restore, unsent = wire.trials(3), wire.trials(2)
    assert wire.send(unsent)["stored"] == 2
    Wire(lab.link(session))
    assert wire.send(unsent)["stored"] == unsent[-1]["seq"]
    assert len(lab.rows(SetAside, session_id=session.id, late=True)) == 2


def test_a_run_that_a_restored_database_never_saw_can_still_upload(lab, session, wire):
    wire.run = 3
    assert Wire(lab.link(session), after=3).run == 4
    wire.send(wire.trials(2))
    assert len(lab.rows(SetAside, session_id=session.id, run=3, late=True)) == 2
