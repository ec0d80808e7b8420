"""For how many people the default alerts fire: `python dev.py benchmark alerts TRIALS.csv`."""

import sys
from collections import Counter

import rlwm
from rlwm.checks.live import LiveChecks
from rlwm.trials import feedback_of, learning_trials
from rlwm_lab.domain.alert_kinds import KINDS
from rlwm_lab.domain.alert_settings import Thresholds
from rlwm_lab.services.alerts.watch import signs_in

OBSERVED = ["block", "set_size", "stimulus", "action", "correct", "rt_ms", "n_actions", "feedback"]


def kinds_raised(trials):
    checks, thresholds, raised = LiveChecks(), Thresholds(), set()
    for trial in trials.astype(object).where(trials.notna(), None).to_dict("records"):
        checks.observe(**trial)
        raised |= signs_in(checks, thresholds, []).keys()
    return raised


def main():
    trials = learning_trials(rlwm.read_trials(sys.argv[1]))
    people = trials.assign(feedback=feedback_of(trials)).groupby("participant")[OBSERVED]
    counts = Counter(kind for _, trials in people for kind in kinds_raised(trials))
    print("| Alert | People |\n| --- | --- |")
    for kind in ("careless", "same_key", "misses", "rt_outliers"):
        print(f"| {KINDS[kind].title} | {counts[kind]} of {len(people)} |")


if __name__ == "__main__":
    main()
