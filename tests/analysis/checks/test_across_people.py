"""Tests across people, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlwm
from rlwm.checks.curves import retention
from rlwm.checks.effects import measure_effects
from rlwm.checks.errors import errors
from rlwm.checks.history import with_history
from rlwm.checks.regressions import person_weights
from rlwm.checks.reliability import intraclass_correlation, rank_correlation
from rlwm.checks.replication import trial_slopes
from rlwm.trials import as_trials
from tests.support.data import REAL, needs_real_data


def t_value(values):
    return stats.ttest_1samp(values.dropna(), 0).statistic


@pytest.mark.slow
def test_a_learner_who_never_forgets_shows_no_delay_effect_though_the_papers_method_finds_one():
    history = with_history(rlwm.simulate("classic", n_participants=200))
    slopes = trial_slopes(history)
    assert t_value(person_weights(history)["delay"]) < -4
    for term in ("set_size", "delay", "block"):
        assert abs(t_value(slopes["correct", term])) < 2.5
    assert t_value(slopes["correct", "previous_correct"]) > 10


def test_a_limited_and_decaying_wm_shows_set_size_and_delay():
    slopes = trial_slopes(with_history(rlwm.simulate("rlwm_2024", n_participants=40)))
    assert t_value(slopes["correct", "set_size"]) < -3
    assert t_value(slopes["correct", "delay"]) < -3


@needs_real_data
@pytest.mark.slow
def test_real_people_replicate_the_published_effects_and_reversed_rts_do_not():
    trials = rlwm.read_trials(REAL / "trials.csv", verbose=False)
    found = rlwm.analyze(trials, fits=pd.DataFrame()).replication
    assert found["verdict"].tolist() == ["replicated"] * 9
    reversed_rts = rlwm.analyze(trials.assign(rt_ms=2000 - trials["rt_ms"]), fits=pd.DataFrame())
    assert reversed_rts.replication["verdict"][4] == "opposite"
    single = rlwm.analyze(
        trials[trials["participant"] == trials["participant"][0]], fits=pd.DataFrame()
    )
    assert set(single.replication["verdict"]) == {"unclear"}


def one_picture(actions, phase="learning"):
    table = pd.DataFrame({"action": actions, "trial": range(1, len(actions) + 1), "phase": phase})
    fixed = {"participant": "a", "block": 1, "set_size": 1, "stimulus": 1, "correct_action": 3}
    return table.assign(**fixed, correct=table["action"] == 3)


def test_each_later_error_is_set_against_the_wrong_keys_before_it():
    (row,) = errors(with_history(one_picture([1, 1, 3, 1, 2]))).to_dict("records")
    assert (row["n_trials"], row["chosen_before"], row["other_before"]) == (3, 1, 1)
    assert errors(with_history(one_picture([1, 2, 3])))["error_avoidance"].item() == 1


def test_retention_is_the_end_of_learning_less_the_test():
    trials = as_trials(pd.concat([one_picture([1, 1, 3, 3]), one_picture([3, 1, 1, 1], "test")]))
    assert retention(trials, with_history(trials))["retention_loss"].item() == 0.75


def test_the_error_of_a_group_effect_is_welchs():
    rng = np.random.default_rng(0)
    is_second = np.arange(30) >= 10
    values = pd.DataFrame({"x": rng.normal(is_second, 1 + is_second)})
    (row,) = measure_effects(
        values, pd.DataFrame({"b": is_second}), pd.Series(range(30))
    ).itertuples()
    welch = stats.ttest_ind(values["x"][10:], values["x"][:10], equal_var=False)
    assert (row.low, row.high) == pytest.approx(welch.confidence_interval(), abs=0.04)


@pytest.mark.slow
def test_intervals_cover_with_repeat_visits_even_when_the_worst_drop_out():
    rng, n, n_studies = np.random.default_rng(1), 24, 400
    person, visit = np.repeat(range(n), 3), np.tile(range(3), n)
    design = pd.DataFrame({"group": person % 2, "later": visit > 0}, dtype=float)
    trait = rng.normal(size=(n, n_studies))[person]
    values = trait + 0.3 * rng.normal(size=trait.shape) + (design @ [1.0, 0.0]).to_numpy()[:, None]
    values[(trait < -0.5) & (visit > 0)[:, None]] = np.nan
    table = measure_effects(pd.DataFrame(values), design, pd.Series(person), ["later"])
    truth = (table["term"] == "group").astype(float)
    covered = truth.between(table["low"], table["high"]).groupby(table["term"]).mean()
    assert covered.between(0.91, 0.98).all(), covered
    assert (table.query("term == 'group'")["p"] < 0.05).mean() > 0.5
    assert set(table.query("term == 'group'")["n"]) == {n}


@pytest.mark.parametrize(
    ("agree", "truth"), [(intraclass_correlation, 0.5), (rank_correlation, 0.48)]
)
def test_intervals_of_reliability_cover_the_truth(agree, truth):
    rng = np.random.default_rng(2)
    found = np.array(
        [
            agree(pd.Series(trait + first), pd.Series(trait + second + 5))
            for trait, first, second in rng.normal(size=(200, 3, 40))
        ]
    )
    assert found[:, 0].mean() == pytest.approx(truth, abs=0.03)
    assert 0.91 <= ((found[:, 1] < truth) & (truth < found[:, 2])).mean() <= 0.99
