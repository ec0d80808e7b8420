"""Which model predicts real people's held-out choices best, on each kind of design.

    python dev.py benchmark primary_model TRIALS.csv... [--people N]

Each file is one public study. A study with set sizes 3 and 6 among others is measured again on
those blocks alone, which is the default design's case.
"""

import argparse
from pathlib import Path

import pandas as pd

import rlwm
from rlwm.models.population import held_out


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--people", type=int, default=40)
    options = parser.parse_args()
    columns = {}
    for path in options.files:
        trials = rlwm.read_trials(path, verbose=False)
        labels = trials["participant"].drop_duplicates().sample(frac=1, random_state=0)
        trials = trials[trials["participant"].isin(labels[: options.people])]
        cases = {path.stem: trials}
        if set(trials["set_size"]) > {3, 6}:
            cases[f"{path.stem}, 3 and 6"] = trials[trials["set_size"].isin([3, 6])]
        for name, own in cases.items():
            table = held_out(own, rlwm.models.catalog.default_models(own), jobs=1)
            table["nll"] = table["held_out_nll"] / table["n_trials"]
            scores = table.pivot(index="participant", columns="model", values="nll")
            gaps = scores.sub(scores[scores.mean().idxmin()], axis="index")
            columns[f"{name} ({len(scores)})"] = pd.Series(
                {mean: f"{scores[mean].mean():.4f} ({gaps[mean].sem():.4f})" for mean in scores}
            )
    print("NLL a trial (SE of the gap to the best)")
    print(pd.DataFrame(columns).fillna("").to_string())


if __name__ == "__main__":
    main()
