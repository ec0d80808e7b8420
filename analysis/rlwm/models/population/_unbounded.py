"""The scale of the population fit: the logit of each parameter's share of its range."""

import itertools
from collections.abc import Iterable

import numpy as np
from scipy.special import expit, logit

from rlwm.errors import InputError
from rlwm.models._engine.layout import Floats
from rlwm.models._engine.scale import Scale, scale_of
from rlwm.models.model import Model

# On this scale, a wider normal would put most of its weight at the ends of the range.
WIDEST = 1.5
_LIMITS = ("_low", "_high", "_ml")


def scale_for(model: Model, set_sizes: Iterable[int], conditions: Iterable[str] = ()) -> Scale:
    cells = itertools.product(sorted(set(set_sizes)), sorted(set(conditions)) or [""])
    return scale_of(model, tuple(cells), continuous=True)


def scale_among(model: Model, columns: Iterable[str]) -> Scale:
    """The scale whose set sizes and conditions are those that these columns end in."""
    sizes, conditions, names = [], [], [name for name in columns if not name.endswith(_LIMITS)]
    for name in names:
        family = model.family_of(name)
        ending = name.removeprefix(f"{family}_")
        if f"{family}_N" in model.free and ending.isdecimal():
            sizes.append(int(ending))
        elif f"{family}_CONDITION" in model.free:
            conditions.append(ending)
    scale = scale_for(model, sizes or [1], conditions)
    if missing := [name for name in scale.names if name not in names]:
        raise InputError(f"Model {model.name} needs a value for {missing[0]}.")
    return scale


def natural(scale: Scale, points: Floats) -> Floats:
    return scale.from_shares(expit(points))


def unbounded(scale: Scale, values: Floats) -> Floats:
    return np.asarray(logit(scale.shares(values).clip(1e-9, 1 - 1e-9)))


def typical_moments(scale: Scale) -> tuple[Floats, Floats]:
    """The mean and covariance that put 95% of people in each parameter's typical range."""
    ends = logit(scale.typical_shares.clip(0.002, 0.998))
    sd = (np.abs(ends[1] - ends[0]) / 3.92).clip(0.01, WIDEST)
    return ends.mean(axis=0), np.diag(sd**2)
