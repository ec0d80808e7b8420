"""The population fit on simulated people, whose truth is known.

    python dev.py benchmark population_truth power|coverage|calibration [--studies N] [--full]
    python dev.py benchmark population_truth convergence [--studies N] [--sizes 10 20 40 100]

Other fits are brief unless `--full` is given, which makes intervals a little noisier.
"""

import argparse
import itertools
import time

import numpy as np
import pandas as pd
from scipy import stats

import rlwm
from rlwm.models import draw_parameters
from rlwm.models.population import default_population, draw_people, to_natural, to_unbounded
from rlwm.models.population.prior import SCALE_WIDTH, Prior

MODEL = "rlwm_2024"
PUBLIC = default_population(MODEL)
NAMES, K = list(PUBLIC.parameters), len(PUBLIC.parameters)
MEAN, COVARIANCE = np.array(PUBLIC.mean), np.array(PUBLIC.covariance)
SD = np.sqrt(np.diag(COVARIANCE))


def fit_to(points, options, seed, design="weydmann2023", formula=None, **covariates):
    labels = [f"{number:03}" for number in range(len(points))]
    truth = to_natural(MODEL, pd.DataFrame(points, columns=NAMES)).assign(participant=labels)
    trials = rlwm.simulate(MODEL, truth, design=design, seed=seed)
    table = pd.DataFrame({"participant": labels, **covariates})
    settings = {"formula": formula, "seed": seed, "brief": not options.full, "jobs": 1}
    return rlwm.fit_population(trials, MODEL, covariates=table, **settings), truth


def share(hits):
    hits = np.ravel(hits)
    low, high = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci()
    return f"{hits.mean():.1%} of {len(hits)} ({low:.0%} to {high:.0%})"


def power(options):
    """40 against 40, from the population of `rlwm.simulate` or that of the public people."""
    group, found, seen, false = np.arange(80) % 2, {}, [], []
    typical = to_unbounded(MODEL, draw_parameters(MODEL, 5000))[NAMES]
    for seed in range(options.studies):
        name = ("learning_rate", "wm_decay")[seed % 2]
        j, rng = NAMES.index(name), np.random.default_rng(seed)
        if options.public:
            points, sd = rng.multivariate_normal(MEAN, COVARIANCE, 80), SD[j]
        else:
            points, sd = (
                typical.sample(80, random_state=rng).to_numpy(copy=True),
                typical[name].std(),
            )
        points[:, j] += 0.8 * sd * group
        effects = fit_to(points, options, seed, group=group)[0].effects.set_index("parameter")
        found.setdefault(name, []).append(effects.loc[name, "low"] > 0)
        false.append(((effects["low"] > 0) | (effects["high"] < 0)).drop(name))
        seen.append(stats.ttest_ind(points[group == 1, j], points[group == 0, j]).pvalue < 0.05)
    for name, hits in found.items():
        print(f"Power for {name}: {share(hits)}")
    print(f"Power for both: {share(np.concatenate(list(found.values())))}")
    print(f"Power of a t test on the true values: {share(seen)}")
    print(f"Effects found in other parameters: {share(false)}")


def deviations(shape, rng, n):
    """(n, K) with mean 0 and SD 1, unrelated to the prior's correlations."""
    if shape == "skewed":
        return (rng.gamma(3, size=(n, K)) - 3) / 3**0.5 * (-1) ** np.arange(K)
    if shape == "heavy-tailed":
        return rng.standard_t(5, (n, K)) * 0.6**0.5
    shared = 0.6 * (shape == "correlated")
    return (1 - shared) ** 0.5 * rng.normal(size=(n, K)) + shared**0.5 * rng.normal(size=(n, 1))


def coverage(options):
    """30 people in two groups, each with two visits."""
    n, hits = 30, {}
    person, group = np.arange(n).repeat(2), (np.arange(n) % 2).repeat(2)
    visit = np.tile([1, 2], n)
    for seed in range(options.studies):
        shape = ("normal", "skewed", "heavy-tailed", "correlated")[seed % 4]
        rng = np.random.default_rng(seed)
        icc, sd = rng.uniform(0.3, 0.9, K), SD * rng.uniform(0.6, 1.2, K)
        effects = rng.normal(0, 0.5, (2, K)) * sd
        points = MEAN + 0.5 * SD * rng.normal(size=K)
        points = points + np.column_stack([group - 0.5, visit - 1.5]) @ effects
        points += deviations(shape, rng, n)[person] * sd * icc**0.5
        points += deviations(shape, rng, 2 * n) * sd * (1 - icc) ** 0.5
        covariates = {"person": person, "visit": visit, "group": group}
        fit, truth = fit_to(points, options, seed, formula="group + visit", **covariates)
        ends = [fit.estimates[[name + end for name in NAMES]] for end in ("_low", "_high")]
        for what, true, low, high in (
            ("sessions", truth[NAMES], *ends),
            ("effects", effects.T.ravel(), fit.effects["low"], fit.effects["high"]),
            ("intraclass correlations", icc, fit.spread["icc_low"], fit.spread["icc_high"]),
        ):
            inside = (np.asarray(low) <= np.asarray(true)) & (np.asarray(true) <= np.asarray(high))
            for key in ((what, shape), (what, "all")):
                hits.setdefault(key, []).extend(inside.ravel())
    for (what, shape), inside in sorted(hits.items()):
        print(f"{what}, {shape}: {share(inside)}")


