"""Conclusions, whether they hold, the model's checks, and estimates that are safe to test."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rlwm
from rlwm.analysis._predictive import model_checks
from rlwm.analysis_plan import AnalysisPlan
from rlwm.exports import describe
from rlwm.models.catalog import FitSettings
from rlwm.models.population import draw_people, independent_estimates
from rlwm.report import _answer
from rlwm.report.wording import amounts
from rlwm.robustness import concluded, judged
from tests.analysis.report.test_analysis import words
from tests.support.data import REAL, needs_real_data

DESIGN = rlwm.Design(set_sizes=(2, 3, 4, 5, 6, 2, 4, 6), presentations=9)


def two_groups(model, n, shift, seed=0):
    """Each patient has a control's parameters but for the shift, so nothing differs by chance."""
    controls = draw_people(model, n, seed=seed).assign(group="controls")
    patients = draw_people(model, n, shift=shift, seed=seed).assign(group="patients")
    people = pd.concat([controls, patients]).sort_index(kind="stable", ignore_index=True)
    people["participant"] = (people.index + 1).astype(str)
    trials = rlwm.simulate(model, people, design=DESIGN, seed=seed)
    return trials.merge(people[["participant", "group"]]), people


def effect(in_sd, error, **more):
    ends = {"low": -1.96, "high": 1.96, "in_sd_90_low": -1.645, "in_sd_90_high": 1.645}
    row = {"parameter": "noise", "term": "age", "in_sd": in_sd, "in_sd_error": error}
    table = pd.DataFrame([row | {name: in_sd + z * error for name, z in ends.items()} | more])
    return concluded(table, pd.Series([more.get("unit", 1)]), 0.5)


@pytest.mark.parametrize(
    ("in_sd", "error", "unit", "conclusion"),
    [
        (0.3, 0.1, 1, "higher"),
        (-0.9, 0.3, 1, "lower"),
        (0.1, 0.2, 1, "negligible"),
        (0.2, 0.2, 1, "unclear"),
        (0.01, 0.02, 10, "negligible"),
        (0.02, 0.02, 10, "unclear"),
    ],
)
def test_a_conclusion_follows_the_intervals_for_one_sd_of_a_number(in_sd, error, unit, conclusion):
    assert effect(in_sd, error, unit=unit)["conclusion"].item() == conclusion


@pytest.mark.parametrize(
    ("in_sd", "counts", "robustness"),
    [(0.1, True, "depends"), (0.1, False, "holds"), (0.35, True, "holds"), (1.5, True, "holds")],
)
def test_an_effect_depends_only_if_it_changes_and_moves_where_that_counts(
    in_sd, counts, robustness
):
    variation = effect(in_sd, 0.2, variation="other", counts=counts)
    assert judged(effect(0.5, 0.2), variation, "parameter")[0]["robustness"].item() == robustness


@pytest.mark.slow
def test_an_effect_that_only_those_flagged_make_depends_on_them():
    trials, _ = two_groups("wmh_2024", 16, {})
    guessers = trials["participant"].isin([str(n) for n in range(2, 20, 2)])
    guesses = np.random.default_rng(0).integers(1, 4, len(trials))
    trials["action"] = trials["action"].mask(guessers, guesses)
    trials["correct"] = (trials["action"] == trials["correct_action"]).astype(int)
    analysis = rlwm.analyze(trials, fits=pd.DataFrame())
    found = analysis.measure_effects.set_index("measure").loc["accuracy"]
    assert (found["conclusion"], found["robustness"]) == ("lower", "depends")
    text = " ".join(words(analysis.report()).split())
    assert "depends on the analysis: it is unclear without those flagged" in text
    assert "0 of 16 in controls and 9 of 16 in patients" in text
    assert "delay_effect" not in analysis.summary


@pytest.mark.slow
def test_a_false_effect_of_the_wrong_model_depends_and_a_true_one_holds():
    trials, _ = two_groups("wmh_2024", 20, {"capacity": -3})
    settings = rlwm.AnalysisSettings(fit=FitSettings(models=("rlwm_2018",)))
    analysis = rlwm.analyze(trials, settings, primary_model="rlwm_2018")
    effects = analysis.effects.set_index("parameter")
    verdicts = effects["conclusion"] + ", " + effects["robustness"]
    assert verdicts["perseveration"] == "higher, depends"
    assert verdicts["capacity"] == "lower, holds"
    assert effects.loc["capacity", "bayes_factor"] > 10
    assert "under wmh_2024" in words(analysis.report())
    untested = [
        found.outcome
        for found in _answer.effects(analysis)
        if "No other model" in _answer.sentence(found, analysis.question)
    ]
    assert untested == ["rl_decay"]
    for name in ("effects", "robustness", "measure_effects", "measure_robustness", "model_checks"):
        assert all(describe(name, column) for column in getattr(analysis, name))


