"""The methods draft says what was done, to the people to whom it was done."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import rlwm
from rlwm.models.catalog import FitSettings
from rlwm.models.population.prior import Prior
from rlwm.report._methods import methods
from rlwm.settings import AnalysisSettings
from tests.support.data import DATA
from tests.support.study import simulated_trials


def model_free(trials, **settings):
    return rlwm.analyze(trials, AnalysisSettings(**settings), fits=pd.DataFrame())


@pytest.mark.slow
def test_a_test_is_claimed_only_if_it_ran_and_a_group_of_one_is_named():
    trials = simulated_trials(5, "short")
    untested = model_free(trials, groups={1: "a", 2: "a", 3: "b"}).report()
    assert "regressed on the terms" not in untested
    assert "is in no test: b." in untested
    tested = model_free(trials, groups={1: "a", 2: "a", 3: "b", 4: "b", 5: "c"}).report()
    assert "regressed on the terms" in tested
    assert "leave out group c" in tested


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


@pytest.fixture(scope="module")
def drafted():
    trials = simulated_trials(10, rlwm.Design(set_sizes=(2, 3, 5, 2, 3, 5), test_passes=0))
    trials["group"] = np.where(trials["participant"].astype(int) % 2, "controls", "patients")
    settings = AnalysisSettings(fit=FitSettings(models=("classic", "wmh_2024")), excluded=["10"])
    analysis = rlwm.analyze(trials, settings)
    return trials, analysis, " ".join(methods(analysis))


@pytest.mark.slow
def test_the_drafts_equations_give_the_likelihood_that_was_fitted(drafted):
    trials, analysis, text = drafted
    own = trials.query("participant == '1' and phase == 'learning'").dropna(subset="action")
    p = analysis.parameters.query("participant == '1' and model == 'wmh_2024'").iloc[0]
    for claim in (
        "began each block at 1/n",
        "p = (1 − noise)·[w·softmax(β(W + stickiness·previous)) + "
        "(1 − w)·softmax(β(Q + stickiness·previous))] + noise/n",
        "w = wm_reliance·min(1, capacity/set size)",
        "every W moved toward 1/n by the share wm_decay",
        "Q rose by learning_rate·δ, with δ = 1 − Q; after bad feedback the rate was "
        "learning_rate·(1 − perseveration)",
        "W moved toward the feedback r at the rate 1, or (1 − perseveration) after bad feedback",
    ):
        assert claim in text
    beta, nll = float(re.search(r"β = (\d+)", text)[1]), 0
    for _, block in own.groupby("block"):
        size, previous = block["set_size"].iloc[0], np.zeros(3)
        (q, w), weight = np.full((2, size, 3), 1 / 3), p.wm_reliance * min(1, p.capacity / size)
        for s, a, r in block[["stimulus", "action", "correct"]].to_numpy(int) - [1, 1, 0]:
            policies = softmax(beta * (np.array([w[s], q[s]]) + p.stickiness * previous), axis=1)
            nll -= np.log((1 - p.noise) * ([weight, 1 - weight] @ policies)[a] + p.noise / 3)
            w += p.wm_decay * (1 / 3 - w)
            heeded, previous = 1 if r else 1 - p.perseveration, np.eye(3)[a]
            q[s, a] += p.learning_rate * heeded * (1 - q[s, a])
            w[s, a] += heeded * (r - w[s, a])
    assert nll == pytest.approx(p.nll)


@pytest.mark.slow
def test_the_drafts_other_claims_are_those_of_what_ran(drafted):
    _, analysis, text = drafted
    fit = analysis.population
    bounds = re.findall(r"(\w+) \((-?\d+) to (\d+)\)", text)
    assert [name for name, *_ in bounds] == fit.parameters
    for name, low, high in bounds:
        assert analysis.draws[name].between(float(low), float(high)).all()
    scales = fit.spread["prior_sd"].to_numpy()
    prior = Prior.around(fit.spread["prior_mean"].to_numpy(), np.diag(scales**2))
    for pattern, used in ((r"around m", prior.mean_sd), (r"around 0", fit.effects["prior_sd"])):
        factor, most = re.search(rf"{pattern} with SD min\((\d)s, ([\d.]+)\)", text).groups()
        np.testing.assert_allclose(np.minimum(int(factor) * scales, float(most)), used)
    assert f"inverse Wishart with {prior.degrees:g} degrees" in text
    assert f"largest rank-normalised R-hat was {fit.diagnostics['r_hat'].max():.3f}" in text
    assert "We analysed 9 of 10 participants" in text
    assert "Left out: 0 of 5 in controls and 1 of 5 in patients." in text
    counting, _, shown = text.partition("Estimates under")
    for row in analysis.robustness.drop_duplicates("variation").itertuples():
        words = {"everyone": "nobody excluded", "wider priors": "twice as wide"}
        assert words.get(row.variation, row.variation.split()[-1]) in (
            counting if row.counts else shown
        )
    passed = analysis.model_checks["passed"]
    assert f"The model passed {passed.sum()} of {len(passed)}." in text
    assert "not out of the models' fits" in text
    fitted = analysis.parameters.query("model == 'wmh_2024'").set_index("participant")["n_trials"]
    answered = analysis.quality.set_index("participant").eval("n_trials - n_missed")
    assert analysis.quality["n_rt_outliers"].sum() > 0
    assert (fitted == answered).all()
