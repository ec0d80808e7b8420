import random
from contextlib import ExitStack

import pandas as pd
import pytest
from sqlalchemy import event

from rlwm.checks.history import with_history
from rlwm.checks.quality import quality
from rlwm.trials import COLUMNS
from rlwm_lab.domain.alert_kinds import KINDS
from rlwm_lab.domain.alert_settings import Thresholds
from rlwm_lab.domain.protocol import RECORD
from rlwm_lab.domain.steps import Learning
from rlwm_lab.services.intake.batches import Batch, take_in
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.sessions import Trial
from tests.support.data import ROOT
from tests.support.staff import staff_client
from tests.support.supervision import NO_PRACTICE, Participant, at_work, open_board, set_thresholds
from tests.support.waiting import eventually

MISS = {"action": None, "rt_ms": None}


def test_runs_inside_one_backlog_are_all_seen_and_merge_into_one_alert(lab):
    person = at_work(lab)
    backlog = person.trials(4, **MISS) + person.right_answers(1)
    for _ in range(2):
        backlog += person.trials(7, **MISS) + person.right_answers(1)
    person.send(backlog)
    [(kind, alert)] = person.alerts().items()
    assert (kind, alert.times, alert.active) == ("misses", 2, False)
    assert [entry.detail for entry in person.entries("misses")] == ["5 in a row"] * 2


def test_a_run_of_outliers_is_raised_at_the_threshold_of_the_study(sqlite_lab):
    study = sqlite_lab.new_study(NO_PRACTICE)
    set_thresholds(sqlite_lab, study, rt_outlier_run=3)
    strict, usual = at_work(sqlite_lab, study), at_work(sqlite_lab)
    for person in (strict, usual):
        person.send(person.right_answers(25) + person.right_answers(3, rt_ms=4000))
    assert (strict.active(), usual.active()) == ({"rt_outliers"}, set())
    usual.send(usual.right_answers(4, rt_ms=120))
    assert usual.active() == {"rt_outliers"}


def test_one_key_over_and_over_is_raised_and_ends_with_another_key(sqlite_lab):
    person = at_work(sqlite_lab)
    person.send(person.trials(54))
    assert "same_key" in person.active()
    person.send(person.trials(1, action=2))
    assert "same_key" not in person.active()


def test_misses_count_outside_the_learning_phase_too(sqlite_lab):
    person = at_work(sqlite_lab, sqlite_lab.new_study())
    person.send(person.trials(5, **MISS))  # in practice
    assert person.active() == {"misses"}


def test_the_careless_alert_comes_at_the_trial_that_the_final_check_names(sqlite_lab):
    lab, rng = sqlite_lab, random.Random(1)
    study = lab.new_study(NO_PRACTICE)
    set_thresholds(lab, study, careless_evidence=14)
    person = at_work(lab, study)
    person.send([trial for _ in range(400) for trial in person.trials(1, action=rng.randint(1, 3))])
    stored = pd.DataFrame(map(vars, lab.rows(Trial, session_id=person.id)))
    trials = stored.assign(participant="P001")[list(COLUMNS)]
    [final] = quality(with_history(trials), 14)["careless_at_trial"]
    assert person.entries("careless")[0].detail == f"at learning trial {final}"
    assert lab.session(person.session).status == "running"


def test_an_ordinary_trial_is_stored_without_a_query_for_alerts(sqlite_lab):
    person = at_work(sqlite_lab)
    *earlier, last = map(RECORD.validate_python, person.right_answers(30))
    statements = []
    for records in (earlier, [last]):
        with sqlite_lab.database.write() as db:
            statements.clear()
            listened = (
                db.connection(),
                "before_cursor_execute",
                lambda *of: statements.append(of[2]),
            )
            event.listen(*listened)
            take_in(db, [Batch(person.id, 1, records)])
            event.remove(*listened)
    assert [text for text in statements if "INSERT INTO trials" in text]
    assert not [text for text in statements if "alert" in text]
    assert sqlite_lab.session(person.session).progress.stored == [last.seq]


def test_looking_away_is_an_alert_only_while_trials_are_due(sqlite_lab):
    person = Participant(sqlite_lab, sqlite_lab.new_study())
    person.events("focus_lost", "focus_returned", "step_started", "break_started", "focus_lost")
    assert not person.alerts()
    person.events("focus_returned", "break_ended", "focus_lost", "fullscreen_left")
    assert person.active() == {"focus_lost", "fullscreen_left"}
    person.events("fullscreen_entered")
    assert person.active() == {"focus_lost"}
    person.events("page_reloaded")
    person.expect_active()


@pytest.mark.slow
def test_each_drop_is_counted_in_one_alert_which_needs_acknowledging_anew(lab):
    person, client = at_work(lab), staff_client(lab)
    with person.online():
        pass
    person.expect_active("connection_lost")
    client.post(f"{person.path}/acknowledge", data={"kind": "connection_lost"})
    assert person.alerts()["connection_lost"].acknowledged_by == client.staff.name
    with person.online():
        person.expect_active()
    person.expect_active("connection_lost")
    alert = person.alerts()["connection_lost"]
    assert (alert.times, alert.acknowledged_by) == (2, None)
    client.post(f"{person.path}/stop", data={"reason": "Gone"})
    person.expect_active()


