"""Does the EEG analysis find what was planted, and nothing else? Simulated EEG, real behaviour.

python dev.py benchmark eeg_validity TRIALS.csv planted|null|accounts
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import mne
import numpy as np
import pandas as pd
from scipy import stats

import rlwm
from rlwm.eeg import EegSettings, Effect, account_values, analyze, simulate_epochs, trial_regressors
from rlwm.eeg._clusters import adjacency_of, cluster_test
from rlwm.eeg._preprocessing import Preprocessor
from rlwm.eeg._regression import enters_regression, main_terms, regress

PLANTED = {
    "stimulus": [Effect("set_size", "Pz", 0.5, 2.0), Effect("q", "Fz", 0.3, 80.0)],
    "feedback": [Effect("delta", "Cz", 0.25, 80.0)],
}


def source(regressors: pd.DataFrame, lock, effects, run: int, **cap) -> Callable:
    def epochs_of(person: str) -> mne.BaseEpochs:
        own = regressors[regressors["participant"] == person]
        seed = (run, int(own.index[0]), lock == "feedback")
        return simulate_epochs(own, effects, lock=lock, seed=seed, **cap)

    return epochs_of


def planted(trials: pd.DataFrame, parameters: pd.DataFrame) -> None:
    """The heaviest cluster of each planted term, at full and at half size, on 64 electrodes."""
    regressors = trial_regressors(trials, parameters=parameters)
    for size in (1, 0.5):
        sources = []
        for lock, effects in PLANTED.items():
            scaled = [replace(each, microvolts=size * each.microvolts) for each in effects]
            sources.append(source(regressors, lock, scaled, 0))
        clusters = analyze(trials, *sources, parameters=parameters).clusters
        clusters = clusters.drop_duplicates(["lock", "term"])
        print(f"At {size:g} times {PLANTED}")
        print(clusters.drop(columns="channels").round(3).to_string(index=False))


def null(trials: pd.DataFrame, parameters: pd.DataFrame, runs: int = 200) -> None:
    """Steps 1 to 3 on noise, for 20 people drawn anew each run, 150 trials and 32 electrodes."""
    regressors = trial_regressors(trials, parameters=parameters)
    usable = regressors[enters_regression(regressors)].groupby("participant").head(150)
    people = [own for _, own in usable.groupby("participant")]
    cap = {"montage": "biosemi32", "sample_rate_hz": 62.5}
    first = simulate_epochs(people[0], **cap)
    preprocessor = Preprocessor(EegSettings(), first, "any")
    preprocessor.add(first, "any")
    adjacency = adjacency_of(preprocessor.info)
    found = pd.DataFrame(False, range(runs), main_terms("stimulus"))
    for run in range(runs):
        fits = []
        for person in np.random.default_rng(run).choice(len(people), 20, replace=False):
            epochs = simulate_epochs(people[person], seed=(run, person), **cap)
            voltages, _ = preprocessor.voltages(epochs, np.arange(len(epochs)), "any")
            fits.append(regress(voltages, people[person], "stimulus")[0])
        for term in found:
            weights = np.array([fit.weights[term] for fit in fits])
            found.loc[run, term] = bool(
                cluster_test(weights, adjacency, EegSettings(seed=run)).clusters
            )
    for name, outcomes in [*found.items(), ("all three, pooled", found.stack())]:
        low, high = stats.binomtest(int(outcomes.sum()), len(outcomes)).proportion_ci()
        print(f"{name:18} {outcomes.sum():3} of {len(outcomes)}  95% CI {low:.1%} to {high:.1%}")
    print(f"{'any of the three':18} {found.any(axis=1).sum():3} of {runs}")


def accounts(trials: pd.DataFrame, parameters: pd.DataFrame, runs: int = 4) -> None:
    """The verdict on EEG whose δ follows each account, on 16 electrodes."""
    fitted = trial_regressors(trials, parameters=parameters)
    settings = EegSettings(permutations=200)
    for truth in ("cooperative", "competitive", "independent"):
        values = fitted if truth == "independent" else account_values(trials, truth)
        regressors = fitted.assign(delta=values["delta"])
        verdicts, plain_t, t = Counter(), [], []
        for run in range(runs):
            cap = {"montage": "biosemi16", "sample_rate_hz": 62.5}
            effects = [Effect("delta", "Cz", 0.25, 200.0)]
            stimulus = source(regressors, "stimulus", [], run, **cap)
            feedback = source(regressors, "feedback", effects, run, **cap)
            results = analyze(trials, stimulus, feedback, settings, parameters=parameters)
            tests = results.index_tests.set_index(["contrast", "index"]).sort_index()["t"]
            verdicts[results.account] += 1
            plain_t.append(tests["low_minus_high", "fpe"])
            t.append(tests["low_minus_high", "fpe_beyond_model"])
        print(
            f"{truth:12} {dict(verdicts)}  mean t of low - high: FPE {np.mean(plain_t):.1f}, "
            f"FPE beyond the model {np.mean(t):.1f}"
        )


if __name__ == "__main__":
    checks = {"planted": planted, "null": null, "accounts": accounts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", help="the behaviour of Collins & Frank 2018")
    parser.add_argument("check", choices=checks)
    arguments = parser.parse_args()
    behaviour = rlwm.read_trials(arguments.trials)
    checks[arguments.check](behaviour, rlwm.fit(behaviour, "rlwm_2018"))
