"""Whether the posterior of the population has two separate peaks.

In RLWM the two learners can swap roles: a fast RL beside a little-used working memory may fit as
well as a slow RL beside a much-used one. An estimate that averages over both describes neither.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rlwm.models._engine.layout import Floats
from rlwm.models._engine.scale import Scale
from rlwm.models.population._unbounded import natural

_N_BINS = 200
# A second peak counts if it has this share of the draws, and the density between the two falls to
# this share of its height.
_LEAST_SHARE, _HIGHEST_VALLEY = 0.05, 0.5
# A weight tells the peaks apart if its medians differ by this many of its SDs within them.
_APART_IN_SDS = 2.5


class TwoModes(NamedTuple):
    minor_share: float  # of the draws
    medians: Floats  # (2, columns, k): the weights in the major mode and in the minor
    parameters: list[int]  # those whose weights tell the modes apart
    is_crossed: bool  # whether every chain has been in both, so that the share means something


def two_modes(weights: Floats) -> TwoModes | None:
    """From (chains, draws, columns, k), by the weight whose density has the deepest valley."""
    each = np.moveaxis(weights.reshape(*weights.shape[:2], -1), 2, 0)
    valleys = [_valley(draws.ravel()) for draws in each]
    depth, place = valleys[deepest := int(np.argmin([depth for depth, _ in valleys]))]
    if depth > _HIGHEST_VALLEY:
        return None
    is_minor = each[deepest] > place
    if is_minor.mean() > 0.5:
        is_minor = ~is_minor
    modes = weights[~is_minor], weights[is_minor]
    medians = np.array([np.median(mode, axis=0) for mode in modes])
    within = np.sqrt(np.mean([mode.var(axis=0) for mode in modes], axis=0))
    is_apart = np.abs(medians[0] - medians[1]) > _APART_IN_SDS * within
    is_apart.flat[deepest] = True
    is_crossed = bool((is_minor.any(axis=1) & ~is_minor.all(axis=1)).all())
    parameters = np.flatnonzero(is_apart.any(axis=0)).tolist()
    return TwoModes(float(is_minor.mean()), medians, parameters, is_crossed)


def _valley(draws: Floats) -> tuple[float, float]:
    """The least ratio of the density to the lower of the peaks on its two sides, and its place."""
    counts, edges = np.histogram(draws, _N_BINS)
    # Silverman's (1986) bandwidth for a few hundred independent draws is about a quarter of an SD.
    density = gaussian_filter1d(counts.astype(float), draws.std() / 4 / (edges[1] - edges[0]))
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    below = counts.cumsum() / len(draws)
    ratios = np.where(np.minimum(below, 1 - below) >= _LEAST_SHARE, density / peaks, 1)
    return float(ratios.min()), float(edges[ratios.argmin() + 1])


def two_accounts(weights: Floats, design: Floats, scale: Scale) -> list[str]:
    """A note for the report if the posterior has two modes, and otherwise none."""
    if not (modes := two_modes(weights)):
        return []
    # The accounts may differ in one group alone, so each parameter is given where it differs most.
    typical = natural(scale, design @ modes.medians)  # (2, sessions, k)
    differences = np.abs(typical[0] - typical[1])
    contrasts = []
    for j in modes.parameters:
        major, minor = typical[:, differences[:, j].argmax(), j]
        contrasts.append(
            f"{scale.names[j]} is about {major:.2g} in one and {minor:.2g} in the other"
        )
    where = " in some of the sample" if design.shape[1] > 1 else ""
    weighed = (
        f"The first has about {1 - modes.minor_share:.0%} of the posterior."
        if modes.is_crossed
        else "The chains seldom crossed between them, so it is not known which is likelier."
    )
    return [
        f"Two different accounts fit these trials. For the typical person{where}, "
        f"{'; '.join(contrasts)}. {weighed} The estimates and effects of these parameters mix both "
        "accounts, so read their intervals and not their point values."
    ]
