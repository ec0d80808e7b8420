"""What is believed before the data, all set from one population: by default, public people."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from rlwm.errors import InputError
from rlwm.models._engine.layout import Floats
from rlwm.models._engine.scale import Scale
from rlwm.models.model import Model
from rlwm.models.population._unbounded import WIDEST, typical_moments
from rlwm.models.population.summary import Population

PUBLIC_FILE = Path(__file__).with_name("public_people.json")
# The SD of the logarithm of each parameter's scale.
SCALE_WIDTH = 0.6
# How much more widely than the public people a session is taken to vary, when nothing is known.
WIDENING = 1.5
_KEPT_OF_CORRELATIONS = 0.7
_RT_SOURCE = "rlwm_2024+rt"


class PublicPeople(BaseModel):
    credit: str
    populations: list[Population]


@cache
def _public() -> dict[str, Population]:
    people = PublicPeople.model_validate_json(PUBLIC_FILE.read_bytes())
    return {population.model: population for population in people.populations}


def _base(name: str) -> str:
    return name.partition("+")[0]


def moments(
    scale: Scale, population: Population | None, *, residual: bool = False
) -> tuple[Floats, Floats]:
    """A session's mean and covariance over `scale.names`.

    A parameter that `population` lacks is taken from the public people, and else from the range
    that the model calls typical.
    """
    model = scale.model
    if population is not None and _base(population.model) != _base(model.name):
        raise InputError(f"That population is of model {population.model}, not {model.name}.")
    base, public = _base(model.name), _public()
    related = [f"{base}+rt", base] if model.rt else [base]
    sources = [public[name] for name in related if name in public and not model.code]
    mean, covariance = typical_moments(scale)
    left = dict(enumerate(scale.names))
    for source in [*filter(None, [population]), *sources]:
        _take(source, model, left, mean, covariance, residual)
    if model.rt and _RT_SOURCE in public:
        of_rt = {j: name for j, name in left.items() if name.startswith("rt_")}
        _take(public[_RT_SOURCE], model, of_rt, mean, covariance, residual)
    return mean, covariance


def _take(
    source: Population,
    model: Model,
    left: dict[int, str],
    mean: Floats,
    covariance: Floats,
    residual: bool,
) -> None:
    """Fill in the parameters that `source` has, and strike them from `left`."""
    places = {name: i for i, name in enumerate(source.parameters)}
    found = {j: places.get(name, places.get(model.family_of(name))) for j, name in left.items()}
    here = [j for j, i in found.items() if i is not None]
    there = [i for i in found.values() if i is not None]
    if not here:
        return
    block = np.array(source.residual_covariance if residual else source.covariance)
    block = block[np.ix_(there, there)]
    if len(set(there)) < len(there):
        # A parameter freed by condition would otherwise be one and the same in all of them.
        block = _loosened(block)
    mean[here], covariance[np.ix_(here, here)] = np.array(source.mean)[there], block
    for j in here:
        del left[j]


def _loosened(covariance: Floats) -> Floats:
    kept = np.where(np.eye(len(covariance), dtype=bool), 1, _KEPT_OF_CORRELATIONS)
    return np.asarray(covariance * kept)


def as_population(
    model: Model, names: Sequence[str], mean: Floats, covariance: Floats, **more: object
) -> Population:
    matrix = covariance.tolist()
    fields = {"mean": mean.tolist(), "covariance": matrix, "residual_covariance": matrix}
    return Population.model_validate({"model": model.name, "parameters": names, **fields, **more})


@dataclass(frozen=True)
class Prior:
    """Means and effects are normal. Each level's covariance is a scaled inverse Wishart.

    That is S · V · S, with S a diagonal of log-normal scales, and V inverse Wishart around
    `correlation` (within people, around no correlation).
    """

    mean: Floats
    sd: Floats
    correlation: Floats
    width: float = 1  # a factor on the SDs of the means' and the effects' priors

    @classmethod
    def around(cls, mean: Floats, covariance: Floats, width: float = 1) -> "Prior":
        sd = np.sqrt(np.diag(covariance))
        return cls(mean, sd, _loosened(covariance / np.outer(sd, sd)), width)

    @property
    def mean_sd(self) -> Floats:
        return self.width * np.minimum(3 * self.sd, WIDEST)

    @property
    def effect_sd(self) -> Floats:
        return self.width * np.minimum(2 * self.sd, WIDEST)

    @property
    def degrees(self) -> float:
        return len(self.mean) + 3.0

    def wishart_matrix(self, within: bool) -> Floats:
        """Scaled so that the median of each of V's variances is about 1."""
        return 3.4 * (np.eye(len(self.mean)) if within else self.correlation)

    def covariance(self) -> Floats:
        """Of a session that nothing is known about."""
        return np.asarray(WIDENING**2 * self.correlation * np.outer(self.sd, self.sd))