@pytest.mark.slow
def test_an_effect_that_a_needless_parameter_has_soaked_up_depends_on_its_model():
    trials, _ = two_groups("wmh_2024", 20, {"wm_decay": 2.5})
    settings = rlwm.AnalysisSettings(fit=FitSettings(models=("rlwm_2018",)))
    analysis = rlwm.analyze(trials, settings, primary_model="rlwm_2018")
    effects = analysis.effects.set_index("parameter")
    verdicts = effects["conclusion"] + ", " + effects["robustness"]
    assert (verdicts["rl_decay"], verdicts["wm_decay"]) == ("higher, depends", "higher, holds")
    text = " ".join(words(analysis.report()).split())
    assert "a parameter that all of those models lacked" in text
    [found] = (found for found in _answer.effects(analysis) if found.outcome == "rl_decay")
    assert "which needs no such parameter" in _answer.sentence(found, analysis.question)


def checked(trials, model):
    groups = trials.groupby("participant")["group"].first()
    fit = rlwm.fit_population(trials, model, formula="group", brief=True)
    return model_checks(trials, fit, groups, FitSettings())


@pytest.mark.slow
def test_a_model_passes_its_checks_on_its_own_data_in_each_group():
    table = checked(two_groups("wmh_2024", 12, {"capacity": -1})[0], "wmh_2024")
    assert table["group"].unique().tolist() == [
        "everyone",
        "controls",
        "patients",
        "patients less controls",
    ]
    assert table["passed"].all()


@needs_real_data
@pytest.mark.slow
def test_a_model_without_working_memory_fails_its_checks_on_real_people():
    trials = rlwm.read_trials(REAL / "trials.csv", verbose=False)
    trials["group"] = np.where(trials["participant"].astype(int) % 2, "odd", "even")
    assert not checked(trials, "rl6")["passed"].all()


@pytest.mark.slow
def test_a_difference_in_one_parameter_stays_out_of_the_others_safe_estimates():
    trials, people = two_groups("wmh_2024", 80, {"capacity": -3})

    def t_values(estimates):
        first, second = (own[people.columns[1:-1]] for _, own in estimates.groupby(people["group"]))
        return pd.Series(np.abs(stats.ttest_ind(first, second).statistic), first.columns)

    safe = t_values(independent_estimates(trials, "wmh_2024"))
    shrunk = t_values(rlwm.fit_population(trials, "wmh_2024", brief=True).estimates)
    assert safe.pop("capacity") > 3 > safe.max()
    assert shrunk.drop("capacity").max() > 2


@pytest.mark.slow
def test_an_effect_is_of_the_parameter_that_is_named_and_not_of_its_share():
    values = pd.DataFrame({"participant": range(24), "group": ["controls", "patients"] * 12})
    values = values.assign(learning_rate=0.05, perseveration=0.3, noise=0.02, wm_reliance=0.8)
    values = values.assign(capacity=3, rl_decay=0.05, wm_decay=[0.1, 0.5] * 12)
    trials = rlwm.simulate("rlwm_2018", values, design=DESIGN)
    groups = values[["participant", "group"]]
    fit = rlwm.fit_population(trials, "rlwm_2018", covariates=groups, brief=True)
    effects = fit.effects.set_index("parameter")
    assert effects.loc["wm_decay", "low"] > 0
    assert effects.loc["rl_decay", "in_sd_low"] < 0 < effects.loc["rl_decay", "in_sd_high"]
    assert effects["bayes_factor"].isna().tolist() == [n == "rl_decay" for n in effects.index]


def test_an_interval_that_just_leaves_out_zero_is_not_printed_as_ending_there():
    assert amounts("accuracy", (-0.054, -0.107, -0.0004))[0] == ["−5.40", "−10.70", "−0.04"]


def test_the_default_model_has_no_response_times_unless_a_frozen_plan_relied_on_them():
    frozen = AnalysisPlan(frozen_at=datetime(2026, 5, 1, tzinfo=UTC))
    assert AnalysisPlan().model_for(rlwm.Design()) == "wmh_2024"
    assert frozen.model_for(rlwm.Design()) == "wmh_2024+rt"


@pytest.mark.slow
def test_no_interval_is_given_that_is_known_to_be_wrong():
    trials = rlwm.simulate("rlwm_lba", design="short")
    for table in (
        rlwm.fit(trials, "rlwm_lba"),
        rlwm.models.population.estimate_sessions(trials, "rlwm_lba"),
    ):
        assert table[["threshold", "wm_decay_low"]].notna().all(axis=None)
        assert table[["threshold_low", "drift_scale_high", "start_range_low"]].isna().all(axis=None)
