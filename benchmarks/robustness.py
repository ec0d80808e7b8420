"""Whether conclusions and their robustness can be believed, in studies whose truth is known.

    python dev.py benchmark robustness pairings [--studies 8] [--first-seed 0] [--people 100]
    python dev.py benchmark robustness summary [--studies 8] [--people 40]
    python dev.py benchmark robustness checks TRIALS.csv [--studies 30]
    python dev.py benchmark robustness twins TRIALS.csv

Every fit is brief. `--people` is the size of each of two groups.
"""

import argparse
from unittest import mock

import numpy as np
import pandas as pd
from scipy import stats

import rlwm
from benchmarks.extended_model import twin_changes
from rlwm.analysis._answer import Fits, Varied, parameter_effects
from rlwm.analysis._population import Fitter
from rlwm.analysis._predictive import model_checks
from rlwm.analysis._study import Study
from rlwm.analysis._variations import of_model, of_sample
from rlwm.models.catalog import FitSettings
from rlwm.models.population import draw_people, independent_estimates
from rlwm.robustness import HELD_OUT_MARGIN

MODELS = ("rlwm_2018", "rlwm_2024", "wmh_2024")
DESIGN = "collins2014"
# A study's true effects, in SDs. Those of 0.5 are of the smallest size.
TRUTHS = (
    {"capacity": -0.8, "noise": 0.5},
    {"wm_decay": 0.8, "learning_rate": -0.5},
    {"learning_rate": -0.8},
    {"noise": 0.8, "capacity": -0.5},
)
MARGINS = (0, HELD_OUT_MARGIN, 0.005, 0.01, np.inf)


def simulated(model, truth, n, seed, design=DESIGN):
    second = np.arange(2 * n) % 2
    people = draw_people(model, 2 * n, shift={k: v * second for k, v in truth.items()}, seed=seed)
    people["group"] = np.where(second, "b", "a")
    trials = rlwm.simulate(model, people, design=design, seed=seed)
    return people, trials.merge(people[["participant", "group"]])


def as_study(trials, primary):
    study = Study(trials, rlwm.AnalysisSettings(), None, None, None, primary)
    sessions = study.covariates[["person", "visit"]]
    return study, Fitter(study.finished, sessions, study.persons.index, FitSettings(), 1, False)


def judged_under_each(trials):
    """The product's verdicts with each model as the primary one. The models' fits are shared."""
    study, fitter = as_study(trials, MODELS[0])
    names = [*MODELS, "wmh_extended"]
    fits = {name: fitter.with_terms(name, study.coded, brief=True) for name in names}
    held_out = fitter.held_out(names, [])
    for primary in MODELS:
        study, varied = as_study(trials, primary)[0], []
        for variation in [*of_model(study, []), *of_sample(study)]:
            if not (fit := fits.get(variation.name)):
                options = {"brief": True, "prior_width": variation.prior_width}
                fit = fitter.with_terms(primary, variation.coded, **options)
            varied.append(Varied(variation, fit.effects, fit.estimates))
        no_checks = model_checks(trials, None, study.covariates["group"], FitSettings())
        for margin in MARGINS:
            with mock.patch("rlwm.analysis._variations.HELD_OUT_MARGIN", margin):
                effects = parameter_effects(
                    study, Fits(no_checks, fits[primary], varied, held_out)
                )[0]
            yield effects.assign(margin=margin)


def pairings(options):
    tables = []
    for seed in range(options.first_seed, options.first_seed + options.studies):
        for number, true_model in enumerate(MODELS):
            truth = TRUTHS[(seed + number) % len(TRUTHS)]
            trials = simulated(true_model, truth, options.people, 100 * seed + number)[1]
            for effects in judged_under_each(trials):
                true = effects["parameter"].map(truth).fillna(0)
                if true_model == "rlwm_2018" and "wm_decay" in truth:
                    # There RL's decay is a share of WM's, so it truly differs too.
                    true = true.mask(effects["parameter"] == "rl_decay")
                tables.append(effects.assign(true_model=true_model, true=true, seed=seed))
        if options.save:
            pd.concat(tables).to_csv(options.save, index=False)
    report_pairings(pd.concat(tables))


