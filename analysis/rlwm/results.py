"""The tables of an analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from rlwm.analysis_plan import MEASURES
from rlwm.checks.curves import per_person
from rlwm.models import parameters
from rlwm.models.catalog import find_model
from rlwm.settings import AnalysisSettings
from rlwm.variables import Variable

if TYPE_CHECKING:
    from rlwm.models.population import PopulationFit

_WRITTEN_EVEN_IF_EMPTY = (
    *("summary", "effects", "reliability", "replication"),
    *("parameters", "comparison", "quality", "learning_curves", "regressions"),
)


@dataclass(frozen=True)
class Question:
    """What was asked of the data.

    Attributes:
        model_from: Why `model` is the primary one: `plan`, `named` or `default`.
        terms: Such as `group` and `age`. Those that the data cannot estimate are not here.
        units: For each of their effects, such as `group[patients]`, 1 or the covariate's SD.
        n_people: How many have every term.
        planned_outcomes: The plan's, if these are its terms.
        variables: The declaration of each variable in a term.
        smallest_effect: In SDs. An effect that is surely smaller is negligible.
        confounds: The design or the device, where they differ and were therefore made terms.
        confounded: For an effect, those that it cannot be told from.
    """

    model: str
    model_from: str
    terms: list[str]
    units: dict[str, float]
    reference: dict[str, str]
    n_people: int
    planned_outcomes: tuple[str, ...]
    variables: dict[str, Variable]
    smallest_effect: float
    confounds: list[str]
    confounded: dict[str, list[str]]

    def is_planned(self, outcome: str) -> bool:
        if outcome in MEASURES:
            return outcome in self.planned_outcomes
        names = {outcome, find_model(self.model).family_of(outcome)}
        return self.model_from == "plan" and not names.isdisjoint(self.planned_outcomes)


@dataclass(frozen=True, repr=False)
class Results:
    """What `analyze` found. docs/data.md describes each table.

    Tables of sessions hold everyone, and those written to files say who counts in `included`.
    Group results hold only those who count, and weigh each person once. `notes` says what could
    not be done, and why, and `understood` how the covariates were read.
    `population` is the primary model's population fit, and `is_pending`
    says that it was put off. `amended_question` is what the plan's last amendment asks, if any.
    `held_out` has each model's NLL a trial on held-out blocks, the variations' among them.
    """

    settings: AnalysisSettings
    notes: list[str]
    understood: list[str]
    question: Question
    amended_question: Question | None
    population: "PopulationFit | None"
    is_pending: bool
    held_out: dict[str, float]

    summary: pd.DataFrame
    effects: pd.DataFrame
    measure_effects: pd.DataFrame
    robustness: pd.DataFrame
    measure_robustness: pd.DataFrame
    model_checks: pd.DataFrame
    amended_effects: pd.DataFrame
    amended_measure_effects: pd.DataFrame
    amended_robustness: pd.DataFrame
    amended_measure_robustness: pd.DataFrame
    reliability: pd.DataFrame
    replication: pd.DataFrame

    inclusion: pd.DataFrame
    quality: pd.DataFrame
    learning_curves: pd.DataFrame
    test_phase_summary: pd.DataFrame
    errors: pd.DataFrame
    go_no_go_summary: pd.DataFrame
    person_weights: pd.DataFrame
    parameters: pd.DataFrame
    person_simulated_curves: pd.DataFrame

    group_curves: pd.DataFrame
    regressions: pd.DataFrame
    comparison: pd.DataFrame
    hierarchical: pd.DataFrame
    draws: pd.DataFrame
    population_draws: pd.DataFrame
    simulated_curves: pd.DataFrame
    simulated_errors: pd.DataFrame
    simulated_test_phase: pd.DataFrame
    simulated_regressions: pd.DataFrame
    simulated_weights: pd.DataFrame
    group_comparison: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Analysis of {self.n_people} participants: {', '.join(self.tables())}>"

    @cached_property
    def persons(self) -> pd.Series:
        """The person of each session that counts."""
        return self.inclusion[self.inclusion["included"]].set_index("participant")["person"]

    @property
    def n_included(self) -> int:
        """How many sessions count."""
        return len(self.persons)

    @property
    def n_people(self) -> int:
        return self.persons.nunique()

    @property
    def has_visits(self) -> bool:
        return not self.inclusion["person"].is_unique

    @property
    def groups(self) -> pd.Series:
        """The label of each participant, where they have one."""
        return self.inclusion.set_index("participant")["group"]

    @property
    def has_rts(self) -> bool:
        return bool(self.group_curves["rt_ms"].notna().any())

    @property
    def models(self) -> list[str]:
        return self.comparison["model"].tolist()

    @property
    def primary_model(self) -> str:
        return self.question.model

    @property
    def best_model(self) -> str | None:
        """The model with the lowest mean AIC, among those of the commonest kind of data."""
        table = self.comparison
        if table.empty:
            return None
        alike = table[table["data"] == table["data"].value_counts(sort=False).idxmax()]
        return str(alike.sort_values("mean_aic", kind="stable")["model"].iloc[0])

    def included(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table of sessions that count in group results."""
        return table[table["participant"].isin(self.persons.index)]

    def per_person(self, table: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
        """Those rows, with each person's visits averaged."""
        return per_person(table, self.persons, by)

    def weights(self, analysis: str) -> dict[tuple[str, str], tuple[float, float, float]]:
        """The estimate, SE and p of one kind of regression, by outcome and term."""
        rows = self.regressions[self.regressions["analysis"] == analysis].to_dict("records")
        return {(r["outcome"], r["term"]): (r["estimate"], r["se"], r["p"]) for r in rows}

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by name, as they are written. Those that do not apply are left out."""
        return {
            name: table.assign(included=table["participant"].isin(self.persons.index))
            if "participant" in table
            else table
            for name, table in self.all_tables().items()
            if (len(table) or name in _WRITTEN_EVEN_IF_EMPTY)
            and not (self.is_pending and name == "effects")
        }

    def all_tables(self) -> dict[str, pd.DataFrame]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: table for name, table in values.items() if isinstance(table, pd.DataFrame)}


def parameter_columns(fits: pd.DataFrame) -> list[str]:
    """The parameters that have a value in these rows of a parameter table."""
    return [name for name in parameters.parameter_columns(fits.columns) if fits[name].notna().any()]
