"""Formulas, covariates, visits, conditions, and samples that are awkward."""

import pickle

import numpy as np
import pandas as pd
import pytest

import rlwm
from rlwm import InputError
from rlwm.models.population import Population, estimate_sessions, split_blocks
from rlwm.models.population._sampler import run
from tests.support.data import ROOT

SHORT = rlwm.Design(set_sizes=(3, 6, 3, 6))
PEOPLE = pd.DataFrame(
    {
        "participant": range(1, 9),
        "group": ["patient", "Control"] * 4,
        "age": [21, 34, 28, 45, 52, 39, 61, 30],
    }
)


@pytest.fixture(scope="module")
def trials():
    return rlwm.simulate("rlf", n_participants=8, design=SHORT)


def brief(trials, model="rlf", **options):
    return rlwm.fit_population(trials, model, brief=True, **options)


def test_terms_are_named_after_their_columns_and_levels(trials):
    fit = brief(trials, covariates=PEOPLE, formula="~ Group * age")

    assert fit.terms == ["group[patient]", "age", "group[patient]:age"]
    assert fit.effects.columns[:5].tolist() == ["parameter", "term", "estimate", "low", "high"]
    assert len(fit.effects) == 4 * 3
    assert fit.draws["sd"].dims == ("chain", "draw", "parameter")
    other = brief(trials, covariates=PEOPLE, reference={"group": "patient"})
    assert (other.terms, other.reference) == (["group[Control]", "age"], {"group": "patient"})


def test_a_slope_is_in_the_covariates_own_units(trials):
    years = brief(trials, covariates=PEOPLE, formula="age")
    months = brief(trials, covariates=PEOPLE.assign(age=PEOPLE["age"] * 12 + 5), formula="age")
    np.testing.assert_allclose(years.effects["high"], 12 * months.effects["high"], rtol=1e-3)


@pytest.mark.parametrize(
    ("changes", "formula", "message"),
    [
        ({}, "group + __import__('os').getcwd()", "__import__.*not a covariate"),
        ({}, "log(age)", r"log\(age\).*covariates are group, age"),
        ({}, "group + ", "empty term"),
        ({"site": "A"}, "site", "site is A for everyone"),
        ({"months": PEOPLE["age"] * 12}, "age + months", "months is collinear with age"),
        ({"group": ["a"] * 7 + ["b"]}, "group", 'Only one person .* group "b"'),
        (
            {"age": [*PEOPLE["age"][:7], "thirty"]},
            "age",
            '8: age is "thirty", but it must be a number',
        ),
        ({"age": np.nan}, "age", "No session can be fitted.*age is missing"),
        ({"participant": list("abcdefgh")}, "age", "No participant of the table"),
        ({"participant": [1] * 8}, "age", "participant 1 twice"),
    ],
)
def test_covariates_that_cannot_be_used_are_refused_by_name(trials, changes, formula, message):
    with pytest.raises(InputError, match=message):
        brief(trials, covariates=PEOPLE.assign(**changes), formula=formula)


def test_those_who_cannot_be_fitted_keep_a_row_that_says_why(trials):
    cut = trials[(trials["participant"] != "1") | (trials.index < 5)]
    covariates = PEOPLE.assign(age=[*PEOPLE["age"][:6], "NA", 30]).drop(index=7)

    fit = brief(cut, covariates=covariates, formula="age")

    assert fit.estimates["noise"].isna().tolist() == [True, *[False] * 5, True, True]
    assert "5 usable trials" in fit.estimates["note"][0]
    assert fit.estimates["note"][7] == "Not fitted: age is missing."
    assert fit.notes == ["Left out of the population fit because age is missing: 7, 8."]
    assert fit.n_people == 5


