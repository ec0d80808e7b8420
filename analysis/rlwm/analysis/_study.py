"""A study before any fit: who counts, what is known of them, and what is asked of the data."""

from dataclasses import replace

import pandas as pd

from rlwm.analysis._confounds import add_confounds
from rlwm.analysis._measures import check
from rlwm.analysis._question import Coded, Coder, choose_model, choose_terms, question
from rlwm.analysis.covariates import LABELS, known_of
from rlwm.errors import InputError
from rlwm.inclusion import cautions, participants
from rlwm.models.catalog import Model, find_model
from rlwm.models.population.formula import UnusableTerm
from rlwm.settings import AnalysisSettings
from rlwm.trials import COLUMNS, OPTIONAL, as_trials
from rlwm.variables.terms import names_in


class Study:
    """Whatever is wrong with the input is refused here, before the slow work begins.

    Attributes:
        covariates: `LABELS` and the covariates of every session, indexed by participant.
        persons: The person of each session that counts.
        finished: The trials of those who finished learning, without their covariates.
        other_confounds: Those that could be terms, and that the plan has not made so.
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
        wanted = names_in(formula or "")
        wanted += settings.plan.columns if settings.plan else []
        known = known_of(people.index, trials, settings, sessions, covariates, wanted)
        self.persons = known.table.loc[people["included"], "person"]
        confounds = add_confounds(known, trials, self.checks.history, settings, self.persons)
        self.covariates, self.understood = known.table, known.understood
        people.insert(2, "group", self.covariates["group"])
        self.inclusion = people.join(self.covariates[["person", "visit"]]).reset_index()
        self.notes = cautions(self.inclusion, settings) + known.notes

        began = people.index[people["left_out"].isin(["", "rule", "excluded"])]
        modelled = trials.columns.intersection([*COLUMNS, *OPTIONAL, "n_actions"])
        self.finished = trials.loc[trials["participant"].isin(began), modelled]
        named = find_model(primary_model).name if primary_model else None
        model = choose_model(trials, settings, named, self.notes)
        self._coder, counting = (
            Coder(known, self.finished, settings),
            known.table[people["included"]],
        )
        self.coded, said, as_planned = choose_terms(
            self._coder, counting, settings, formula, known.given
        )
        self.notes += said
        self.notes += [str(known.doubts[name]) for name in known.given if name in known.doubts]
        self.other_confounds: list[str] = []
        allowed_for, confounded = self._allow_for(confounds if formula != "" else [])
        self.question = question(settings, model, self.coded, as_planned, allowed_for, confounded)

    def _allow_for(self, confounds: list[str]) -> tuple[list[str], dict[str, list[str]]]:
        """Those that became terms, and for each effect those that it cannot be told from."""
        added, confounded = [], dict[str, list[str]]()
        for name in (name for name in confounds if name not in self.coded.variables):
            try:
                coded = self.recoded(self.persons.index, [name])
            except InputError as error:
                for term in error.alike if isinstance(error, UnusableTerm) else ():
                    confounded.setdefault(term, []).append(name)
                cause = error.cause if isinstance(error, UnusableTerm) else error
                self.notes.append(f"Sessions differ in their {name}, which can be no term. {cause}")
                continue
            if self.settings.plan:
                self.other_confounds.append(name)
            else:
                self.coded = coded
                added.append(name)
        return added, confounded

    def recoded(self, labels: pd.Index, added: list[str]) -> Coded:
        """The study's terms and any `added` ones, for these sessions."""
        return self._coder.code(labels, filter(None, [self.coded.formula, *added]))[0]

    def has_the_fit_of(self, other: "Study") -> bool:
        """Whether they have the same people, primary model and terms."""
        ours, theirs = (
            replace(study.question, planned_outcomes=(), smallest_effect=0)
            for study in (self, other)
        )
        return ours == theirs and self.persons.equals(other.persons)

    def included(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["participant"].isin(self.persons.index)]

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of participants and models, with `LABELS` after those two columns."""
        labels = self.covariates.loc[table["participant"], list(LABELS)].set_axis(table.index)
        rest = table.drop(columns=["participant", "model", *LABELS], errors="ignore")
        return pd.concat([table[["participant", "model"]], labels, rest], axis=1)
