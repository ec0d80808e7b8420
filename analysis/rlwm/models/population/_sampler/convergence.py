"""Rank-normalised R-hat and bulk ESS (Vehtari et al. 2021), for many quantities at once.

They equal ArviZ's, which takes longer to import than a small study takes to fit.
"""

import numpy as np
from scipy.special import ndtri

from rlwm.models._engine.layout import Floats


def r_hat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Each of (quantities,), from (quantities, chains, draws)."""
    half = draws.shape[2] // 2
    split = np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)
    bulk = _normal_scores(split)
    tails = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
    return np.maximum(_r_hat(bulk), _r_hat(tails)), _ess(bulk)


def _normal_scores(draws: Floats) -> Floats:
    flat = draws.reshape(len(draws), -1)
    n, scores = flat.shape[1], np.empty(flat.shape)
    np.put_along_axis(scores, flat.argsort(axis=1), ndtri((np.arange(n) + 5 / 8) / (n + 1 / 4)), 1)
    return scores.reshape(draws.shape)


def _variances(draws: Floats) -> tuple[Floats, Floats]:
    """Within chains, and in all."""
    n, within = draws.shape[2], draws.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (n - 1) / n + draws.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(draws: Floats) -> Floats:
    within, whole = _variances(draws)
    return np.sqrt(whole / within)


def _ess(draws: Floats) -> Floats:
    """By Geyer's initial monotone sequence of sums of neighbouring autocorrelations."""
    _, n_chains, n = draws.shape
    size = 1 << (2 * n - 1).bit_length()
    spectrum = np.fft.rfft(draws - draws.mean(axis=2, keepdims=True), size)
    covariances = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=1), size)[:, :n] / n
    within, whole = _variances(draws)
    correlations = 1 - (within[:, None] - covariances) / whole[:, None]
    correlations[:, 0] = 1
    n_pairs = (n - 1) // 2
    even = correlations[:, : 2 * n_pairs : 2]
    pairs = even + correlations[:, 1 : 2 * n_pairs : 2]
    counted = np.logical_and.accumulate(pairs > 0, axis=1)
    counted[:, -1] = False
    last = even[np.arange(len(even)), counted.sum(axis=1)].clip(0)
    time = -1 + 2 * (np.minimum.accumulate(pairs, axis=1) * counted).sum(axis=1) + last
    return np.asarray(n_chains * n / np.maximum(time, 1 / np.log10(n_chains * n)))
