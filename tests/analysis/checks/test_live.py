import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import rlwm
from rlwm.checks.history import with_history
from rlwm.checks.live import LiveChecks
from rlwm.checks.quality import quality
from rlwm.trials import feedback_of
from tests.support.data import REAL, needs_real_data
from tests.support.study import simulated_trials


def answer(checks, **changes):
    trial = {"block": 1, "set_size": 3, "stimulus": 1, "action": 1, "correct": True, "rt_ms": 500.0}
    checks.observe(**trial | {"n_actions": 3} | changes)


def guessed(trials, n_actions=3):
    action = np.random.default_rng(0).integers(1, n_actions + 1, len(trials))
    action = pd.Series(action, trials.index).where(trials["action"].notna())
    correct = action == trials["correct_action"]
    misleading = feedback_of(trials) == 1 - trials["correct"].astype(float)
    return trials.assign(action=action, correct=correct, feedback=correct ^ misleading)


def watched(trials):
    """The checks after a session, stored and rebuilt at every trial as the server does."""
    stored = "{}"
    names = ["block", "set_size", "stimulus", "action", "correct", "rt_ms", "n_actions"]
    names += ["feedback"] * ("feedback" in trials)
    for trial in trials[names].astype(object).where(trials[names].notna(), None).to_dict("records"):
        checks = LiveChecks(**json.loads(stored))
        checks.observe(**trial)
        stored = json.dumps(vars(checks), allow_nan=False)
        assert len(stored) < 1200
    return checks


def test_the_server_can_import_them_without_the_numerical_libraries():
    code = "import sys, rlwm.checks.live, rlwm.report, rlwm.settings; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "scipy", "matplotlib", "numba"}.intersection(loaded)


@pytest.mark.parametrize(("keys", "share"), [("fj", 0), ("cbm", 0), ("dfjk", 0), ("cbm", 0.15)])
def test_live_and_final_checks_agree(keys, share):
    learners = simulated_trials(2, rlwm.Design(keys=tuple(keys))).query("phase == 'learning'")
    misleading = np.random.default_rng(1).random(len(learners)) < share
    learners["feedback"] = learners["correct"].mask(misleading, 1 - learners["correct"])
    learners.loc[::50, "rt_ms"] = 150.0
    guessers = guessed(learners, len(keys)).assign(participant=learners["participant"] + "?")
    history = with_history(pd.concat([learners, guessers], ignore_index=True))
    final = quality(history).set_index("participant").astype(object).replace({pd.NA: None})
    for participant, trials in history.groupby("participant"):
        live = watched(trials)
        for name in ("n_trials", "n_missed", "n_rt_outliers", "accuracy", "careless_at_trial"):
            assert getattr(live, name) == final.loc[participant, name]
    assert final["careless_at_trial"].notna().tolist() == [False, False, True, True]


def test_a_run_of_misses_ends_at_an_answer():
    checks = LiveChecks()
    for _ in range(4):
        answer(checks, action=None, correct=None, rt_ms=None)
    assert (checks.miss_run, checks.accuracy, checks.careless_cusum) == (4, 0, 0)
    answer(checks)
    assert (checks.miss_run, checks.n_missed) == (0, 4)


def test_a_quick_learner_at_set_size_one_starts_no_run():
    checks = LiveChecks()
    for _ in range(15):
        answer(checks, set_size=1, rt_ms=120.0)
    assert (checks.same_key_run, checks.rt_outlier_run, checks.n_rt_outliers) == (0, 0, 15)


def test_one_key_over_and_over_is_a_run_until_the_key_changes():
    checks = LiveChecks()
    for trial in range(12):
        answer(checks, stimulus=trial % 3 + 1, correct=trial % 3 == 0)
    assert checks.same_key_run == 8
    answer(checks, action=2)
    assert checks.same_key_run == 0


def test_a_slow_run_does_not_hide_itself_by_widening_the_bounds():
    checks = LiveChecks()
    for trial in range(25):
        answer(checks, rt_ms=400.0 + 10 * trial)
    for _ in range(10):
        answer(checks, rt_ms=5000.0)
    assert checks.rt_bounds_ms[1] > 5000
    assert checks.rt_outlier_run == 10
    assert checks.recent_rts_ms[-11:] == [640] + [5000] * 10


def test_two_like_first_answers_do_not_make_the_rest_outliers():
    checks = LiveChecks()
    for rt_ms in (500.0, 501.0, 600.0, 610.0, 620.0):
        answer(checks, rt_ms=rt_ms)
    assert checks.rt_outlier_run == 0


@pytest.mark.parametrize("design", ["weydmann2023", "collins_frank2018"])
@pytest.mark.slow
def test_a_random_responder_is_caught_soon(design):
    plans = rlwm.simulate("classic", design=design, n_participants=20)
    copies = [plans.assign(participant=plans["participant"] + f"/{n}") for n in range(15)]
    checked = quality(with_history(guessed(pd.concat(copies, ignore_index=True))))
    caught_at = checked["careless_at_trial"].fillna(10_000)
    assert caught_at.median() <= 50
    assert caught_at.quantile(0.95) <= 120


@needs_real_data
def test_no_real_person_who_meets_the_criterion_is_called_careless():
    checked = quality(with_history(pd.read_csv(REAL / "trials.csv"))).query("meets_criterion")
    assert (len(checked), checked["careless_at_trial"].count()) == (39, 0)


def test_someone_who_has_been_learning_may_have_a_longer_lapse():
    def trials_to_alert(n_right):
        checks = LiveChecks()
        for _ in range(n_right):
            answer(checks)
        for trial in range(200):
            answer(checks, block=2 + trial // 2, correct=trial % 2 == 0)
        return checks.careless_at_trial - n_right

    assert trials_to_alert(0) < trials_to_alert(20) == trials_to_alert(200)


@needs_real_data
def test_children_are_flagged_only_where_they_were_at_chance():
    history = with_history(pd.read_csv(REAL.parent / "collins_2024" / "development.csv"))
    flagged = quality(history).query("meets_criterion and careless_at_trial > 0")
    [(who, trial)] = flagged[["participant", "careless_at_trial"]].to_numpy()
    assert history[history["participant"] == who]["correct"].iloc[trial - 40 : trial].mean() < 0.45


@needs_real_data
def test_the_criterion_and_the_careless_check_allow_for_unreliable_feedback():
    trials = pd.read_csv(REAL.parent / "collins_2024" / "probabilistic.csv")
    allowing, blind = (quality(with_history(t)) for t in (trials, trials.drop(columns="feedback")))
    assert allowing["criterion"].between(0.6, 0.65).all()
    assert (blind["criterion"] == 0.75).all()
    met = allowing["meets_criterion"]
    assert met.sum() > blind["meets_criterion"].sum()
    assert allowing["careless_at_trial"][met].count() == 0 < blind["careless_at_trial"][met].count()
    assert quality(with_history(guessed(trials)))["careless_at_trial"].notna().all()
