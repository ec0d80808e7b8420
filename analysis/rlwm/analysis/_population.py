"""The population fits of a study: in full for the primary model, and briefly for all else."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from rlwm.analysis._question import Coded
from rlwm.checks.curves import per_person
from rlwm.checks.reliability import FEWEST_PEOPLE
from rlwm.common.progress import Progress, progress_bar
from rlwm.errors import InputError, NothingToFit
from rlwm.models._engine.parallel import in_threads
from rlwm.models.catalog import FitSettings
from rlwm.models.population import (
    PopulationFit,
    estimate_sessions,
    fit_population,
    held_out,
    independent_estimates,
)

_DRAWS_A_SESSION = 100
_DRAWS_A_CHAIN = 100
_DECIMALS = 7  # draws are kept in single precision, and further digits would double the table

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Fitter:
    """`finished` has the trials of all who finished, and `sessions` their person and visit.

    `counted` are the labels of those who count.
    """

    finished: pd.DataFrame
    sessions: pd.DataFrame
    counted: pd.Index
    settings: FitSettings
    jobs: int | None
    progress: Progress

    @property
    def labels(self) -> pd.DataFrame:
        return self.sessions.loc[self.counted]

    @property
    def trials(self) -> pd.DataFrame:
        return self.finished[self.finished["participant"].isin(self.counted)]

    @property
    def _options(self) -> dict[str, Any]:
        settings = self.settings
        return {"min_rt_ms": settings.min_rt_ms, "seed": settings.seed, "jobs": self.jobs}

    @property
    def alone(self) -> "Fitter":
        """For a fit that runs beside others: on one core, and with no progress of its own."""
        return replace(self, jobs=1, progress=False)

    def side_by_side(self, fits: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        """The results of fits that are independent of each other, with one on each core."""
        return in_threads(operator.call, fits, self.jobs)

    def collect(self, results: Iterator[_Result], total: int) -> list[_Result]:
        """Wait for brief fits, and tell how many are done."""
        collected = []
        with progress_bar(self.progress, "Brief fits", total, "fit") as bar:
            for result in results:
                collected.append(result)
                bar.update()
        return collected

    def each(
        self, work: Callable[["Fitter", _Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        fits = [partial(work, self.alone, item) for item in items]
        return self.collect(self.side_by_side(fits), len(fits))

    def without_terms(self, model: str, trials: pd.DataFrame, *, brief: bool) -> PopulationFit:
        options: dict[str, Any] = self._options | {"brief": brief, "progress": self.progress}
        return fit_population(trials, model, covariates=self.labels.reset_index(), **options)

    def with_terms(self, model: str, coded: Coded, **options: Any) -> PopulationFit:
        rows = coded.rows
        if not rows["participant"].is_unique:
            rows = rows.drop(columns="condition").drop_duplicates()
        rows = rows.drop(columns=["person", "visit"], errors="ignore")
        return fit_population(
            self.finished[self.finished["participant"].isin(rows["participant"])],
            model,
            covariates=rows.join(self.sessions, "participant"),
            formula=coded.formula,
            reference=coded.terms.reference,
            variables=list(coded.variables.values()),
            progress=self.progress,
            **self._options,
            **options,
        )

    def primary(self, model: str, coded: Coded, notes: list[str]) -> PopulationFit | None:
        """The full fit. If the sessions that can be fitted do not allow the terms, without them."""
        fit = None
        if coded.products:
            try:
                fit = self.with_terms(model, coded)
            except InputError as error:
                notes.append(f"The analysis has no effects on the parameters of {model}. {error}")
        try:
            fit = fit or self.without_terms(model, self.trials, brief=False)
        except InputError as error:
            notes.append(f"The analysis has no population fit of {model}. {error}")
        notes += fit.notes if fit else []
        return fit

    def estimates(self, fit: PopulationFit) -> pd.DataFrame:
        """Those that are safe to test. Sessions that do not count get theirs under `fit`."""
        by_condition = fit.parameters[0] not in fit.estimates
        options: dict[str, Any] = self._options | {
            "by_condition": by_condition,
            "progress": self.progress,
        }
        tables = [independent_estimates(self.trials, fit.model, **options)]
        rest = self.finished[~self.finished["participant"].isin(self.counted)]
        if (rest["phase"] == "learning").any() and not by_condition:
            with suppress(NothingToFit):
                skipped, seed = self.settings.min_rt_ms, self.settings.seed
                tables.append(
                    estimate_sessions(rest, fit.model, fit.population, min_rt_ms=skipped, seed=seed)
                )
        table = pd.concat(tables, ignore_index=True).drop(columns=["person", "visit"])
        return table.assign(note=table["note"].replace("", fit.warning))

    def held_out(self, models: list[str], notes: list[str]) -> pd.Series:
        """Each model's NLL a trial on blocks that it was not fitted to, as a mean over people."""
        if len(models) < 2 or self.labels["person"].nunique() < FEWEST_PEOPLE:
            return pd.Series(dtype=float)
        trials = self.trials
        try:
            table = pd.concat(
                self.each(lambda alone, model: held_out(trials, model, **alone._options), models)
            )
            if table.empty:
                raise InputError("Half of a session is too short to fit.")
        except InputError as error:
            notes.append(f"There is no held-out prediction. {error}")
            return pd.Series(dtype=float)
        table = table.assign(nll=(table["held_out_nll"] / table["n_trials"]).astype(float))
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
