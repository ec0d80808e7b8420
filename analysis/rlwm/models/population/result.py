"""What a population fit gives back."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from rlwm.errors import InputError
from rlwm.models.population.summary import Population


@dataclass(frozen=True, eq=False)
class PopulationFit:
    """The posterior of a population fit. Intervals are central 95%.

    Attributes
    ----------
    model, formula : str
        What was fitted.
    parameters, terms : list of str
        The names of the model's parameters and of the formula's terms.
    reference : dict
        Each category's reference level.
    n_people, n_sessions : int
        How many were fitted.
    estimates : pandas.DataFrame
        A row for each session: `participant`, `person`, `visit`, then `NAME`, `NAME_low` and
        `NAME_high` in natural units, and a `note` that says why a row is empty.
    effects : pandas.DataFrame
        A row for each parameter and term: `estimate`, `low` and `high` on the unbounded scale,
        `in_sd` in SDs among sessions with the same covariates, and `natural` as the change from
        `baseline` in natural units. `p_direction` is the probability of the estimate's sign.
    spread : pandas.DataFrame
        A row for each parameter: the `typical` value in natural units, `mean` and `sd` on the
        unbounded scale, the intraclass correlation `icc`, and `pinned_down`, the share of the
        variance that a session's trials reveal without help from correlated parameters.
    draws : xarray.Dataset
        `mean`, `sd` (between people), `effect` and `correlation`, and where people have several
        sessions `sd_within` and `icc`. It opens in ArviZ.
    diagnostics : pandas.DataFrame
        `r_hat` and `ess_bulk` for each mean, SD and effect.
    converged : bool
        Whether every R-hat is at most 1.01 and every ESS at least 400.
    warning : str
        What to show beside the results of a full fit that did not converge, else empty.
    notes : list of str
        Who was left out for a missing covariate, and whether two different accounts fit the trials.
    method : str
        A paragraph for a paper's methods.
    population : Population
        The fitted population, for `estimate_sessions` and `draw_people`.
    """

    model: str
    formula: str
    parameters: list[str]
    terms: list[str]
    reference: dict[str, str]
    n_people: int
    n_sessions: int
    converged: bool
    warning: str
    notes: list[str]
    method: str = field(repr=False)
    estimates: pd.DataFrame = field(repr=False)
    effects: pd.DataFrame = field(repr=False)
    spread: pd.DataFrame = field(repr=False)
    draws: xr.Dataset = field(repr=False)
    diagnostics: pd.DataFrame = field(repr=False)
    population: Population = field(repr=False)
    _units: pd.DataFrame = field(repr=False)
    _values: NDArray[np.float32] = field(repr=False)  # (units, draws, parameters)

    def session_draws(self, n: int = 200) -> pd.DataFrame:
        """Each session's posterior draws, in natural units.

        Rows with the same `draw` belong together: repeat an analysis on each draw's rows.

        Parameters
        ----------
        n : int, default 200
            Draws for each session. A fit keeps at least 640.

        Returns
        -------
        pandas.DataFrame
            `participant`, `person`, `visit`, `draw` and a column for each parameter.
        """
        if n < 1:
            raise InputError("Ask for at least one draw.")
        kept = self._values.shape[1]
        n = min(n, kept)
        values = self._values[:, np.linspace(0, kept - 1, n).astype(int)].astype(float)
        parts: list[pd.DataFrame] = []
        for part, rows in self._units.groupby("part").indices.items():
            labels = self._units["participant"].iloc[rows].tolist()
            index = pd.MultiIndex.from_product(
                [labels, range(1, n + 1)], names=["participant", "draw"]
            )
            columns = [f"{name}_{part}" if part else name for name in self.parameters]
            parts.append(pd.DataFrame(values[rows].reshape(len(index), -1), index, columns))
        keys = self.estimates[["participant", "person", "visit"]]
        return keys.merge(pd.concat(parts, axis=1).reset_index(), on="participant")
