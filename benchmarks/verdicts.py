"""How often an effect that is absent is called replicated.

    python dev.py benchmark verdicts [--people N]

The simulated people are cut into studies of 5 and of 30. Their RTs and test answers are noise.
"""

import argparse

import numpy as np
import pandas as pd

import rlwm
from rlwm.checks.curves import retention
from rlwm.checks.errors import errors
from rlwm.checks.history import with_history
from rlwm.checks.replication import PUBLISHED_SIGNS, replication, set_size_slopes, trial_slopes
from rlwm.trials import as_trials

SIZES = (5, 30)
NOISE = [("correct", "block"), *(key for key in PUBLISHED_SIGNS if key[0] == "log_rt")]
NO_WM = [key for key in PUBLISHED_SIGNS if key != ("correct", "previous_correct")]
# Each learner's model, its fixed parameters, and the effects that it lacks.
LEARNERS = {
    "RL alone": ("classic", {}, NO_WM),
    "WM that never decays": (
        "rlwm_2024",
        {"wm_decay": 0, "stickiness": 0},
        [("correct", "delay"), *NOISE],
    ),
    "A guesser": ("rlwm_2024", {"noise": 1}, list(PUBLISHED_SIGNS)),
}


def slopes_of(model, fixed, n_people, rng):
    trials = rlwm.simulate(model, fixed, n_participants=n_people)
    pace = rng.normal(6.4, 0.2, n_people)[trials["participant"].astype(int) - 1]
    trials["rt_ms"] = rng.lognormal(pace, 0.3)
    test = trials.drop_duplicates(["participant", "block", "stimulus"])
    test = test.assign(phase="test", trial=test.groupby("participant").cumcount() + 1)
    test["action"] = rng.integers(1, 4, len(test))
    test["correct"] = test["action"] == test["correct_action"]
    trials = as_trials(pd.concat([trials, test]))
    history = with_history(trials)
    return (
        trial_slopes(history)
        | set_size_slopes(errors(history), "error_avoidance")
        | set_size_slopes(retention(trials, history), "retention_loss")
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=12_000)
    n_people = parser.parse_args().people
    labels, rng = pd.Series(range(1, n_people + 1)).astype("str"), np.random.default_rng(0)
    print("| Learner | People | Studies | Absent effects | Replicated | Worst effect | Opposite |")
    print("| --- " * 7 + "|")
    for name, (model, fixed, absent) in LEARNERS.items():
        slopes = slopes_of(model, fixed, n_people, rng)
        for size in SIZES:
            studies = [labels[start : start + size] for start in range(0, n_people, size)][:400]
            tables = pd.concat(replication(slopes, study.set_axis(study)) for study in studies)
            verdicts = tables.set_index(["outcome", "term"])["verdict"]
            verdicts = verdicts[verdicts.index.isin(absent)]
            rates = (verdicts == "replicated").groupby(level=[0, 1]).mean()
            print(
                f"| {name} | {size} | {len(studies)} | {len(absent)} | {rates.mean():.1%} "
                f"| {rates.max():.1%} | {(verdicts == 'opposite').mean():.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
