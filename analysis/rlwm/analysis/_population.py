"""The population fits of a study: in full for the primary model, and briefly for the others."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rlwm.analysis._question import Coded
from rlwm.checks.curves import per_person
from rlwm.checks.reliability import FEWEST_PEOPLE
from rlwm.common.progress import Progress
from rlwm.errors import InputError, NothingToFit
from rlwm.models.catalog import FitSettings
from rlwm.models.hierarchy import hierarchical_table
from rlwm.models.population import PopulationFit, estimate_sessions, fit_population, held_out

_FEWEST_FOR_OTHER_MODELS = 5
_DRAWS_A_SESSION = 100
_DRAWS_A_CHAIN = 100
_DECIMALS = 7  # draws are kept in single precision, and further digits would double the table


@dataclass(frozen=True)
class Fitter:
    """`trials` are those of the sessions that count, and `labels` has their person and visit."""

    trials: pd.DataFrame
    labels: pd.DataFrame
    settings: FitSettings
    jobs: int | None
    progress: Progress

    @property
    def _options(self) -> dict[str, Any]:
        return {"min_rt_ms": self.settings.min_rt_ms, "seed": self.settings.seed}

    def brief(self, model: str, trials: pd.DataFrame) -> PopulationFit:
        return fit_population(
            trials,
            model,
            covariates=self.labels.reset_index(),
            brief=True,
            jobs=self.jobs,
            progress=self.progress,
            **self._options,
        )

    def primary(self, model: str, coded: Coded, notes: list[str]) -> PopulationFit | None:
        """The full fit. If the sessions that can be fitted do not allow the terms, without them."""
        rows = (
            coded.rows
            if coded.rows["participant"].is_unique
            else coded.rows.drop(columns="condition").drop_duplicates()
        )
        covariates = rows.drop(columns=["person", "visit"], errors="ignore").join(
            self.labels, "participant"
        )
        for formula in dict.fromkeys([" + ".join(map(":".join, coded.products)), ""]):
            known = covariates if formula else self.labels.reset_index()
            try:
                fit = fit_population(
                    self.trials[self.trials["participant"].isin(known["participant"])],
                    model,
                    covariates=known,
                    formula=formula,
                    reference=coded.terms.reference if formula else None,
                    variables=list(coded.variables.values()),
                    jobs=self.jobs,
                    progress=self.progress,
                    **self._options,
                )
            except InputError as error:
                lacking = "effects on the parameters" if formula else "population fit"
                notes.append(f"The analysis has no {lacking} of {model}. {error}")
            else:
                notes += fit.notes
                return fit
        return None

    def estimates(self, fit: PopulationFit, finished: pd.DataFrame) -> pd.DataFrame:
        """The fit's, and those of the sessions that had no part in it, under its population."""
        rest = finished[~finished["participant"].isin(fit.estimates["participant"])]
        tables = [fit.estimates]
        if (rest["phase"] == "learning").any() and "condition" not in fit.reference:
            with suppress(NothingToFit):
                tables.append(estimate_sessions(rest, fit.model, fit.population, **self._options))
        table = pd.concat(tables, ignore_index=True).drop(columns=["person", "visit"])
        return table.assign(note=table["note"].replace("", fit.warning))

    def hierarchical(self, primary: PopulationFit, fitted: pd.DataFrame) -> pd.DataFrame:
        fitted = fitted[fitted["participant"].isin(self.labels.index)]
        others = [name for name in fitted["model"].unique() if name != primary.model]
        if self.labels["person"].nunique() < _FEWEST_FOR_OTHER_MODELS:
            others = []
        return hierarchical_table(
            [primary, *(self.brief(name, self.trials) for name in others)], fitted
        )

    def held_out(self, models: list[str], notes: list[str]) -> pd.Series:
        """Each model's NLL a trial on blocks that it was not fitted to, as a mean over people."""
        if len(models) < 2 or self.labels["person"].nunique() < FEWEST_PEOPLE:
            return pd.Series(dtype=float)
        try:
            table = held_out(self.trials, models, jobs=self.jobs, **self._options)
            if table.empty:
                raise InputError("Half of a session is too short to fit.")
        except InputError as error:
            notes.append(f"There is no held-out prediction. {error}")
            return pd.Series(dtype=float)
        table = table.assign(nll=table["held_out_nll"] / table["n_trials"])
        by_person = per_person(
            table[["participant", "model", "nll"]], self.labels["person"], ["model"]
        )
        scores = by_person.pivot(index="person", columns="model", values="nll")
        return scores.dropna(axis="columns", how="all").dropna().mean()


def session_draws(fit: PopulationFit | None) -> pd.DataFrame:
    if fit is None:
        return pd.DataFrame(columns=["participant", "person", "visit", "draw"])
    return fit.session_draws(_DRAWS_A_SESSION).round(_DECIMALS)


def population_draws(fit: PopulationFit | None) -> pd.DataFrame:
    """Evenly spaced draws of the means, SDs, effects and intraclass correlations."""
    columns = ["chain", "draw", "quantity", "parameter", "term", "value"]
    if fit is None:
        return pd.DataFrame(columns=columns)
    draws = fit.draws.thin(draw=-(-fit.draws.sizes["draw"] // _DRAWS_A_CHAIN))
    tables = [
        draws[name].to_dataframe("value").reset_index().assign(quantity=name)
        for name in ("mean", "sd", "sd_within", "icc", "effect")
        if name in draws and draws[name].size
    ]
    return pd.concat(tables, ignore_index=True).reindex(columns=columns).astype({"term": "str"})
