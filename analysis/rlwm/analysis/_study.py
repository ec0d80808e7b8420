"""A study before any fit: who counts, what is known of them, and what is asked of the data."""

import re
from dataclasses import replace

import pandas as pd

from rlwm.analysis._kept import Shelf
from rlwm.analysis._measures import Checker
from rlwm.analysis._question import choose_model, choose_terms, question
from rlwm.analysis.covariates import LABELS, session_table
from rlwm.analysis_plan import column_name
from rlwm.inclusion import cautions, participants
from rlwm.models.catalog import Model, find_model
from rlwm.settings import AnalysisSettings
from rlwm.trials import COLUMNS, OPTIONAL, as_trials


class Study:
    """Whatever is wrong with the input is refused here, before the slow work begins.

    Attributes:
        covariates: `LABELS` and the covariates of every session, indexed by participant.
        persons: The person of each session that counts.
        finished: The trials of those who finished learning, without their covariates.
    """

    def __init__(
        self,
        trials: pd.DataFrame,
        settings: AnalysisSettings,
        sessions: pd.DataFrame | None,
        covariates: pd.DataFrame | None,
        formula: str | None,
        primary_model: str | Model | None,
        shelf: Shelf | None,
    ) -> None:
        trials, self.settings = as_trials(trials), settings
        self.checker = Checker(trials, settings.careless_threshold, shelf)
        self.checks = self.checker.whole()
        people = participants(self.checks.quality, settings, sessions)
        wanted = [*map(column_name, re.split("[+:*]", formula or ""))]
        wanted += settings.plan.columns if settings.plan else []
        self.covariates, given, notes = session_table(
            people.index, trials, settings, sessions, covariates, wanted
        )
        people.insert(2, "group", self.covariates["group"])
        self.inclusion = people.join(self.covariates[["person", "visit"]]).reset_index()
        self.notes = cautions(self.inclusion, settings) + notes
        counting = self.covariates[people["included"]]
        self.persons = counting["person"]

        began = people.index[people["left_out"].isin(["", "rule", "excluded"])]
        modelled = trials.columns.intersection([*COLUMNS, *OPTIONAL, "n_actions"])
        self.finished = trials.loc[trials["participant"].isin(began), modelled]
        named = find_model(primary_model).name if primary_model else None
        model = choose_model(trials, settings, named, self.notes)
        self.coded, as_planned = choose_terms(
            counting, self.included(self.finished), settings, formula, given, self.notes
        )
        self.question = question(settings, model, self.coded, as_planned)

    def has_the_fit_of(self, other: "Study") -> bool:
        """Whether they have the same people, primary model and terms."""
        ours, theirs = (replace(one.question, planned_outcomes=()) for one in (self, other))
        return ours == theirs and self.persons.equals(other.persons)

    def included(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["participant"].isin(self.persons.index)]

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of participants and models, with `LABELS` after those two columns."""
        labels = self.covariates.loc[table["participant"], list(LABELS)].set_axis(table.index)
        rest = table.drop(columns=["participant", "model", *LABELS], errors="ignore")
        return pd.concat([table[["participant", "model"]], labels, rest], axis=1)
