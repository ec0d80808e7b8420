"""How well two measurements of the same people agree."""

import numpy as np
import pandas as pd
from scipy import stats

FEWEST_PEOPLE = 10
"""Below this, an interval of a correlation covers nearly every value."""

Interval = tuple[float, float, float]
UNKNOWN = (np.nan,) * 3


def _pairs(first: pd.Series, second: pd.Series) -> pd.DataFrame | None:
    pairs = pd.concat([first, second], axis=1, ignore_index=True).dropna().astype(float)
    return pairs if len(pairs) >= FEWEST_PEOPLE and pairs.std().min() > 1e-9 else None


def rank_correlation(first: pd.Series, second: pd.Series) -> Interval:
    """Spearman's, with the 95% interval of Bonett and Wright (2000)."""
    if (pairs := _pairs(first, second)) is None:
        return UNKNOWN
    r = float(np.clip(stats.spearmanr(pairs[0], pairs[1]).statistic, -1 + 1e-12, 1 - 1e-12))
    margin = stats.norm.ppf(0.975) * np.sqrt((1 + r**2 / 2) / (len(pairs) - 3))
    return r, np.tanh(np.arctanh(r) - margin), np.tanh(np.arctanh(r) + margin)


def intraclass_correlation(first: pd.Series, second: pd.Series) -> Interval:
    """ICC(3,1), which a change that everyone shares does not lower, with its 95% interval."""
    if (pairs := _pairs(first, second)) is None:
        return UNKNOWN
    ratio = (pairs[0] + pairs[1]).var() / max((pairs[0] - pairs[1]).var(), 1e-300)
    limit = stats.f.ppf(0.975, len(pairs) - 1, len(pairs) - 1)
    value, low, high = (1 - 2 / (f + 1) for f in (ratio, ratio / limit, ratio * limit))
    return value, low, high
