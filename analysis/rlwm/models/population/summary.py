"""A population in a few numbers, to store and to start from. Imports neither numba nor pandas."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

Matrix = tuple[tuple[float, ...], ...]


class Population(BaseModel):
    """How sessions' parameters are spread, as a multivariate normal on the unbounded scale.

    Attributes
    ----------
    model : str
        The model's name.
    parameters : tuple of str
        The order of everything below.
    mean : tuple of float
        The average session.
    covariance : tuple of tuple of float
        Of one more session, whose covariates are unknown. It includes the spread that the terms
        explain, and the uncertainty of the mean.
    residual_covariance : tuple of tuple of float
        Among sessions that have the same covariates.
    icc : tuple of float, optional
        Each parameter's intraclass correlation, where people had several sessions.
    n_people : int
        How many people it was estimated from.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str
    parameters: tuple[str, ...]
    mean: tuple[float, ...]
    covariance: Matrix
    residual_covariance: Matrix
    icc: tuple[float, ...] | None = None
    n_people: int = 0

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        matrices = (self.covariance, self.residual_covariance)
        rows = [self.mean, self.icc or self.mean, *matrices, *matrices[0], *matrices[1]]
        if any(len(row) != len(self.parameters) for row in rows):
            raise ValueError("a population needs one value for each of its parameters")
        return self
