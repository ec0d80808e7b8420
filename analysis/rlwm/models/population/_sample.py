"""Who takes part in a population fit: the sessions, whose they are, and their covariates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import ValidationError

from rlwm.errors import InputError, NothingToFit
from rlwm.models._engine.trial_arrays import TrialArrays, checked, refusal, sessions
from rlwm.models.catalog import FitSettings, Model
from rlwm.models.population import formula as formulas
from rlwm.trials import COLUMNS, as_trials
from rlwm.variables import Variable, column_name
from rlwm.variables.frames import Known, declaration, describe_sessions, texts
from rlwm.variables.terms import Factor
from rlwm.variables.visits import VISIT_NAME

KEYS = ["participant", "person", "visit"]


@dataclass(frozen=True)
class Sample:
    """A unit has one value of each parameter: a session, or its blocks of one condition."""

    sessions: pd.DataFrame  # KEYS and note, for every session in the order of the trials
    units: pd.DataFrame  # those fitted, by person: KEYS, covariates, and `part`, their condition
    arrays: list[TrialArrays]  # one for each of `units`
    terms: formulas.Terms
    formula: str
    notes: list[str]


def require_options(min_rt_ms: float | None, seed: int, jobs: int | None = None) -> None:
    try:
        FitSettings(min_rt_ms=min_rt_ms, seed=seed)
    except ValidationError as error:
        raise InputError("min_rt_ms and seed must be numbers from 0.") from error
    if jobs is not None and jobs < 1:
        raise InputError("jobs must be at least 1.")


def gather(
    trials: pd.DataFrame,
    model: Model,
    min_rt_ms: float | None,
    covariates: pd.DataFrame | None = None,
    formula: str | None = None,
    reference: Mapping[str, object] | None = None,
    variables: Sequence[Variable] = (),
) -> Sample:
    trials, reference = checked(trials), reference or {}
    headings = [] if covariates is None else [str(name) for name in covariates if name not in KEYS]
    carried = [str(name) for name in trials if name not in (*COLUMNS, *KEYS, "n_actions")]
    products: list[formulas.Product] = []
    if formula is not None:
        products = formulas.parse(formula, list(dict.fromkeys([*headings, *carried, "visit"])))
    used = formulas.names_of(products)
    known = _describe(trials, covariates, used, variables, reference)
    given, table = known.given, known.table.rename_axis("participant").reset_index()
    if formula is None:
        products, used = [(Factor(name),) for name in given], given
    if unusable := [name for name in used if name not in table]:
        raise InputError(f"{unusable[0]} says whose each row is, so it can be no term.")
    known.require_settled(used)
    units = table.assign(_part="", _label=table["participant"])
    if "condition" in used and "condition" not in given and _varies(trials, "condition"):
        trials, parts = _by_condition(trials, model)
        units = parts.merge(table.drop(columns="condition"), on="participant")
        known.variables["condition"] = declaration("condition", variables)
    elif varying := [name for name in used if name not in given and _varies(trials, name)]:
        raise InputError(
            f"The column {varying[0]} changes within a session, so it is no covariate."
        )
    arrays = {session.label: session for session in sessions(trials, min_rt_ms)}
    reasons = pd.Series(
        [
            refusal(arrays[label], model) if label in arrays else "it has no learning trials"
            for label in units["_label"]
        ],
        dtype=object,
    )
    products, notes = formulas.within_groups(units, products)
    for name in used:
        lacking = formulas.lacking(units, products, name) & (reasons == "")
        reasons[lacking] = f"{name} is missing"
        if lacking.any():
            notes.append(_left_out(units.loc[lacking, "participant"].unique().tolist(), name))
    if (reasons != "").all():
        first = units["participant"].iloc[0]
        raise NothingToFit(f"No session can be fitted. For participant {first}, {reasons[0]}.")

    said = {
        label: f"Not fitted{f' in condition {part}' if part else ''}: {reason}."
        for label, part, reason in zip(units["participant"], units["_part"], reasons, strict=True)
        if reason
    }
    note = [said.get(label, "") for label in table["participant"]]
    units = units[reasons == ""].sort_values(["person", "_label"], ignore_index=True)
    return Sample(
        table[KEYS].assign(note=note).astype(dict.fromkeys(("participant", "person", "note"), str)),
        units[["participant", "person"]].assign(part=units["_part"]),
        [arrays[label] for label in units["_label"]],
        formulas.build(units, products, known.variables, reference),
        " + ".join(formulas.written(products)),
        notes,
    )


def _left_out(labels: list[str], name: str) -> str:
    shown = ", ".join(labels[:8]) + (f" and {len(labels) - 8} more" if len(labels) > 8 else "")
    return f"Left out of the population fit because {name} is missing: {shown}."


def _varies(trials: pd.DataFrame, name: str) -> bool:
    return name in trials and bool((trials.groupby("participant")[name].nunique() > 1).any())


def _describe(
    trials: pd.DataFrame,
    covariates: pd.DataFrame | None,
    used: list[str],
    variables: Sequence[Variable],
    reference: Mapping[str, object],
) -> Known:
    """A row for each session. Visits that have names keep them, as the levels of their term."""
    wanted = [name for name in dict.fromkeys([*KEYS[1:], VISIT_NAME, *used]) if name in trials]
    own = trials.groupby("participant", sort=False)[wanted].first()
    declared = [
        *variables,
        *(
            declaration(name, variables).as_category(str(level))
            for name, level in reference.items()
        ),
    ]
    names = {name for name in texts(own["visit"]) if name} if "visit" in own else set()
    if has_names := not all(map(str.isdecimal, names)):
        declared.append(declaration("visit", variables).with_levels(names))
    known = describe_sessions(own, covariates, declared, [column_name(name) for name in used])
    if has_names:
        known.table["visit"] = known.table["visit"].map(dict(enumerate(declared[-1].levels, 1)))
        known.variables["visit"] = declared[-1]
    return known


def _by_condition(trials: pd.DataFrame, model: Model) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials with each session's conditions as sessions of their own, and a row for each."""
    if model.by_condition:
        raise InputError(
            f"Model {model.name} already differs by condition, so condition cannot also be a term."
        )
    learned = trials["condition"].where(trials["phase"] == "learning")
    condition = learned.groupby([trials["participant"], trials["block"]]).transform("first")
    keys = pd.DataFrame({"participant": trials["participant"], "condition": condition}).dropna()
    labels = keys.groupby(["participant", "condition"]).ngroup().astype(str)
    parts = keys.assign(_part=keys["condition"], _label=labels).drop_duplicates()
    return as_trials(trials.loc[keys.index].assign(participant=labels)), parts


def estimates_table(sample: Sample, names: list[str], figures: np.ndarray) -> pd.DataFrame:
    """A row for each session, from (units, parameters, 3): the estimate and its interval."""
    columns = {}
    for part in sample.units["part"].unique().tolist():
        rows = np.flatnonzero(sample.units["part"] == part)
        index = sample.units["participant"].iloc[rows]
        for j, name in enumerate(names):
            for e, end in enumerate(("", "_low", "_high")):
                label = f"{name}_{part}{end}" if part else name + end
                columns[j, part, e, label] = pd.Series(figures[rows, j, e], index)
    wide = pd.DataFrame({key[-1]: columns[key] for key in sorted(columns)})
    table = sample.sessions[KEYS].join(wide, on="participant")
    return table.assign(note=sample.sessions["note"])
