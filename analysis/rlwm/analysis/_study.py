"""A study before any fit: who counts, what is known of them, and what is asked of the data."""

import re
from dataclasses import replace

import pandas as pd

from rlwm.analysis._measures import check
from rlwm.analysis._question import choose_model, choose_terms, question
from rlwm.analysis.covariates import LABELS, known_of
from rlwm.inclusion import cautions, participants
from rlwm.models.catalog import Model, find_model
from rlwm.settings import AnalysisSettings
from rlwm.trials import COLUMNS, OPTIONAL, as_trials
from rlwm.variables import column_name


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
    ) -> None:
        trials, self.settings = as_trials(trials), settings
        self.checks = check(trials, settings.careless_threshold)
        people = participants(self.checks.quality, settings, sessions)
        wanted = [*map(column_name, re.split("[+:*]", formula or ""))]
        wanted += settings.plan.columns if settings.plan else []
        known = known_of(people.index, trials, settings, sessions, covariates, wanted)
        self.covariates, self.understood = known.table, known.understood
        people.insert(2, "group", self.covariates["group"])
        self.inclusion = people.join(self.covariates[["person", "visit"]]).reset_index()
        self.notes = cautions(self.inclusion, settings) + known.notes
        counting = self.covariates[people["included"]]
        self.persons = counting["person"]

        began = people.index[people["left_out"].isin(["", "rule", "excluded"])]
        modelled = trials.columns.intersection([*COLUMNS, *OPTIONAL, "n_actions"])
        self.finished = trials.loc[trials["participant"].isin(began), modelled]
        named = find_model(primary_model).name if primary_model else None
        model = choose_model(trials, settings, named, self.notes)
        self.coded, as_planned = choose_terms(
            counting, self.included(self.finished), settings, formula, known, self.notes
        )
        self.notes += [str(known.doubts[name]) for name in known.given if name in known.doubts]
        self.question = question(settings, model, self.coded, as_planned)

    def has_the_fit_of(self, other: "Study") -> bool:
        """Whether they have the same people, primary model and terms."""
        ours, theirs = (replace(study.question, planned_outcomes=()) for study in (self, other))
        return ours == theirs and self.persons.equals(other.persons)

    def included(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["participant"].isin(self.persons.index)]

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of participants and models, with `LABELS` after those two columns."""
        labels = self.covariates.loc[table["participant"], list(LABELS)].set_axis(table.index)
        rest = table.drop(columns=["participant", "model", *LABELS], errors="ignore")
        return pd.concat([table[["participant", "model"]], labels, rest], axis=1)
