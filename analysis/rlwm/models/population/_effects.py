"""From the posterior's draws to the table of effects."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logit

from rlwm.models._engine.layout import Floats
from rlwm.models._engine.scale import Scale
from rlwm.models.population._sampler.run import Posterior
from rlwm.models.population._unbounded import natural
from rlwm.models.population.formula import Terms
from rlwm.models.population.prior import Prior

_QUANTILES = (0.5, 0.025, 0.975)
# A kernel estimate of the density at 0 needs this share of the draws on either side.
_LEAST_TAIL = 0.01


def interval(name: str, draws: Floats) -> dict[str, Floats]:
    """The median and interval over (chains, draws, ...), flattened with the parameter outermost."""
    columns = (name, f"{name}_low", f"{name}_high") if name else ("estimate", "low", "high")
    return dict(zip(columns, _quantiles(draws, _QUANTILES), strict=True))


def _quantiles(draws: Floats, shares: tuple[float, ...]) -> list[Floats]:
    return [
        quantile.T.ravel() for quantile in np.quantile(np.concatenate(list(draws)), shares, axis=0)
    ]


def _as_named(scale: Scale, points: Floats) -> Floats:
    """Each parameter as the logit of its share of its own range.

    The sampler holds a parameter that may not exceed another as a share of that other. A change in
    the other alone then changes the share, although the parameter stays the same.
    """
    named, values = points.copy(), natural(scale, points)
    for j in np.flatnonzero(scale.anchors >= 0):
        known = scale.model.parameter(scale.names[j])
        share = (values[..., j] - known.low) / (known.high - known.low)
        named[..., j] = logit(share.clip(1e-12, 1 - 1e-12))
    return named


class EffectDraws:
    """Arrays of (chains, draws, terms, parameters). `start` is at the reference levels."""

    def __init__(self, posterior: Posterior, scale: Scale, terms: Terms) -> None:
        self.scale, self.units, self.steps = (
            scale,
            terms.units[:, None],
            posterior.weights[:, :, 1:],
        )
        centre = posterior.weights[:, :, :1]
        self.start = centre - (terms.values.mean(axis=0) / terms.units @ self.steps)[:, :, None]
        change = _as_named(scale, self.start + self.steps) - _as_named(scale, self.start)
        self.per_unit = change / self.units
        # The SD between sessions, by the delta method, which is exact where nothing is a share.
        nudge = 1e-4 * np.eye(len(scale.names))
        slopes = (_as_named(scale, centre + nudge) - _as_named(scale, centre - nudge)) / 2e-4
        variance = (posterior.covariances.sum(axis=2) @ slopes * slopes).sum(axis=2, keepdims=True)
        self.in_sd = self.per_unit / np.sqrt(variance)


def effects_table(draws: EffectDraws, terms: Terms, prior: Prior) -> pd.DataFrame:
    scale = draws.scale
    baseline = np.broadcast_to(natural(scale, draws.start), draws.steps.shape)
    # One unit of a covariate that varies by far less would take the parameter to its bound.
    step = np.minimum(draws.units, 1)
    moved = natural(scale, draws.start + draws.steps * step / draws.units)
    rising = (draws.per_unit > 0).mean(axis=(0, 1)).T.ravel()
    is_derived = np.repeat(scale.anchors >= 0, len(terms.names))
    prior_sd = np.where(is_derived, np.nan, (prior.effect_sd / draws.units).T.ravel())
    low_90, high_90 = _quantiles(draws.in_sd, (0.05, 0.95))
    columns = {
        **interval("", draws.per_unit),
        **interval("in_sd", draws.in_sd),
        **interval("natural", (moved - baseline) / step),
        **interval("baseline", baseline),
        "p_direction": np.maximum(rising, 1 - rising),
        "in_sd_90_low": low_90,
        "in_sd_90_high": high_90,
        "in_sd_error": draws.in_sd.std(axis=(0, 1)).T.ravel(),
        "bayes_factor": _bayes_factors(draws.per_unit, prior_sd),
        "prior_sd": prior_sd,
    }
    index = pd.MultiIndex.from_product([scale.names, terms.names], names=["parameter", "term"])
    return pd.DataFrame(columns, index).reset_index()


def _bayes_factors(effects: Floats, prior_sd: Floats) -> Floats:
    """The prior's density at 0 over the posterior's (Dickey & Lientz 1970)."""

    def log_density(draws: Floats) -> float:
        if _LEAST_TAIL < (draws > 0).mean() < 1 - _LEAST_TAIL:
            return float(stats.gaussian_kde(draws).logpdf(0)[0])
        return float(stats.norm.logpdf(0, draws.mean(), draws.std()))

    by_effect = effects.transpose(3, 2, 0, 1).reshape(len(prior_sd), np.prod(effects.shape[:2]))
    posterior = np.array([log_density(draws) for draws in by_effect])
    return np.asarray(np.exp(np.minimum(stats.norm.logpdf(0, 0, prior_sd) - posterior, 700)))
