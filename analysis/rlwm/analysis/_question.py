"""What is asked of the data: the primary model and the terms. No result has a say in either."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rlwm.analysis_plan import BY_PREDICTION, default_model
from rlwm.common.words import counted, listing
from rlwm.errors import Doubt, InputError
from rlwm.models.catalog import find_model
from rlwm.models.parameters import SMALLEST_EFFECT
from rlwm.models.population import formula as formulas
from rlwm.models.population.formula import Product, Terms
from rlwm.models.suitability import unsuitable
from rlwm.results import Question
from rlwm.settings import AnalysisSettings
from rlwm.variables import Variable
from rlwm.variables.frames import Known, declaration
from rlwm.variables.terms import Factor, names_in

_ASSIGNED = ("arm", "visit_condition", "condition")


@dataclass(frozen=True)
class Coded:
    """The sessions that have every term, once for each condition if that changes between blocks."""

    rows: pd.DataFrame
    products: list[Product]
    terms: Terms
    variables: dict[str, Variable]

    @property
    def formula(self) -> str:
        return " + ".join(formulas.written(self.products))

    @property
    def design(self) -> pd.DataFrame:
        return pd.DataFrame(self.terms.values, self.rows.index, self.terms.names)

    @property
    def within(self) -> list[str]:
        """The effects of visits, and of conditions that people have several of."""
        n_levels = self.rows.groupby("person").nunique().max()
        repeated = [name for name in ("visit", *_ASSIGNED) if n_levels.get(name, 0) > 1]
        return [term for term in self.terms.names if any(f"{name}[" in term for name in repeated)]


def choose_model(
    trials: pd.DataFrame, settings: AnalysisSettings, named: str | None, notes: list[str]
) -> tuple[str, str]:
    """The primary model, and why it is: `plan`, `named` or `default`."""
    planned = settings.plan and settings.plan.model_for(trials)
    if wanted := named or planned:
        wanted = find_model(wanted).name
        # Without the response times or the test phase, the same parameters can still be had.
        fewer = (wanted.replace("+test", ""), wanted.replace("+rt", ""))
        forms = [wanted, *fewer, find_model(wanted).choice_model]
        usable = next((name for name in forms if not unsuitable(name, trials)), None)
        if objection := unsuitable(wanted, trials):
            notes.append(f"{wanted} is not the primary model after all. {objection}")
        if usable:
            return usable, "plan" if wanted == planned else "named"
    default = default_model(trials)
    suited = [name for name in settings.fit.models_for(trials) if not unsuitable(name, trials)]
    if default in suited or not suited:
        return default, "default"
    # A model that is not one of the usual ones is there because somebody cares about it.
    ranks = {name: rank for rank, name in enumerate(BY_PREDICTION, 1)}
    return min(suited, key=lambda name: ranks.get(name, 0)), "default"


class Coder:
    """Codes the terms of a formula, for any of a study's sessions."""

    def __init__(self, known: Known, trials: pd.DataFrame, settings: AnalysisSettings) -> None:
        self._known, self._reference = known, settings.plan.reference if settings.plan else {}
        self.columns = [name for name in known.table.columns if name != "person"]
        self._variables = {
            "condition": declaration("condition", settings.variables)
        } | known.variables
        self._conditions = None
        if "condition" in trials and "condition" not in known.table:
            self._conditions = trials[["participant", "condition"]].drop_duplicates().dropna()
            self.columns.append("condition")

    def code(self, labels: pd.Index, terms: Iterable[str]) -> tuple[Coded, list[str]]:
        """With notes on who is left out. A doubt about any term is raised."""
        products = formulas.parse("+".join(terms), self.columns)
        self._known.require_settled(names := formulas.names_of(products))
        table = self._known.table
        rows = table[table.index.isin(labels)].rename_axis("participant").reset_index()
        if self._conditions is not None and "condition" in names:
            rows = rows.merge(self._conditions)
        return _code(rows, products, self._variables, self._reference)


