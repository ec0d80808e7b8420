"""How often the careless alert is false, and how soon it catches someone who guesses.

    python dev.py benchmark careless [--real TRIALS.csv] [--table]

`--real` adds real people, such as those of Collins & Frank (2018). `--table` prints the table of
`rlwm.checks.careless` as estimated from them.
"""

import argparse

import numpy as np
import pandas as pd

import rlwm
from rlwm.checks.careless import LATE_ITERATION
from rlwm.checks.history import with_history
from rlwm.checks.quality import quality

N_PEOPLE = 500
GUESSES_ADDED = 2
DESIGNS = {
    **{name: rlwm.PRESETS[name] for name in ("weydmann2023", "collins2018", "collins_frank2018")},
    "weydmann2023, 2 keys": rlwm.Design(keys=("f", "j")),
    "weydmann2023, 4 keys": rlwm.Design(keys=("d", "f", "j", "k")),
}
# Ranges that reach from ordinary adults down to people who barely learn.
SLOW_LEARNERS = {
    "learning_rate": (0.01, 0.08),
    "wm_decay": (0.08, 0.4),
    "perseveration": (0.3, 0.95),
    "noise": (0.02, 0.2),
    "wm_reliance": (0.65, 1.0),
    "stickiness": (0.0, 0.03),
}


def slow_learners(design, rng):
    drawn = {name: rng.uniform(*limits, N_PEOPLE) for name, limits in SLOW_LEARNERS.items()}
    people = pd.DataFrame(drawn).assign(
        capacity=rng.integers(2, 5, N_PEOPLE), participant=range(N_PEOPLE)
    )
    return rlwm.simulate("rlwm_2024", people, design=design)


def false_alarms(trials):
    checked = quality(with_history(trials))
    met = checked[checked["meets_criterion"]]
    flagged = met["careless_at_trial"].count()
    return f"{flagged} of {len(met)} ({flagged / len(met):.1%})"


def trials_to_catch(trials, n_actions, rng, after=0):
    """The median and 95th percentile, for people who start to guess after `after` trials."""
    guessing = trials.groupby("participant").cumcount() >= after
    action = trials["action"].mask(guessing, rng.integers(1, n_actions + 1, len(trials)))
    guessed = trials.assign(action=action, correct=action == trials["correct_action"])
    caught = quality(with_history(guessed))["careless_at_trial"].astype(float).fillna(np.inf)
    delays = np.quantile(caught[caught > after] - after, [0.5, 0.95], method="inverted_cdf")
    return "{:.0f} / {:.0f}".format(*delays)


def row(trials, repeated, n_actions, rng):
    return {
        "false alarms": false_alarms(trials),
        "guessing from the start": trials_to_catch(repeated, n_actions, rng),
        "from trial 201": trials_to_catch(repeated, n_actions, rng, after=200),
    }


def estimate_table(trials):
    answers = with_history(trials).dropna(subset=["correct"])
    earlier = answers.groupby("item")["correct"]
    before_last, last = (earlier.shift(n).map({0: "0", 1: "1"}).fillna("") for n in (2, 1))
    late = earlier.cumcount() >= LATE_ITERATION - 1
    cells = answers["correct"].groupby([before_last + last, late, answers["set_size"]])
    counts = cells.agg(["sum", "size"]).drop("").unstack(fill_value=0)
    table = (counts["sum"] + GUESSES_ADDED / 3) / (counts["size"] + GUESSES_ADDED)
    return {cell: tuple(values.round(2).tolist()) for cell, values in table.iterrows()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real")
    parser.add_argument("--table", action="store_true")
    options = parser.parse_args()
    if options.table and not options.real:
        parser.error("--table needs --real")
    real = rlwm.read_trials(options.real) if options.real else None
    if options.table:
        print(*(f"{cell}: {values}," for cell, values in estimate_table(real).items()), sep="\n")
        return
    rng, rows = np.random.default_rng(0), {}
    if real is not None:
        copies = [real.assign(participant=real["participant"] + f"/{n}") for n in range(25)]
        rows["real people"] = row(
            real, pd.concat(copies, ignore_index=True), real["action"].max(), rng
        )
    for name, design in DESIGNS.items():
        trials = slow_learners(design, rng)
        rows[name] = row(trials, trials, design.n_actions, rng)
    print("False alarms among those who meet the criterion; trials to catch, median / 95%.")
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
