"""The population fit on real people: reliability, prediction, and speed beside NumPyro.

    python dev.py benchmark population reliability TRIALS.csv... [--full]
    python dev.py benchmark population numpyro TRIALS.csv... [--people 30] [--draws 1000]
    python dev.py benchmark population size [TRIALS.csv] [--sizes 10 100] [--model NAME]

Each file is one study, and the prior for a study is estimated from the other files. `numpyro`
measures the first file. `size` simulates people, unless it is given a file.
"""

import argparse
import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd

import rlwm
from benchmarks.population_prior import MIN_RT_MS, estimate, read_studies
from rlwm.models.population import draw_people, split_blocks
from rlwm.models.population.prior import Prior

MODEL = "wmh_2024"
NAMES = rlwm.MODELS[MODEL].parameter_names([3])


def others(studies, name):
    return [trials for other, trials in studies.items() if other != name]


def scores(halves, estimates):
    """Spearman's correlation between the halves, and the choice NLL a trial on the other half."""
    first, second = (table.set_index("participant")[NAMES] for table in estimates)
    found = first.corrwith(second, method="spearman").fillna(0)
    nll = sum(
        rlwm.negative_log_likelihood(half, MODEL, table.reset_index(), min_rt_ms=MIN_RT_MS)
        for half, table in zip(halves, (second, first), strict=True)
    )
    n_trials = sum(
        (half["action"].notna() & ~(half["rt_ms"] <= MIN_RT_MS)).sum() for half in halves
    )
    return {**found, "mean": found.mean(), "nll": nll / n_trials, "people": len(first)}


def reliability(options):
    studies, rows = read_studies(options.studies), {}
    for name, trials in studies.items():
        halves = split_blocks(trials)
        fits = [rlwm.fit(half, MODEL, min_rt_ms=MIN_RT_MS, jobs=1) for half in halves]
        rows["maximum likelihood", name] = scores(halves, fits)
        for model in (MODEL, f"{MODEL}+rt"):
            settings = {"min_rt_ms": MIN_RT_MS, "brief": not options.full, "jobs": 1}
            prior = estimate(others(studies, name), model)
            fits = [rlwm.fit_population(half, model, prior=prior, **settings) for half in halves]
            rows[model, name] = scores(halves, [fit.estimates for fit in fits])
    table = pd.DataFrame(rows).T
    print(table.round(3).to_string())
    people = table.pop("people")
    for weights, how in ((people, "by people"), (people * 0 + 1, "equally")):
        sums = table.mul(weights, axis=0).groupby(level=0).sum()
        means = sums.div(weights.groupby(level=0).sum(), axis=0)
        plain = means.loc["maximum likelihood"]
        means = means.assign(ratio=means["mean"] / plain["mean"], gain=plain["nll"] - means["nll"])
        print(f"Studies weighted {how}", means.round(4).to_string(), sep="\n")


def numpyro(options):
    from benchmarks import population_numpyro

    with warnings.catch_warnings(action="ignore"):
        import arviz

    deadline, studies = time.monotonic() + 60 * options.minutes, read_studies(options.studies)
    name, trials = next(iter(studies.items()))
    trials = trials[trials["participant"].isin(trials["participant"].unique()[: options.people])]
    centre = estimate(others(studies, name), MODEL)
    prior = Prior.around(np.array(centre.mean), np.array(centre.covariance))
    runs = {}
    for seed in range(2):
        began = time.process_time()
        fit = rlwm.fit_population(trials, MODEL, prior=centre, jobs=1, seed=seed)
        draws = {quantity: fit.draws[quantity].to_numpy() for quantity in ("mean", "sd")}
        runs[f"ours, seed {seed}"] = draws, time.process_time() - began
    runs["NumPyro"] = population_numpyro.sample(
        trials, fit.parameters, prior, options.warm_up, options.draws, deadline
    )
    flat = {}
    for label, (draws, seconds) in runs.items():
        both = np.concatenate([draws["mean"], draws["sd"]], axis=2)
        ess = np.array([arviz.ess(column) for column in both.transpose(2, 0, 1)])
        worst = ess.min()
        print(f"{label}: worst ESS {worst:.0f} in {seconds:.1f} CPU s, {worst / seconds:.2f}/s")
        flat[label] = both.reshape(-1, both.shape[2])
    theirs = flat.pop("NumPyro")
    ours = np.concatenate(list(flat.values()))
    agreement = {
        "difference in posterior SDs": (ours.mean(axis=0) - theirs.mean(axis=0)) / ours.std(axis=0),
        "ratio of posterior SDs": ours.std(axis=0) / theirs.std(axis=0),
        "NumPyro's ESS": ess,
    }
    index = pd.MultiIndex.from_product([["mean", "sd"], fit.parameters])
    print(pd.DataFrame(agreement, index).round(2).to_string())


def people_for(options, n):
    """Simulated people, half with an effect in the model's first decay, or a file's first `n`."""
    if options.studies:
        trials = pd.read_csv(options.studies[0])
        return trials[trials["participant"].isin(trials["participant"].unique()[:n])]
    decays = [name for name in rlwm.MODELS[options.model].free if "decay" in name]
    people = draw_people(options.model, n, shift=dict.fromkeys(decays[:1], np.arange(n) % 2 * 0.8))
    return rlwm.simulate(options.model, people, design=options.design)


def size(options):
    model = options.model
    rlwm.fit_population(rlwm.simulate(model), model, brief=True)
    for n in options.sizes:
        trials = people_for(options, n)
        labels = trials["participant"].unique()
        covariates = pd.DataFrame({"participant": labels, "group": np.arange(len(labels)) % 2})
        began, cpu = time.perf_counter(), time.process_time()
        fit = rlwm.fit_population(trials, model, covariates=covariates, jobs=options.jobs)
        wall, cpu = time.perf_counter() - began, time.process_time() - cpu
        tracemalloc.start()
        rlwm.fit_population(trials, model, covariates=covariates, brief=True, jobs=options.jobs)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        cost = f"{wall:.1f} s, {cpu:.1f} CPU s, {peak:.0f} MB"
        print(f"{len(labels)} people: {cost}, converged {fit.converged}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["reliability", "numpyro", "size"])
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--full", action="store_true", help="run each fit until it converges")
    parser.add_argument("--people", type=int, default=30)
    parser.add_argument("--warm-up", type=int, default=300)
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=60, help="stop NUTS after this long")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--model", default="rlwm_2024+rt")
    parser.add_argument("--design", default="weydmann2023")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    {"reliability": reliability, "numpyro": numpyro, "size": size}[options.measure](options)


if __name__ == "__main__":
    main()
