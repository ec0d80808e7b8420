"""A lab's own model against the built-in one that it copies, in a population fit.

python dev.py benchmark own_model TRIALS.csv [--people 20]
"""

import argparse
import time

import numpy as np
import pandas as pd

import rlwm
from rlwm import respond, softmax

BUILT_IN = rlwm.MODELS["rlwm_2024"]


@rlwm.own_model(**{name: BUILT_IN.parameter(name) for name in BUILT_IN.free})
def by_the_manual(trials, parameters):
    q, w, previous = np.empty((0, 0)), np.empty((0, 0)), np.zeros(0)
    for trial, p in zip(trials, parameters):  # noqa: B905
        n, s = trial.n_actions, trial.stimulus
        if trial.starts_block:
            q = np.full((trial.set_size, n), 1 / n)
            w, previous = q.copy(), np.zeros(n)
        weight = p.wm_reliance * min(1, p.capacity / trial.set_size)
        p_rl = softmax(q[s] + p.stickiness * previous, 25)
        p_wm = softmax(w[s] + p.stickiness * previous, 25)
        a, r = respond(trial, (1 - p.noise) * (weight * p_wm + (1 - weight) * p_rl) + p.noise / n)
        w += p.wm_decay * (1 / n - w)
        heeded = 1.0 if r else 1 - p.perseveration
        q[s, a] += p.learning_rate * heeded * (r - q[s, a])
        w[s, a] += heeded * (r - w[s, a])
        previous[:] = 0
        previous[a] = 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials")
    parser.add_argument("--people", type=int, default=20)
    options = parser.parse_args()
    trials = pd.read_csv(options.trials)
    trials = trials[trials["participant"].isin(trials["participant"].unique()[: options.people])]
    models, seconds = (BUILT_IN, by_the_manual), {}
    for model in models:
        began = time.process_time()
        rlwm.fit_population(rlwm.simulate(model), model, brief=True)
        print(f"{model.name} was ready after {time.process_time() - began:.1f} CPU s")
    for seed in range(3):
        for model in models:
            began = time.process_time()
            fit = rlwm.fit_population(trials, model, seed=seed, jobs=1)
            seconds[model.name, seed] = time.process_time() - began
            print(f"{model.name}: {seconds[model.name, seed]:.1f} CPU s, {fit.converged=}")
    totals = pd.Series(seconds).groupby(level=0).sum()
    print(f"Ratio: {totals[by_the_manual.name] / totals[BUILT_IN.name]:.1f}")


if __name__ == "__main__":
    main()
