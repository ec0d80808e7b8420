"""Chains that begin far away, and posteriors with two peaks."""

import numpy as np
import pytest

import rlwm
from rlwm.models.population._sampler import run
from rlwm.models.population._sampler.modes import two_accounts
from rlwm.models.population._unbounded import scale_for

SCALE = scale_for(rlwm.MODELS["rlwm_2024"], [3, 6])
SHAPE, NO_TERMS = (8, 500, 1, len(SCALE.names)), np.ones((10, 1))


def with_second_mode(is_there):
    """`is_there` (chains, draws) marks the draws whose learning rate is 0.5, and not 0.05."""
    weights = np.random.default_rng(0).normal(0, 0.3, SHAPE)
    weights[:, :, 0, SCALE.names.index("learning_rate")] -= np.where(is_there, 0, 2.94)
    return weights


def test_two_peaks_are_named_with_their_values_and_their_shares():
    [note] = two_accounts(with_second_mode(np.arange(500) % 4 == 0), NO_TERMS, SCALE)

    assert "person, learning_rate is about 0.05 in one and 0.5 in the other. " in note
    assert "about 75% of the posterior" in note


def test_peaks_that_no_chain_crosses_between_get_no_share():
    [note] = two_accounts(with_second_mode(np.arange(8)[:, None] < 3), NO_TERMS, SCALE)

    assert "not known which is likelier" in note
    assert "%" not in note


@pytest.mark.parametrize("shape", ["standard_normal", "standard_exponential", "random"])
def test_one_peak_gets_no_note_whatever_its_shape(shape):
    weights = getattr(np.random.default_rng(0), shape)(SHAPE)

    assert two_accounts(weights, NO_TERMS, SCALE) == []


def test_draws_from_before_the_chains_had_settled_are_discarded():
    rng = np.random.default_rng(0)
    weights, variances = rng.normal(size=(800, 8, 1, 1)), rng.gamma(9, size=(800, 8, 1, 1, 1))
    assert run.best_check(weights, variances).discarded == 0

    weights[:300, 0] += 5
    check = run.best_check(weights, variances)

    assert (check.discarded, check.shortfall <= 1) == (0.5, True)