def test_visits_inherit_their_persons_covariates_and_give_intraclass_correlations():
    noise = np.linspace(0.02, 0.6, 8).repeat(2)
    truth = pd.DataFrame({"participant": range(16), "noise": noise, "perseveration": 0.3})
    trials = rlwm.simulate("rlf", truth.assign(decay=[0.02, 0.2, 0.2, 0.02] * 4, learning_rate=0.3))
    number = trials["participant"].astype(int)
    trials = trials.assign(person=(number // 2 + 1).astype(str), visit=number % 2 + 1)
    people = PEOPLE.rename(columns={"participant": "person"})

    fit = brief(trials, covariates=people, formula="group + visit")

    assert (fit.n_people, fit.n_sessions, fit.terms) == (8, 16, ["group[patient]", "visit[2]"])
    icc = fit.spread.set_index("parameter")["icc"]
    assert icc["noise"] > 0.7 > 0.3 > icc["decay"]
    assert fit.session_draws(3).shape == (16 * 3, 4 + 4)


def test_a_condition_that_changes_between_blocks_is_a_term_or_a_parameter():
    calm, loud = (
        rlwm.simulate(
            "rlf", {"noise": noise, "learning_rate": 0.3}, n_participants=5, design=SHORT
        ).assign(condition=name)
        for name, noise in (("calm", 0.02), ("loud", 0.6))
    )
    trials = pd.concat([calm, loud.assign(block=loud["block"] + 4)], ignore_index=True)

    as_term, freed = brief(trials, formula="condition"), brief(trials, "rlf+noise_by_condition")

    assert as_term.effects.set_index("parameter").loc["noise", "low"] > 0
    for fit in (as_term, freed):
        assert (fit.estimates["noise_loud"] > fit.estimates["noise_calm"]).tolist() == [True] * 5
        assert "noise_loud" in fit.session_draws(2)


def test_a_guesser_gets_an_estimate_of_chance_performance_alone_and_among_others(trials):
    guessing = rlwm.simulate("rlf", {"noise": 1.0}, design=SHORT).assign(participant="guesser")

    fit = brief(pd.concat([trials, guessing], ignore_index=True), "rlwm_2024")

    for found in (fit.estimates, estimate_sessions(guessing, "rlwm_2024")):
        nll = rlwm.negative_log_likelihood(guessing, "rlwm_2024", found.iloc[-1])
        assert nll / len(guessing) == pytest.approx(np.log(3), abs=0.05)


def test_a_seed_repeats_a_fit_whatever_the_threads_and_the_order(trials, monkeypatch):
    monkeypatch.setattr(run, "_BLOCKS_A_THREAD", 1)
    fit = pickle.loads(pickle.dumps(brief(trials, jobs=1)))

    assert fit.draws.equals(brief(trials[::-1], jobs=2).draws)
    assert not fit.draws.equals(brief(trials, seed=1).draws)
    assert Population.model_validate_json(fit.population.model_dump_json()) == fit.population


@pytest.mark.slow
def test_a_fit_runs_until_it_converges_or_says_that_it_did_not(trials, monkeypatch):
    fit = rlwm.fit_population(trials, "rlf")
    assert (fit.converged, fit.warning) == (True, "")
    assert fit.diagnostics["r_hat"].max() <= 1.01
    assert fit.diagnostics["ess_bulk"].min() >= 400

    monkeypatch.setattr(run, "MAX_SWEEPS", 250)
    cut = rlwm.fit_population(trials, "rlf")
    assert not cut.converged
    assert "did not converge in 250 sweeps" in cut.warning


@pytest.mark.parametrize("model", ["rlwm_lba", "rlwm_2018+rt", "wmh_probabilistic", "rlwmi+test"])
def test_every_kind_of_model_is_fitted(model):
    design = rlwm.Design(set_sizes=(3, 6, 3, 6), test_passes=2)
    truth = rlwm.models.draw_parameters(model, 4, design=design)

    fit = brief(rlwm.simulate(model, truth, design=design), model)

    is_biased = rlwm.MODELS[model].is_biased  # these have no interval
    names = [name for name in fit.parameters if name != "capacity" and not is_biased(name)]
    low, high = (fit.estimates[[n + end for n in names]].to_numpy() for end in ("_low", "_high"))
    assert ((low < truth[names]) & (truth[names] < high)).to_numpy().mean() > 0.7


@pytest.mark.slow
def test_a_labs_own_model_is_fitted():
    (model,) = rlwm.models.load_models(ROOT / "examples" / "two_rates.py")
    truth = rlwm.models.draw_parameters(model, 8, design=SHORT)

    fit = brief(rlwm.simulate(model, truth, design=SHORT), model)

    assert fit.estimates[fit.parameters].corrwith(truth[fit.parameters]).max() > 0.7


def test_halves_share_out_each_set_size(trials):
    for half in split_blocks(trials):
        assert (half.groupby(["participant", "set_size"])["block"].nunique() == 1).all()
        assert half.groupby("participant")["set_size"].nunique().tolist() == [2] * 8
