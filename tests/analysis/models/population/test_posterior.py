"""The sampler against answers that are known without it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit, softmax

import rlwm
from rlwm.models.population import (
    Population,
    default_population,
    draw_people,
    estimate_sessions,
    held_out,
    information,
    split_blocks,
    to_natural,
    to_unbounded,
)
from rlwm.models.population._sampler.convergence import r_hat_and_ess
from rlwm.models.population.prior import SCALE_WIDTH, Prior
from tests.support.data import REAL, needs_real_data

SHORT = rlwm.Design(set_sizes=(3, 6, 3, 6))
# A model of one parameter, so that its posterior can be summed on a grid.
NOISY = rlwm.MODELS["classic"].variant("noisy", free=["noise"], fix={"learning_rate": 0.1})
CENTRE = Population(
    model="noisy", parameters=["noise"], mean=[-1], covariance=[[1]], residual_covariance=[[1]]
)
GRID = np.linspace(-9, 7, 161)


def likelihoods(trials):
    """(sessions, GRID), each session's scaled to a peak of 1."""
    sure = rlwm.latents(trials, NOISY, {"noise": 0})
    noise = expit(GRID)
    each = np.log(np.outer(sure["choice_probability"], 1 - noise) + noise / 3)
    summed = pd.DataFrame(each).groupby(sure["participant"], sort=False).sum().to_numpy()
    return np.exp(summed - summed.max(axis=1, keepdims=True))


def prior_sds(prior, n, n_levels, rng):
    variances = stats.invwishart.rvs(prior.degrees, prior.wishart_matrix(False), n, rng)
    return np.sqrt(variances / n_levels) * np.exp(rng.normal(0, SCALE_WIDTH, n))


def assert_same(draws, values, weights):
    mean = np.average(values, weights=weights)
    sd = np.average((values - mean) ** 2, weights=weights) ** 0.5
    assert float(draws.mean()) == pytest.approx(mean, abs=0.12 * sd)
    assert float(draws.std()) == pytest.approx(sd, rel=0.1)


