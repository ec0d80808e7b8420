import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rlwm.checks.curves import learning_curves, over_people, retention
from rlwm.checks.go_no_go import go_no_go_summary
from rlwm.checks.groups import compare_groups
from rlwm.checks.history import count_history, with_history
from rlwm.checks.quality import quality
from rlwm.errors import InputError
from rlwm.trials import as_trials
from tests.support.data import REAL, needs_real_data


def block(stimuli, correct, **others):
    table = pd.DataFrame({"stimulus": stimuli, "correct": correct}).astype({"correct": float})
    columns = {"participant": "p", "block": 1, "set_size": max(stimuli), "trial": table.index + 1}
    return table.assign(action=2 - table["correct"], **columns | others)


@given(st.lists(st.tuples(st.integers(1, 4), st.booleans(), st.booleans()), min_size=1))
def test_history_is_what_counting_by_hand_gives(trials):
    picture, *runs = map(np.array, zip(*trials, strict=True))
    iteration, previous, delay = count_history(picture, np.arange(len(trials)), np.array(runs))
    for run, correct in enumerate(runs):
        for t in range(len(trials)):
            seen = [u for u in range(t) if picture[u] == picture[t]]
            right = [u for u in seen if correct[u]]
            expected = (len(seen) + 1, len(right), t - right[-1] if right else 0)
            assert (iteration[t], previous[run, t], delay[run, t]) == expected


def test_a_miss_is_a_presentation_that_was_not_correct():
    history = with_history(block([1, 2, 1, 1, 2], [1, 0, None, 1, 1]))
    assert history["iteration"].tolist() == [1, 1, 2, 3, 2]
    assert history["delay"].fillna(0).tolist() == [0, 0, 2, 3, 0]
    (row,) = quality(history).to_dict("records")
    assert (row["n_missed"], row["final_accuracy"], row["meets_criterion"]) == (1, 0.5, False)


def test_exactly_three_quarters_does_not_meet_the_criterion():
    assert not quality(with_history(block([1, 2, 1, 2], [0, 1, 1, 1])))["meets_criterion"].item()


def test_curves_leave_out_misses_and_outliers_keep_their_accuracy():
    history = with_history(block([1, 2, 3], [1, 0, None], rt_ms=[100, 600, None]))
    (row,) = learning_curves(history).to_dict("records")
    assert (row["n_trials"], row["n_missed"], row["accuracy"], row["rt_ms"]) == (3, 1, 0.5, 600)


def test_rts_that_are_all_the_same_are_no_outliers():
    assert not with_history(block([1] * 99, [1] * 99, rt_ms=512.3))["rt_outlier"].any()


def test_the_test_phase_is_summarised_by_the_set_size_of_learning():
    tested = block(
        [1, 1, 1, 1], [1, 0, 1, 1], phase="test", block=[1, 2, 1, 3], set_size=[3, 6, 3, 6]
    )
    trials = as_trials(pd.concat([block([1], [0], phase="learning"), tested]))
    table = retention(trials, with_history(trials))
    assert table[["set_size", "accuracy"]].to_numpy().tolist() == [[3, 1], [6, 0.5]]


def test_people_weigh_the_same_in_a_mean_and_its_interval():
    table = pd.DataFrame({"cell": 1, "n_trials": [1, 10, 100], "rt_ms": [400, 450, 590]})
    (row,) = over_people(table, ["cell"], ["rt_ms"]).to_dict("records")
    interval = stats.ttest_1samp(table["rt_ms"], 0).confidence_interval()
    assert (row["rt_ms"], row["rt_ms_low"], row["rt_ms_high"]) == pytest.approx((480, *interval))


@pytest.mark.parametrize("written_as", [int, bool, str])
def test_go_no_go_rates_count_the_main_phase_only(written_as):
    trials = pd.DataFrame(
        {
            "participant": 7,
            "phase": ["practice"] + ["main"] * 6,
            "go": pd.Series([0, 1, 1, 1, 1, 0, 0], dtype=bool).astype(written_as),
            "pressed": pd.Series([1, 1, 1, 1, 0, 0, 0], dtype=bool).astype(written_as),
            "rt_ms": [9, 300, 400, 500, None, None, None],
        }
    )
    (row,) = go_no_go_summary(trials).to_numpy().tolist()
    d_prime = stats.norm.ppf(3.5 / 5) - stats.norm.ppf(0.5 / 3)
    assert row == ["7", 6, 0, 0.25, pytest.approx(d_prime), 400]
    with pytest.raises(InputError, match='go is "maybe"'):
        go_no_go_summary(trials.assign(go="maybe"))


def test_two_groups_get_welchs_t_test_and_holms_correction():
    rng = np.random.default_rng(1)
    groups = pd.Series(["a"] * 8 + ["b"] * 12 + [None])
    measures = pd.DataFrame({"x": rng.normal(2.0 * (groups == "b")), "y": rng.random(21), "z": 1})
    table = compare_groups(measures, groups).groupby("measure").first()
    test = stats.ttest_ind(measures["x"][8:20], measures["x"][:8], equal_var=False)
    found = table.loc["x", ["f", "df_within", "p", "p_holm"]].tolist()
    assert found == pytest.approx([test.statistic**2, test.df, test.pvalue, 2 * test.pvalue])
    assert table.loc["x", "hedges_g"] > 1
    assert np.isnan(table.loc["z", "p"])


@needs_real_data
def test_quality_matches_the_reference():
    expected = pd.read_csv(REAL / "quality.csv", dtype={"participant": str})
    found = quality(with_history(pd.read_csv(REAL / "trials.csv")))
    pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-6)