def report_pairings(table):
    table = table.assign(
        holds=table["robustness"] == "holds",
        is_clear=table["conclusion"].isin(["higher", "lower"]),
        is_negligible=table["conclusion"] == "negligible",
    )
    rows = {
        "false and clear: depends": ("true == 0 and is_clear and abs(in_sd) >= 0.5", "~holds"),
        "0.8 SD: holds": ("abs(true) == 0.8", "holds"),
        "0.8 SD: found and holds": ("abs(true) == 0.8", "holds and is_clear and true * in_sd > 0"),
        "absent in wm_decay: negligible": (
            "true == 0 and parameter == 'wm_decay'",
            "is_negligible",
        ),
        "0.5 SD: negligible and holds": ("abs(true) == 0.5", "is_negligible and holds"),
    }
    for name, own in table.groupby(table["model"] == table["true_model"]):
        print("The primary model is", "right" if name else "wrong")
        cells = {
            margin: {
                row: f"{len(cases.query(among).query(success))} of {len(cases.query(among))}"
                for row, (among, success) in rows.items()
            }
            for margin, cases in own.groupby("margin")
        }
        print(pd.DataFrame(cells).to_string())


def summary(options):
    """t tests on each kind of estimate, and its correlation with the true values."""
    model, rows = "wmh_2024", []
    names = list(rlwm.MODELS[model].free)
    for seed in range(options.studies):
        for number, differing in enumerate(["", *names]):
            truth = {differing: 0.8} if differing else {}
            people, trials = simulated(
                model, truth, options.people, 10 * seed + number, options.design
            )
            kinds = {"summary.csv": independent_estimates(trials, model, jobs=1)}
            if seed == 0:
                fit = rlwm.fit_population(trials, model, formula="group", brief=True, jobs=1)
                kinds["hierarchical.csv"] = fit.estimates
            for kind, estimates in kinds.items():
                both = estimates.merge(people, on="participant", suffixes=("", "_true"))
                for name in names:
                    p = stats.ttest_ind(*(own[name] for _, own in both.groupby("group"))).pvalue
                    case = (
                        "differs" if name == differing else "another differs" if truth else "none"
                    )
                    r = both[name].corr(both[f"{name}_true"], method="spearman")
                    rows.append((kind, name, case, p < 0.05, r))
    table = pd.DataFrame(rows, columns=["kind", "parameter", "case", "found", "correlation"])
    print(table.groupby(["kind", "case"])["found"].agg(["mean", "size"]).round(3))
    print(table.pivot_table("correlation", "kind", "parameter", margins=True).round(2).to_string())


def passes(trials, model):
    study, fitter = as_study(trials, model)
    fit = fitter.with_terms(model, study.coded, brief=True)
    return model_checks(study.finished, fit, study.covariates["group"], FitSettings())


def checks(options):
    own = [
        passes(simulated(MODELS[seed % 3], TRUTHS[0], 20, seed)[1], MODELS[seed % 3])[
            "passed"
        ].all()
        for seed in range(options.studies)
    ]
    print(f"A model passes every check on its own data in {sum(own)} of {len(own)} studies.")
    for model in ("rl6", *MODELS, "wmh_extended"):
        table = passes(pd.read_csv(options.trials), model)
        print(f"{model} misses: {table.query('not passed')['statistic'].tolist()}")


def twins(options):
    trials = pd.read_csv(options.trials, dtype={"participant": str})
    for change, copy in twin_changes(trials):
        copy = copy.assign(participant=copy["participant"] + " copy", group="b")
        study, fitter = as_study(pd.concat([trials.assign(group="a"), copy]), None)
        effects = fitter.with_terms(study.question.model, study.coded).effects
        bias = effects.query("term == 'group[b]'").set_index("parameter")["in_sd"].abs()
        print(f"{change}: {bias.idxmax()} {bias.max():.2f}, confounded {study.question.confounded}")


def main():
    measures = {measure.__name__: measure for measure in (pairings, summary, checks, twins)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("trials", nargs="?")
    parser.add_argument("--studies", type=int, default=8, help="of each kind")
    parser.add_argument("--first-seed", type=int, default=0, help="for pairings")
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--design", default=DESIGN, help="for summary")
    parser.add_argument("--save", help="a CSV file for every effect of pairings")
    options = parser.parse_args()
    measures[options.measure](options)


if __name__ == "__main__":
    main()
