"""The methods draft says what was done, to the people to whom it was done."""

import pandas as pd
import pytest

import rlwm
from rlwm.settings import AnalysisSettings
from tests.support.data import DATA
from tests.support.study import simulated_trials


def model_free(trials, **settings):
    return rlwm.analyze(trials, AnalysisSettings(**settings), fits=pd.DataFrame())


@pytest.mark.slow
def test_a_test_is_claimed_only_if_it_ran_and_a_group_of_one_is_named():
    trials = simulated_trials(5, "short")
    untested = model_free(trials, groups={1: "a", 2: "a", 3: "b"}).report()
    assert "compared by Welch" not in untested
    assert "is in no test: b." in untested
    tested = model_free(trials, groups={1: "a", 2: "a", 3: "b", 4: "b", 5: "c"}).report()
    assert "compared by Welch" in tested
    assert "Groups of one (c) were left out" in tested


@pytest.mark.slow
def test_two_designs_in_one_file_are_not_described_as_one():
    other = rlwm.PRESETS["short"].changed(set_sizes=(2, 4, 2))
    mixed = pd.concat(
        [simulated_trials(2, "short"), simulated_trials(1, other).assign(participant="9")]
    )
    report = model_free(mixed).report()
    assert "2 blocks of set size 3 and 1 block of set size 6 (n = 2)" in report
    assert "2 blocks of set size 2 and 1 block of set size 4 (n = 1)" in report


def test_labels_that_differ_in_case_are_one_group():
    trials = rlwm.read_trials(DATA / "field" / "group_in_two_cases.csv", verbose=False)
    assert model_free(trials).groups.value_counts().tolist() == [3, 3]