@pytest.mark.slow
def test_time_raises_the_right_alert_for_each_situation_and_none_early(sqlite_lab):
    lab = sqlite_lab
    study, client = lab.new_study(), staff_client(lab)
    waiting, released, late = (Participant(lab, lab.new_study(supervised=True)) for _ in range(3))
    idle, reading, paused, resting, away, lagging = (at_work(lab, study) for _ in range(6))
    for person in (idle, paused, away):
        person.send(person.right_answers(1))
    resting.events("break_started")
    away.events("focus_lost")
    client.post(f"{released.path}/release", data={"step": 1})
    client.post(f"{paused.path}/pause")
    expected = {
        waiting: (600, {"waiting_for_release"}),
        released: (130, {"did_not_resume"}),
        late: (901, {"waiting_for_release", "long_gap"}),
        idle: (61, {"idle"}),
        resting: (901, {"did_not_resume", "long_gap"}),
        away: (901, {"focus_lost", "long_gap"}),
        reading: (100, set()),
        paused: (600, set()),
        lagging: (0, {"high_latency"}),
    }
    with ExitStack() as stack:
        for person, (seconds, _) in expected.items():
            stack.enter_context(person.online())
            person.let_time_pass(seconds)
        lagging.lag_ms = 900
        for person, (_, kinds) in expected.items():
            person.expect_active(*kinds)
        assert [kind.active() for kind in expected] == [kinds for _, kinds in expected.values()]

        client.post(f"{paused.path}/resume")
        client.post(f"{late.path}/release", data={"step": 1})
        lagging.lag_ms = 0
        idle.send(idle.right_answers(1))
        for person in (late, released):
            person.events("step_started")
        for person in (idle, late, released, lagging):
            person.expect_active()
        assert not paused.alerts()


def test_two_web_processes_raise_each_alert_once_and_see_each_others_people(postgres_lab, new_lab):
    lab = postgres_lab
    other = new_lab(lab.settings.database_url, worker=False).start()
    study = lab.new_study(supervised=True)
    people = [Participant(server, study) for server in (lab, other) * 4]
    for person in people:
        person.let_time_pass(1000)
    for person in people:
        person.expect_active("waiting_for_release", "long_gap")
    for person in people:
        assert [alert.times for alert in person.alerts().values()] == [1, 1]
        assert len(person.entries("long_gap")) == len(person.entries("waiting_for_release")) == 1

    with people[1].online() as socket, open_board(lab, people[1].path) as feed:
        feed.shows(people[1].id, online=True)
        staff_client(lab).post(f"{people[1].path}/release", data={"step": 1})
        eventually(lambda: any(message.get("released") for message in people[1].heard))
        feed.socket.send("watch")
        eventually(lambda: {"type": "watch"} in people[1].heard)
        socket.send('{"type": "screen", "view": {"kind": "blank"}}')
        feed.until(lambda: {"screen": {"kind": "blank"}} in feed.messages)


def test_a_lab_sets_thresholds_and_words_and_switches_alerts_off(lab):
    study = lab.new_study(NO_PRACTICE)
    pi, path = staff_client(lab, "pi", study), f"/studies/{study.id}/settings/alerts"
    form = {"miss_run": 3, "on": ["misses"], "advice_misses": "Ring <Ana>", "stock_replies": "Oi"}
    assert pi.post(path, data=form).is_success
    assert "Ring &lt;Ana&gt;" in pi.get(path).text
    assert "Misses in a row from 5 to 3" in pi.get(f"/studies/{study.id}/lab-book").text
    person = at_work(lab, study)
    person.send(person.trials(3, **MISS))
    person.events("focus_lost", "help_asked")
    assert person.active() == {"misses", "help_asked"}
    assert "<option>Oi</option>" in pi.get(person.path).text


@pytest.mark.slow
def test_a_new_careless_threshold_reaches_the_stored_checks(sqlite_lab):
    lab, study = sqlite_lab, sqlite_lab.new_study(NO_PRACTICE.changed(set_sizes=(3, 3, 3, 3, 3)))
    person, answers = at_work(lab, study), []
    for _ in range(135):
        wrong = Learning().next_trial(person.plan, person.position).correct_action % 3 + 1
        answers += person.trials(1, action=wrong)
    person.send(answers)

    def flags():
        return [
            fit.quality["careless_at_trial"] for fit in lab.rows(SessionFit, session_id=person.id)
        ]

    assert eventually(flags, 200) != [None]
    staff_client(lab).post(f"/studies/{study.id}/settings/alerts", data={"careless_evidence": 1000})
    eventually(lambda: flags() == [None], 200)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"miss_run": 1}, "miss_run is '1', but it must be greater than or equal to 3"),
        ({"gap_min": "nan"}, "gap_min"),
        ({"idle_s": "soon"}, "idle_s is 'soon'"),
        ({"advice_idle": "x" * 1001}, "at most 1,000 characters"),
        ({"stock_replies": "a\n" * 31}, "at most 30"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(sqlite_lab, form, cause):
    path = f"/studies/{sqlite_lab.new_study().id}/settings/alerts"
    response = staff_client(sqlite_lab).post(path, data=form)
    assert response.status_code == 422
    assert cause in response.json()["message"]


def test_the_manual_names_every_alert_and_threshold():
    manual = (ROOT / "docs" / "alerts.md").read_text(encoding="utf-8")
    for name, kind in KINDS.items():
        assert f"| {kind.title} | `{name}` |" in manual
    for field in Thresholds.model_fields.values():
        assert f"| {field.title} | {field.default:g} |" in manual
