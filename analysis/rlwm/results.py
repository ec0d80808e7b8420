"""The tables of an analysis."""

from dataclasses import dataclass, fields
from functools import cached_property

import pandas as pd

from rlwm.models.catalog import PARAMETERS, family_of
from rlwm.settings import AnalysisSettings

_WRITTEN_EVEN_IF_EMPTY = ("parameters", "comparison", "quality", "learning_curves", "regressions")


@dataclass(frozen=True, repr=False)
class Results:
    """What `analyze` found. docs/checks.md describes each table.

    Tables of people hold everyone, and those written to files say who counts in `included`.
    Group results hold only those who count. `notes` says what could not be done, and why.
    """

    settings: AnalysisSettings
    notes: list[str]

    inclusion: pd.DataFrame
    quality: pd.DataFrame
    learning_curves: pd.DataFrame
    test_phase_summary: pd.DataFrame
    go_no_go_summary: pd.DataFrame
    person_weights: pd.DataFrame
    parameters: pd.DataFrame
    person_simulated_curves: pd.DataFrame

    group_curves: pd.DataFrame
    regressions: pd.DataFrame
    comparison: pd.DataFrame
    hierarchical: pd.DataFrame
    simulated_curves: pd.DataFrame
    simulated_regressions: pd.DataFrame
    simulated_weights: pd.DataFrame
    group_comparison: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Analysis of {self.n_included} participants: {', '.join(self.tables())}>"

    @cached_property
    def _counted(self) -> pd.Series:
        return self.inclusion[self.inclusion["included"]]["participant"]

    @property
    def n_included(self) -> int:
        return len(self._counted)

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
    def best_model(self) -> str | None:
        return best_model(self.comparison)

    def included(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table of people that count in group results."""
        return table[table["participant"].isin(self._counted)]

    def effects(self, analysis: str) -> dict[tuple[str, str], tuple[float, float, float]]:
        """The estimate, SE and p of one kind of regression, by outcome and term."""
        rows = self.regressions[self.regressions["analysis"] == analysis].to_dict("records")
        return {(r["outcome"], r["term"]): (r["estimate"], r["se"], r["p"]) for r in rows}

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables by name, as they are written. Those that do not apply are left out."""
        return {
            name: table.assign(included=table["participant"].isin(self._counted))
            if "participant" in table
            else table
            for name, table in self.all_tables().items()
            if len(table) or name in _WRITTEN_EVEN_IF_EMPTY
        }

    def all_tables(self) -> dict[str, pd.DataFrame]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: table for name, table in values.items() if isinstance(table, pd.DataFrame)}


def best_model(comparison: pd.DataFrame) -> str | None:
    """The model with the lowest mean AIC."""
    ranked = comparison.sort_values("mean_aic", kind="stable")["model"]
    return next(iter(ranked), None)


def parameter_columns(fits: pd.DataFrame) -> list[str]:
    """The parameters that have a value in these rows of a parameter table."""
    return [
        name for name in fits.columns if family_of(name) in PARAMETERS and fits[name].notna().any()
    ]
