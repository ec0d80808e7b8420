"""Estimate the population that the default prior is centred on, from public people.

    python dev.py benchmark population_prior TRIALS.csv... [--probabilistic TRIALS.csv] [--write]

Each file is one study's trial table. `--write` replaces the package's `public_people.json`.
`population.py` calls `estimate` with a study left out.
"""

import argparse
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import rlwm
from rlwm.models.population._sampler import run
from rlwm.models.population._unbounded import scale_for, typical_moments
from rlwm.models.population.prior import (
    PUBLIC_FILE,
    PublicPeople,
    as_population,
)

MIN_RT_MS = 150
# The centre of a weak prior needs no more, and convergence would take ten times as long.
SWEEPS = 1000
DETERMINISTIC = [*rlwm.MODELS, "rlwm_2024+rt", "wmh_2024+rt", "wmh_extended"]
PROBABILISTIC = ["rlwm_probabilistic", "wmh_probabilistic"]
CREDIT = (
    "Summary figures estimated from the data of Collins & Frank (2018), Master et al. (2020), "
    "McDougle & Collins (2021) and a gain-loss study, collected and published by Anne Collins and "
    "colleagues at github.com/AnneCollins/WMH under the MIT licence."
)


def read_studies(paths):
    """Each file's trials, by its name. No two studies share a participant's label."""
    studies = {}
    for path in map(Path, paths):
        name = f"{path.parent.name}/{path.stem}"
        trials = pd.read_csv(path)
        studies[name] = trials.assign(participant=name + " " + trials["participant"].astype(str))
    return studies


def estimate(studies, model, n_sweeps=SWEEPS):
    """The studies' people as one population, under a prior that knows none of them."""
    model = rlwm.MODELS[model]
    trials = pd.concat(studies, join="inner", ignore_index=True)
    scale = scale_for(model, trials["set_size"].unique().tolist())
    prior = as_population(model, scale.names, *typical_moments(scale))
    with mock.patch.object(run, "MAX_SWEEPS", n_sweeps):
        fit = rlwm.fit_population(trials, model, prior=prior, min_rt_ms=MIN_RT_MS, jobs=1)
    return fit.population


def rounded(population):
    def short(values):
        return [float(f"{value:.4g}") for value in values]

    matrix = [short(row) for row in population.residual_covariance]
    # Further out a value is as good as on its bound, and other people's could not pull it back.
    mean = short(np.clip(population.mean, -5.5, 5.5))
    figures = {"mean": mean, "covariance": matrix, "residual_covariance": matrix}
    return population.model_validate(population.model_dump() | figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+")
    parser.add_argument("--probabilistic", nargs="*", default=[])
    parser.add_argument("--sweeps", type=int, default=SWEEPS, help="stop each fit after these")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    sources = dict.fromkeys([*DETERMINISTIC, "rlwm_lba"], options.studies)
    sources |= dict.fromkeys(PROBABILISTIC if options.probabilistic else [], options.probabilistic)
    populations = []
    for model, paths in sources.items():
        found = rounded(estimate(read_studies(paths).values(), model, options.sweeps))
        populations.append(found)
        table = {"mean": found.mean, "sd": np.sqrt(np.diag(found.covariance))}
        print(model, found.n_people, pd.DataFrame(table, found.parameters).round(2).T, sep="\n")
    if options.write:
        text = PublicPeople(credit=CREDIT, populations=populations).model_dump_json()
        PUBLIC_FILE.write_text(text.replace('{"model"', '\n{"model"') + "\n")


if __name__ == "__main__":
    main()
