"""How often the careless alert is false, and how soon it catches someone who guesses.

    python dev.py benchmark careless [--real FILE...] [--people PEOPLE.csv] [--table]

`--real` adds real people, a row for each file, or for each `age_band` that `--people` gives a
file's `participant`. Each is judged by a table estimated from the four fifths of the people to
which they do not belong. `--table` prints the table of `rlwm.checks.careless` from them all.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import rlwm
from rlwm.checks.careless import LATE_ITERATION, LEARNER_ACCURACY, guessing_evidence
from rlwm.checks.history import with_history
from rlwm.checks.quality import quality
from rlwm.trials import feedback_of, has_unreliable_feedback

N_PEOPLE = 500
N_FOLDS = 5
GUESSES_ADDED = 2
PRESETS = ("weydmann2023", "collins2018", "collins_frank2018", "collins2014", "master2020")
DESIGNS = {
    **{name: rlwm.PRESETS[name] for name in PRESETS},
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


def guessing(trials, rng, after):
    """The same trials, with guesses after the first `after`. Feedback misleads where it did."""
    is_guess = (trials.groupby("participant").cumcount() >= after) & trials["action"].notna()
    action = trials["action"].mask(
        is_guess, rng.integers(1, trials["action"].max() + 1, len(trials))
    )
    correct = (action == trials["correct_action"]).astype(float)
    misleading = feedback_of(trials) != trials["correct"].astype(float)
    return trials.assign(
        action=action, correct=correct, feedback=correct.mask(misleading, 1 - correct)
    )


def judged(trials, n_copies, rng):
    """When each who meets the criterion is flagged, and each copy of anyone who guesses."""
    copies = [trials.assign(participant=trials["participant"] + f"/{n}") for n in range(n_copies)]
    copies = pd.concat(copies, ignore_index=True)
    tables = {"own": quality(with_history(trials)).query("meets_criterion")}
    for after in (0, 200):
        tables[after] = quality(with_history(guessing(copies, rng, after)))
    return {k: t["careless_at_trial"].astype(float).fillna(np.inf) for k, t in tables.items()}


def row(parts):
    own, at_once, later = (pd.concat([part[key] for part in parts]) for key in ("own", 0, 200))

    def quantiles(delays):
        return "{:.0f} / {:.0f}".format(*np.quantile(delays, [0.5, 0.95], method="inverted_cdf"))

    return {
        "flagged": f"{np.isfinite(own).sum()} of {len(own)}",
        "guessing from the start": quantiles(at_once),
        "from trial 201": quantiles(later[later > 200] - 200),
    }


def real_people(paths, people):
    bands = pd.read_csv(people, dtype="str").set_index("participant")["age_band"] if people else {}
    files = []
    for path in paths:
        trials = rlwm.read_trials(path, verbose=False)
        name, band = f"{path.parent.name}/{path.stem}", trials["participant"].map(bands)
        files.append(
            trials.assign(
                participant=f"{name} " + trials["participant"],
                sample=band if band.notna().all() else name,
                is_typical=not has_unreliable_feedback(trials),
            )
        )
    real = pd.concat(files, ignore_index=True)
    met = quality(with_history(real)).query("meets_criterion")["participant"]
    real["is_typical"] &= real["participant"].isin(met)
    return real.assign(fold=pd.factorize(real["participant"])[0] % N_FOLDS)


def held_out_rows(real, rng):
    parts = {sample: [] for sample in real["sample"].unique()}
    for fold, held_out in real.groupby("fold"):
        table = estimate_table(real[real["is_typical"] & (real["fold"] != fold)])
        with patch.dict(LEARNER_ACCURACY, table):
            guessing_evidence.cache_clear()
            for sample, trials in held_out.groupby("sample"):
                parts[sample].append(judged(trials, 15, rng))
    guessing_evidence.cache_clear()
    return {sample: row(own) for sample, own in parts.items()}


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
    parser.add_argument("--real", nargs="+", type=Path)
    parser.add_argument("--people")
    parser.add_argument("--table", action="store_true")
    options = parser.parse_args()
    if options.table and not options.real:
        parser.error("--table needs --real")
    real = real_people(options.real, options.people) if options.real else None
    if options.table:
        table = estimate_table(real[real["is_typical"]])
        print(*(f"{cell}: {values}," for cell, values in table.items()), sep="\n")
        return
    rng = np.random.default_rng(0)
    rows = {} if real is None else held_out_rows(real, rng)
    for name, design in DESIGNS.items():
        rows[name] = row([judged(slow_learners(design, rng), 1, rng)])
    print("Flagged among those who meet the criterion; trials to catch, median / 95%.")
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