def choose_terms(
    coder: Coder,
    sessions: pd.DataFrame,
    settings: AnalysisSettings,
    formula: str | None,
    given: list[str],
) -> tuple[Coded, list[str], bool]:
    """The terms for the `sessions` that count, notes on them, and whether they are the plan's.

    A formula is taken whole or refused. A plan was written before the data, so of its terms and of
    the default ones, those that the data cannot yet estimate are left out with a note.
    """
    plan = settings.plan
    if formula is not None:
        is_planned = plan is not None and _parts(plan.terms) == _parts([formula])
        return *coder.code(sessions.index, [formula]), is_planned

    (result, said), kept, notes = coder.code(sessions.index, []), list[str](), []
    for term in plan.terms if plan else _default_terms(sessions, given):
        try:
            if absent := [name for name in names_in(term) if name not in coder.columns]:
                raise InputError(f"No session has a covariate {absent[0]}.")
            result, said = coder.code(sessions.index, [*kept, term])
            kept.append(term)
        except Doubt:
            raise
        except InputError as error:
            cause = error.cause if isinstance(error, formulas.UnusableTerm) else error
            notes.append(f"The effect of {term} is not estimated. {cause}")
    return result, notes + said, bool(plan)


def _parts(terms: Iterable[str]) -> set[frozenset[Factor]]:
    formula = "+".join(terms)
    return set(map(frozenset, formulas.parse(formula, names_in(formula))))


def _default_terms(sessions: pd.DataFrame, given: list[str]) -> list[str]:
    usual = [name for name in ("group", *_ASSIGNED) if name in sessions]
    usual = [name for name in usual if sessions[name].nunique() > 1]
    if "condition" in usual and len({*usual} & {*_ASSIGNED}) > 1:
        usual.remove("condition")  # it is what was assigned, under another name
    return list(
        dict.fromkeys([*usual, *(["visit"] if not sessions["person"].is_unique else []), *given])
    )


def _code(
    rows: pd.DataFrame,
    products: list[Product],
    variables: dict[str, Variable],
    reference: Mapping[str, str],
) -> tuple[Coded, list[str]]:
    names = formulas.names_of(products)
    table = rows[["participant", "person", *names]].astype(
        {name: str for name in names if name == "visit"}
    )
    products, notes = formulas.within_groups(table, products)
    is_lacking = {name: formulas.lacking(table, products, name) for name in names}
    for name in names:
        if lacking := table.loc[is_lacking[name], "participant"].unique().tolist():
            shown = ", ".join(lacking[:10]) + (", …" if len(lacking) > 10 else "")
            notes.append(
                f"The effects leave out {counted(len(lacking), 'session')} without {name}: {shown}."
            )
    table = table[~pd.DataFrame(is_lacking, table.index).any(axis=1)]
    for name in (name for name in names if table[name].dtype != float):
        n_people = table.groupby(name)["person"].nunique()
        alone = n_people.index[n_people == 1].tolist()
        # A column of names or dates is nearly all levels of one, and must not cost the study them.
        if 0 < len(alone) <= n_people.sum() / 4 and (n_people > 1).sum() > 1:
            notes.append(f"The effects leave out {name} {listing(alone)}, for having one person.")
            table = table[~table[name].isin(alone)]
    if names and table.empty:
        raise InputError(f"No session that counts has {listing(names)}.")
    none = Terms([], np.empty((len(table), 0)), np.empty(0), {})
    terms = formulas.build(table, products, variables, reference) if names else none
    return Coded(
        table.reset_index(drop=True), products, terms, {name: variables[name] for name in names}
    ), notes


def question(
    settings: AnalysisSettings,
    model: tuple[str, str],
    coded: Coded,
    terms_are_planned: bool,
    confounds: list[str],
    confounded: dict[str, list[str]],
) -> Question:
    outcomes = settings.plan.outcomes if settings.plan and terms_are_planned else ()
    return Question(
        model=model[0],
        model_from=model[1],
        terms=formulas.written(coded.products),
        units=dict(zip(coded.terms.names, coded.terms.units.tolist(), strict=True)),
        reference=coded.terms.reference,
        n_people=coded.rows["person"].nunique(),
        planned_outcomes=outcomes,
        variables=coded.variables,
        smallest_effect=settings.plan.smallest_effect if settings.plan else SMALLEST_EFFECT,
        confounds=confounds,
        confounded=confounded,
    )
