"""A wrong surrogate would only slow the sampler, so no test of its draws would notice."""

import numpy as np

import rlwm
from rlwm.models._engine.bank import Bank
from rlwm.models._engine.trial_arrays import sessions
from rlwm.models.population._sampler.chains import Chains
from rlwm.models.population.prior import moments


def test_fitted_surrogates_lead_to_proposals_that_are_accepted():
    model = rlwm.MODELS["rlwm_2024"]
    bank = Bank(list(sessions(rlwm.simulate(model, n_participants=9))), model)
    chains = Chains(bank, np.arange(10), *moments(bank.scale, None), np.random.default_rng(0))

    def accepted():
        moved = []
        for _ in range(80):
            before = chains.log_likelihoods.copy()
            chains.move(chains.levels[0], tuning=0.0)
            chains.observe()
            moved.append(chains.log_likelihoods != before)
        return np.mean(moved)

    at_first = accepted()
    chains.adapt()
    accepted()
    chains.adapt()

    assert accepted() > max(0.7, at_first + 0.05)