@pytest.mark.parametrize("n_visits", [1, 2])
@pytest.mark.slow
def test_the_draws_are_those_of_the_exact_posterior(n_visits):
    person, rng, n = np.arange(4).repeat(n_visits), np.random.default_rng(0), 12_000
    truth = pd.DataFrame({"participant": range(len(person)), "noise": 0.05 + 0.1 * person})
    trials = rlwm.simulate(NOISY, truth, design=rlwm.Design(set_sizes=(3, 3), test_passes=0))
    covariates = truth[["participant"]].assign(person=person, group=person // 2)

    fit = rlwm.fit_population(trials, NOISY, covariates=covariates, prior=CENTRE)

    prior = Prior.around(np.array([-1.0]), np.eye(1))
    mean, effect = rng.normal(-1, prior.mean_sd, n), rng.normal(0, prior.effect_sd, n)
    between, within = (prior_sds(prior, n, n_visits, rng) for _ in range(2))
    nodes, shares = np.polynomial.hermite_e.hermegauss(25 if n_visits == 1 else 13)
    weights, sessions = np.ones(n), likelihoods(trials)
    for chain in range(4):
        own = (mean + (chain // 2 - 0.5) * effect)[:, None] + np.outer(between, nodes)
        each = [
            np.interp(own, GRID, row)
            if n_visits == 1
            else np.interp(own[..., None] + np.outer(within, nodes)[:, None], GRID, row) @ shares
            for row in sessions[person == chain]
        ]
        weights *= np.prod(each, axis=0) @ shares
    assert fit.converged
    assert_same(fit.draws["mean"], mean, weights)
    assert_same(fit.draws["effect"], effect, weights)
    assert_same(np.log(fit.draws["sd"]), np.log(between), weights)
    if n_visits == 2:
        assert_same(fit.draws["icc"], between**2 / (between**2 + within**2), weights)


def test_data_that_say_nothing_give_back_the_prior_with_its_correlations():
    names, rng, n = ["decay", "perseveration", "wm_reliance"], np.random.default_rng(0), 20_000
    blind = rlwm.MODELS["wm"].variant("blind", fix={"noise": 1})
    matrix = [[1, 0.8, -0.4], [0.8, 1, 0], [-0.4, 0, 1]]
    centre = Population(
        model="blind", parameters=names, mean=[0] * 3, covariance=matrix, residual_covariance=matrix
    )
    trials = rlwm.simulate(
        "wm", n_participants=5, design=rlwm.Design(set_sizes=(3,), test_passes=0)
    )
    ages = pd.DataFrame({"participant": range(1, 6), "a": [1, 2, 3, 4, 6], "b": [1, 3, 3, 5, 6]})

    draws = rlwm.fit_population(trials, blind, covariates=ages, prior=centre).draws

    prior, evenly = Prior.around(np.zeros(3), np.array(matrix)), np.ones(n)
    unscaled = stats.invwishart.rvs(prior.degrees, prior.wishart_matrix(False), n, rng)
    sds = np.sqrt(np.diagonal(unscaled, 0, 1, 2))
    for j in range(3):
        log_sds = np.log(sds[:, j]) + rng.normal(0, SCALE_WIDTH, n)
        assert_same(np.log(draws["sd"][..., j]), log_sds, evenly)
        correlations = unscaled[:, j, j - 1] / sds[:, j] / sds[:, j - 1]
        assert_same(draws["correlation"][..., j, j - 1], correlations, evenly)
        per_sd = draws["effect"][..., 1, j] * ages["b"].std(ddof=0)
        assert_same(per_sd, rng.normal(0, prior.effect_sd[j], n), evenly)


def test_one_more_session_gets_its_exact_posterior_in_a_known_population():
    trials = rlwm.simulate(
        NOISY, {"noise": 0.05}, design=rlwm.Design(set_sizes=(3, 3), test_passes=0)
    )
    shares = softmax(np.log(likelihoods(trials)[0] + 1e-300) - (GRID + 1) ** 2 / 2)
    limits = np.interp([0.025, 0.975], shares.cumsum(), GRID + 0.05)
    expected = [logit(shares @ expit(GRID)), *limits]

    found = estimate_sessions(trials, NOISY, CENTRE)[["noise", "noise_low", "noise_high"]]

    assert logit(found).iloc[0].tolist() == pytest.approx(expected, abs=0.12)


@pytest.mark.slow
def test_information_gives_the_precision_of_the_populations_mean():
    people = draw_people(NOISY, 150, CENTRE)
    trials = rlwm.simulate(NOISY, people, design=rlwm.Design(set_sizes=(3,), test_passes=0))
    weights = likelihoods(trials) * np.exp(-((GRID + 1) ** 2) / 2)
    scores = weights @ (GRID + 1) / weights.sum(axis=1)
    spread = (weights @ (GRID + 1) ** 2 / weights.sum(axis=1)).mean()

    found = information(trials, NOISY, CENTRE).loc["noise", "noise"]

    assert found == pytest.approx((scores**2).mean() / spread, rel=0.05)


@pytest.mark.slow
def test_an_effect_is_found_in_its_own_parameter_and_people_are_recovered():
    group = np.arange(30) % 2
    truth = draw_people("rlwm_2024", 30, shift={"wm_decay": 2.5 * group})
    trials = rlwm.simulate("rlwm_2024", truth)
    covariates = truth[["participant"]].assign(group=np.array(["control", "patient"])[group])

    fit = rlwm.fit_population(trials, "rlwm_2024", covariates=covariates, brief=True)

    effects = fit.effects.set_index("parameter")
    assert effects.loc["wm_decay", ["low", "in_sd_low", "natural_low"]].min() > 0
    assert effects["p_direction"].drop("wm_decay").max() < 0.998
    names, found = fit.parameters, fit.estimates
    assert found[names].corrwith(truth[names])[["wm_decay", "learning_rate"]].min() > 0.65
    low, high = (found[[name + end for name in names]].to_numpy() for end in ("_low", "_high"))
    assert 0.88 < ((low < truth[names]) & (truth[names] < high)).to_numpy().mean() < 0.995
    pinned = fit.spread.set_index("parameter")["pinned_down"]
    assert pinned["stickiness"] > 0.6 > pinned["wm_reliance"]


def test_held_out_blocks_favour_the_true_model():
    trials = rlwm.simulate("wm", n_participants=6, design=SHORT)

    nll = held_out(trials, ["classic", "wm"]).pivot(
        index="participant", columns="model", values="held_out_nll"
    )

    assert (nll["wm"] < nll["classic"]).all()
    assert 0 < nll["wm"].sum() - rlwm.fit(trials, "wm")["nll"].sum() < 40


@needs_real_data
@pytest.mark.slow
def test_real_peoples_halves_agree_better_than_by_maximum_likelihood():
    halves = split_blocks(pd.read_csv(REAL / "trials.csv"))
    names = rlwm.MODELS["wmh_2024"].parameter_names([3])

    def agreement(first, second):
        return first[names].corrwith(second[names], method="spearman").mean()

    ours = [rlwm.fit_population(half, "wmh_2024+rt", brief=True).estimates for half in halves]

    assert agreement(*ours) > 1.3 * agreement(*(rlwm.fit(half, "wmh_2024") for half in halves))


def test_diagnostics_equal_those_of_arviz_in_which_the_draws_open():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import arviz
    fit = rlwm.fit_population(rlwm.simulate("wm", n_participants=3, design=SHORT), "wm", brief=True)
    stuck = np.random.default_rng(0).normal(size=(8, 301)).cumsum(axis=1)

    ours = fit.diagnostics.set_index("quantity")
    for column, theirs in (("r_hat", arviz.rhat), ("ess_bulk", arviz.ess)):
        found = theirs(fit.draws[["mean", "sd"]])
        for quantity in ("mean", "sd"):
            np.testing.assert_allclose(ours.loc[quantity, column], found[quantity], rtol=2e-3)
    expected = arviz.rhat(stuck), arviz.ess(stuck)
    assert np.ravel(r_hat_and_ess(stuck[None])) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("model", ["rlwmi", "rlwm_2018", "wmh_probabilistic", "rlwm_lba"])
def test_the_unbounded_scale_goes_both_ways_and_holds_the_default_population(model):
    people, population = draw_people(model, 4000), default_population(model)

    points = to_unbounded(model, people)

    pd.testing.assert_frame_equal(to_natural(model, points), people)
    found = points[list(population.parameters)]
    assert (np.abs(found.mean() - np.array(population.mean)) < 0.1 * found.std()).all()
    np.testing.assert_allclose(found.var(), np.diag(population.covariance), rtol=0.1)