def calibration(options):
    """Simulation-based calibration (Talts et al. 2018): truths from the prior rank evenly."""
    n, prior, ranks = 6, Prior.around(MEAN, COVARIANCE), {}
    design = rlwm.Design(set_sizes=(3, 6, 3))
    for seed in range(options.first_seed, options.first_seed + options.studies):
        rng, n_visits = np.random.default_rng(seed), 1 + seed % 2
        person = np.arange(n).repeat(n_visits)
        mean, effect = rng.normal(prior.mean, prior.mean_sd), rng.normal(0, prior.effect_sd)
        points, truth = mean + np.outer(person % 2 - 0.5, effect), {"mean": mean, "effect": effect}
        for level, members in enumerate([person, np.arange(len(person))][:n_visits]):
            scales = prior.sd / n_visits**0.5 * np.exp(rng.normal(0, SCALE_WIDTH, K))
            unscaled = stats.invwishart.rvs(prior.degrees, prior.wishart_matrix(level), 1, rng)
            covariance = unscaled * np.outer(scales, scales)
            points += rng.multivariate_normal(np.zeros(K), covariance, len(person))[members]
            truth[("sd", "sd_within")[level]] = np.sqrt(np.diag(covariance))
        fit, values = fit_to(points, options, seed, design, person=person, group=person % 2)
        for name, true in truth.items():
            below = fit.draws[name].to_numpy().reshape(-1, K) < true
            ranks.setdefault(name, []).append(below.mean(axis=0))
        first = fit.session_draws(1000).query("participant == '000'")[NAMES]
        ranks.setdefault("session", []).append((first < values[NAMES].iloc[0]).mean())
    # A study's ranks are correlated, so each parameter is tested alone, with Bonferroni's bound.
    for name, own in ranks.items():
        counts = np.array([np.histogram(column, 10, (0, 1))[0] for column in np.transpose(own)])
        p = min(1, K * stats.chisquare(counts, axis=1).pvalue.min())
        inside = np.abs(np.array(own) - 0.5) < 0.475
        error = 1.96 * stats.sem(inside.mean(axis=1))
        print(
            f"{name}: tenths {counts.sum(axis=0)}, p = {p:.3f}, covered {inside.mean():.1%} "
            f"± {error:.1%}, by parameter {inside.mean(axis=0).round(2)}"
        )


def convergence(options):
    """Full fits of the default model to two groups, whom it or another model has made."""
    kinds = itertools.product(("rlwm_2024", "wmh_2024"), ("weydmann2023", "collins2018"))
    cases = itertools.cycle([(*kind, n) for kind in kinds for n in options.sizes])
    rows = []
    for seed, (true_model, design, n) in enumerate(itertools.islice(cases, options.studies)):
        group = np.arange(n) % 2
        people = draw_people(true_model, n, shift={"wm_decay": 0.8 * group}, seed=seed)
        trials = rlwm.simulate(true_model, people, design=design, seed=seed)
        groups, began = people[["participant"]].assign(group=group), time.process_time()
        fit = rlwm.fit_population(trials, "wmh_2024", covariates=groups, seed=seed, jobs=1)
        rows.append((true_model, design, n, fit.converged, time.process_time() - began))
        print(*rows[-1], flush=True)
    table = pd.DataFrame(rows, columns=["true_model", "design", "people", "converged", "cpu_s"])
    print("Converged:", share(table["converged"]))
    print(table.pivot_table("cpu_s", ["true_model", "design"], "people", "median").round(1))


def main():
    measures = {each.__name__: each for each in (power, coverage, calibration, convergence)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0, help="of the calibration's studies")
    parser.add_argument("--full", action="store_true", help="run each fit until it converges")
    parser.add_argument("--public", action="store_true", help="power among the public people")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 20, 40, 100])
    options = parser.parse_args()
    measures[options.measure](options)


if __name__ == "__main__":
    main()
