"""Simulated EEG over real behaviour. benchmarks/eeg_validity.py has the larger versions."""

import mne
import numpy as np
import pandas as pd
import pytest

from rlwm.eeg import EegSettings, account_values, analyze, simulate_epochs
from rlwm.eeg._clusters import adjacency_of, cluster_test
from rlwm.eeg._regression import enters_regression, regress
from tests.analysis.eeg.support import (
    FEEDBACK_EFFECTS,
    SMALL_CAP,
    STIMULUS_EFFECTS,
    epochs_by_person,
)
from tests.support.data import needs_real_data

pytestmark = [needs_real_data, pytest.mark.slow]
SETTINGS = EegSettings(permutations=100)


@pytest.fixture(scope="module")
def stimulus(real):
    return epochs_by_person(real[2], STIMULUS_EFFECTS)


@pytest.fixture(scope="module")
def independent(real, stimulus):
    trials, parameters, regressors = real
    feedback = epochs_by_person(regressors, FEEDBACK_EFFECTS, "feedback")
    return analyze(trials, stimulus, feedback, SETTINGS, parameters=parameters)


@pytest.mark.parametrize(
    ("lock", "effect"),
    [*(("stimulus", effect) for effect in STIMULUS_EFFECTS), ("feedback", FEEDBACK_EFFECTS[0])],
)
def test_planted_effects_are_found_where_and_when_they_were_planted(independent, lock, effect):
    clusters = independent.clusters
    found = clusters[(clusters["lock"] == lock) & (clusters["term"] == effect.column)]
    heaviest = found[found["mass"] > 0].iloc[0]
    assert effect.channel in heaviest["channels"].split()
    assert len(heaviest["channels"].split()) < 8
    assert 0.03 < effect.peak_s - heaviest["start_s"] < 0.15
    assert 0.03 < heaviest["end_s"] - effect.peak_s < 0.15
    weights = np.mean([*independent.locks[lock].weights[effect.column].values()], axis=0)
    channel, time = np.unravel_index(weights.argmax(), weights.shape)
    assert independent.locks[lock].info.ch_names[channel] == effect.channel
    assert independent.locks[lock].times_s[time] == pytest.approx(effect.peak_s, abs=0.04)


def test_about_5_percent_of_runs_on_noise_find_a_cluster(real):
    """A long stretch of noise is cut into 200 runs, each with a gap before it."""
    regressors = real[2]
    usable = regressors[enters_regression(regressors)].groupby("participant").head(40)
    weights = []
    for seed, (_, own) in enumerate(list(usable.groupby("participant"))[:12]):
        epochs = simulate_epochs(own, span_s=(0, 200 * 0.4), seed=seed, **SMALL_CAP)
        weights.append(regress(epochs.get_data(), own, "stimulus")[0].weights["q"])
    adjacency = adjacency_of(epochs.info)
    n_found = sum(
        bool(cluster_test(run[..., 7:], adjacency, EegSettings(permutations=100, seed=n)).clusters)
        for n, run in enumerate(np.split(np.array(weights), 200, axis=2))
    )
    assert 3 <= n_found <= 17


@pytest.mark.parametrize("account", ["cooperative", "competitive"])
def test_the_account_that_made_the_data_is_named(real, stimulus, account):
    trials, parameters, regressors = real
    truth = regressors.assign(delta=account_values(trials, account)["delta"])
    feedback = epochs_by_person(truth, FEEDBACK_EFFECTS, "feedback")
    assert analyze(trials, stimulus, feedback, SETTINGS, parameters=parameters).account == account


def test_systems_that_learn_independently_favour_neither_account(independent):
    assert independent.account == "undecided"


def test_weights_equal_those_of_mne_on_epochs_that_mne_prepared(real, stimulus, independent):
    own = real[2].query("participant == '3'")
    kept = ((own["correct"] == 1) & (own["set_size"] >= 2) & own["delay"].notna()).to_numpy()
    epochs = stimulus["3"][kept].filter(None, 20, verbose="error").set_eeg_reference()
    epochs.apply_baseline((-0.1 + 1e-3, 0)).crop(-0.096, 0.688)
    epochs.apply_function(lambda x: (x - x.mean(0)) / x.std(0, ddof=1), channel_wise=False)
    plain = own[kept].assign(log_rt=np.log(own["rt_ms"]))
    plain = plain[["set_size", "delay", "q", "log_rt", "trial"]]
    z = (plain - plain.mean()) / plain.std()
    products = {
        "set_size:delay": z["set_size"] * z["delay"],
        "set_size:q": z["set_size"] * z["q"],
        "delay:q": z["delay"] * z["q"],
    }
    design = pd.concat([z, pd.DataFrame(products)], axis=1).assign(intercept=1.0)
    theirs = mne.stats.linear_regression(epochs, design.to_numpy(), list(design))
    ours = independent.locks["stimulus"].weights
    assert set(ours) == set(design) - {"intercept"}
    for term, weights in ours.items():
        np.testing.assert_allclose(weights["3"], theirs[term].beta.data, atol=1e-10)


def test_indices_follow_what_was_planted(independent):
    correct = independent.indices.query("correct == 1 and set_size >= 2")
    for index, column in {"swm": "set_size", "sq": "q", "fpe": "delta"}.items():
        r = [own[index].corr(own[column]) for _, own in correct.groupby("participant")]
        assert np.mean(r) > 0.2
