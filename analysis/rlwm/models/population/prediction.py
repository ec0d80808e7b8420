"""How well a model predicts blocks that it was not fitted to."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from rlwm.design import Design
from rlwm.models._engine.bank import Bank, block_log_likelihoods
from rlwm.models._engine.layout import Floats
from rlwm.models._engine.simd import WIDTH
from rlwm.models._engine.trial_arrays import refusal, sessions
from rlwm.models.catalog import Model, Models, find_models
from rlwm.models.population._sample import require_options
from rlwm.models.population._sampler.run import Effort, sample_population
from rlwm.models.population.prior import Prior, moments
from rlwm.models.simulation import simulate
from rlwm.trials import as_trials

_DRAWS = 25 * WIDTH
_COLUMNS = ["participant", "model", "n_trials", "held_out_nll"]


def split_blocks(trials: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two halves of each session, its blocks alternating within set size and condition.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.

    Returns
    -------
    tuple of pandas.DataFrame
        Two trial tables. A test trial goes with the block in which its picture was learned.
    """
    trials = as_trials(trials)
    keys, kinds = ["participant", "block"], [n for n in ("set_size", "condition") if n in trials]
    blocks = trials.loc[trials["phase"] == "learning", keys + kinds].drop_duplicates(keys)
    # Counting on from one set size to the next shares out those that have an odd number of blocks.
    blocks = blocks.sort_values([*kinds, "block"], kind="stable")
    blocks["half"] = blocks.groupby("participant").cumcount() % 2
    half = trials[keys].merge(blocks[[*keys, "half"]], how="left", on=keys)["half"]
    first, second = (trials[half == number].reset_index(drop=True) for number in (0, 1))
    return first, second


def held_out(
    trials: pd.DataFrame,
    models: Models,
    *,
    min_rt_ms: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Predict each half of the blocks from a brief population fit of the other half.

    Only models of the same data can be ranked by it. A session has no row if either half is too
    short to fit.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    models : Models
        A model, its name, or several.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.
    seed : int, default 0
        The same seed gives the same result.
    jobs : int, optional
        The most threads to use. By default, one for each core.

    Returns
    -------
    pandas.DataFrame
        `participant`, `model`, `n_trials` and `held_out_nll`, the sum over all blocks of the
        negative log of each block's posterior predictive probability.
    """
    require_options(min_rt_ms, seed, jobs)
    halves, effort = split_blocks(trials), Effort(seed, jobs, progress=False, brief=True)
    rows = [row for model in find_models(models) for row in _rows(halves, model, min_rt_ms, effort)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def warm_up() -> None:
    """Compile the sampler, or load it from the cache, so that the next fit does not wait."""
    design = Design(set_sizes=(3, 3), test_passes=0)
    held_out(simulate("classic", design=design), "classic", jobs=1)


def _rows(
    halves: tuple[pd.DataFrame, pd.DataFrame], model: Model, min_rt_ms: float | None, effort: Effort
) -> list[tuple[str, str, int, float]]:
    if any(half.empty for half in halves):
        return []
    first, second = (
        {
            session.label: session
            for session in sessions(half, min_rt_ms)
            if not refusal(session, model)
        }
        for half in halves
    )
    if not (labels := sorted(first.keys() & second.keys())):
        return []
    nll = np.zeros(len(labels))
    for known, unseen in ((first, second), (second, first)):
        fitted = Bank([known[label] for label in labels], model)
        each_alone, no_terms = np.arange(len(labels) + 1), np.ones((len(labels), 1))
        prior = Prior.around(*moments(fitted.scale, None))
        points = sample_population(fitted, each_alone, no_terms, prior, effort).points
        bank = Bank([unseen[label] for label in labels], model)
        nll -= _predicted(bank, _over(bank, fitted.names, points, effort.seed))
    return [
        (label, model.name, len(first[label].trials) + len(second[label].trials), total)
        for label, total in zip(labels, nll.tolist(), strict=True)
    ]


def _over(bank: Bank, names: list[str], points: Any, seed: int) -> Floats:
    """Draws of the bank's parameters. One that the fitted half never met comes from the prior."""
    n, rng = len(points), np.random.default_rng(seed)
    drawn = rng.multivariate_normal(*moments(bank.scale, None), (n, _DRAWS))
    chosen = np.linspace(0, points.shape[1] - 1, _DRAWS).astype(int)
    for j, name in enumerate(bank.names):
        if name in names:
            drawn[:, :, j] = points[:, chosen, names.index(name)]
    return drawn


def _predicted(bank: Bank, points: Floats) -> Floats:
    """Each session's sum over blocks of the log of their mean likelihood over the draws."""
    problem, totals = bank.problem(), np.zeros(len(points))
    for i, own in enumerate(points):
        batches = own.reshape(-1, WIDTH, own.shape[1]).transpose(0, 2, 1).copy()
        blocks = np.zeros((len(batches), bank.n_blocks[i], WIDTH))
        for batch, out in zip(batches, blocks, strict=True):
            block_log_likelihoods(problem, i, batch, out)
        totals[i] = (logsumexp(blocks, axis=(0, 2)) - np.log(_DRAWS)).sum()
    bank.check(problem)
    return totals
