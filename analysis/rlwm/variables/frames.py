"""The parser and the join, for pandas tables."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rlwm.common.words import counted, listed
from rlwm.errors import Doubt, InputError
from rlwm.variables.declaration import GROUP, VISIT, Variable, as_level, column_name, of_software
from rlwm.variables.joining import KEYS, Join, Session, collect, differing, join, level_of
from rlwm.variables.missing import is_marker
from rlwm.variables.parser import Parsed, parse
from rlwm.variables.visits import VISIT_NAME, number_visits


@dataclass
class Known:
    """What is known of each session.

    Attributes:
        table: `person`, `visit` and the variables, indexed by the session's label.
        variables: The complete declaration of each column but `person`.
        doubts: Why a variable may not be a term as it stands.
        given: The variables that came from the table of covariates.
        understood: How that table was read, in words.
    """

    table: pd.DataFrame
    variables: dict[str, Variable]
    doubts: dict[str, Doubt] = field(default_factory=dict)
    given: list[str] = field(default_factory=list)
    understood: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def require_settled(self, names: Iterable[str]) -> None:
        for name in names:
            if name in self.doubts:
                raise self.doubts[name]


def texts(column: pd.Series) -> list[str]:
    """Cells as a file would have them."""
    codes, distinct = pd.factorize(column)
    spelled = [as_level(str(value)) for value in distinct.tolist()]
    return list(np.array([*spelled, ""], object)[codes])


def as_series(parsed: Parsed, index: pd.Index) -> pd.Series:
    return pd.Series(parsed.values, index, float if parsed.variable.kind == "number" else "str")


def declaration(heading: str, declared: Iterable[Variable]) -> Variable:
    """The last one of that name, or else one that leaves everything to be proposed."""
    name = column_name(heading)
    return {variable.name: variable for variable in declared}.get(name) or Variable(name=name)


def describe_sessions(
    own: pd.DataFrame,
    covariates: pd.DataFrame | None,
    declared: Sequence[Variable],
    wanted: Collection[str] = (),
) -> Known:
    """Join `covariates` to the sessions, type every column, and let visits inherit.

    `own` has a row for each session, indexed by its label, with whatever is known already. Where
    both have a value, that of `covariates` counts. `wanted` are the names that a formula asks for.
    """
    if covariates is not None:
        covariates = covariates.rename(columns=str)
        if covariates.columns.has_duplicates:
            twice = covariates.columns[covariates.columns.duplicated()][0]
            raise InputError(f"The covariates have two columns named {twice}.")
        own, covariates = _with_defined_visits(own, covariates)
    known = _people_and_visits(own, declaration(VISIT, declared))
    names = [str(name) for name in own if name not in ("person", VISIT, VISIT_NAME)]
    cells = {name: texts(own[name]) for name in names}
    of_people = []
    if covariates is not None:
        given, found = _joined(
            known, covariates, {*wanted, *(variable.name for variable in declared)}
        )
        for name, column in given.items():
            before = cells.get(name, column)
            cells[name] = [new or old for new, old in zip(column, before, strict=True)]
        known.given = list(given)
        of_people = [] if found.is_by_visit else known.given
    for name, column in cells.items():
        variable = declaration(name, declared)
        source = covariates if covariates is not None and name in known.given else own
        dtype = source[name].dtype
        if isinstance(dtype, pd.CategoricalDtype) and not variable.kind:
            variable = variable.changed(kind="category")
        if name in of_people and variable.of == VISIT and not known.table["person"].is_unique:
            raise InputError(f"{name} is a visit's, so the covariates need a column visit.")
        if name == GROUP or (name in of_people and not variable.of):
            variable = variable.changed(of="person")
        is_exact = dtype.kind == "f" or bool(variable.kind and "," not in "".join(column))
        parsed = _typed(known, name, variable, column, "." if is_exact else "")
        _add(known, name, parsed, is_asked=name in known.given or name in wanted)
    known.understood += [f"  {name} is {known.variables[name].in_words()}." for name in known.given]
    return known


def _sessions(table: pd.DataFrame) -> list[Session]:
    return [Session(*row) for row in table[["person", VISIT]].itertuples(name=None)]


def _spread(found: Join, name: str, cells: Sequence[str], sessions: list[Session]) -> list[str]:
    """The cell of each session: that of its own row, or else of its person's."""
    collected = collect(name, found.labels, found.whose, [cell or None for cell in cells])
    own = (collected.get((s.person, s.visit), collected.get((s.person, None))) for s in sessions)
    return [str(cell or "") for cell in own]


def _with_defined_visits(
    own: pd.DataFrame, covariates: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with a row for each session may say whose it is, and which of their visits."""
    names = ["person"] if "person" in covariates else []
    if VISIT in covariates and (names or VISIT not in own or own[VISIT].isna().all()):
        names.append(VISIT)
    if not (names and "participant" in covariates and covariates["participant"].is_unique):
        return own, covariates
    sessions = [Session(label, label, 1) for label in own.index]
    found = join({"participant": texts(covariates["participant"])}, sessions)
    own = own.reindex(columns=own.columns.union(names, sort=False))
    for name in names:
        stated = _spread(found, name, texts(covariates[name]), sessions)
        own[name] = [new or old for new, old in zip(stated, texts(own[name]), strict=True)]
    return own, covariates.drop(columns=names)


def _people_and_visits(own: pd.DataFrame, declared: Variable) -> Known:
    """Visits that are not stated, or do not tell a person's sessions apart, go by their order."""
    cells = own.reindex(columns=["person", VISIT, VISIT_NAME])
    table = pd.DataFrame({name: texts(cells[name]) for name in cells}, own.index, dtype="str")
    table["person"] = table["person"].mask(table["person"] == "", own.index.to_series())
    is_unusable = table[VISIT].map(is_marker).astype(bool) | table.duplicated(["person", VISIT])
    if table["person"].is_unique and not declared.levels:  # names then order nothing
        is_unusable |= ~table[VISIT].str.isdecimal()
    stated = table[~is_unusable.groupby(table["person"]).transform("any")]
    numbers, names = number_visits(list(stated["person"]), list(stated[VISIT]), declared.levels)
    visits = table.groupby("person").cumcount() + 1
    visits.loc[stated.index] = np.array(numbers, int)
    labels = {str(n): name for n, name in zip(visits, table[VISIT_NAME], strict=True) if name}
    labels |= {str(number): name for number, name in enumerate(names, 1)}
    visit = declared.changed(
        kind="category", of=VISIT, levels=(), reference="", level_labels=labels
    )
    return Known(table[["person"]].assign(visit=visits), {VISIT: visit})


def _joined(
    known: Known, covariates: pd.DataFrame, wanted: Collection[str]
) -> tuple[dict[str, list[str]], Join]:
    """The cells of each session, for each column that is a variable."""
    cells = {str(heading): texts(column) for heading, column in covariates.items()}
    sessions, labels = _sessions(known.table), known.variables[VISIT].level_labels
    last = max(map(int, labels), default=0)
    names = [labels.get(str(number), str(number)) for number in range(1, last + 1)]
    found = join(cells, sessions, visit_names=names)
    known.understood.append(f"Covariates: {found.in_words()}")
    if found.unmatched:
        nobody = listed(found.unmatched, 10)
        known.notes.append(f"The covariates name some who have no session: {nobody}.")
    if software := [name for name in of_software(cells) if column_name(name) not in wanted]:
        unused = listed(sorted(software))
        known.notes.append(f"These columns are the survey software's, and are not used: {unused}.")
    others = {found.key, found.visit, VISIT, *software}
    return {
        heading: _spread(found, heading, column, sessions)
        for heading, column in cells.items()
        if heading not in others and column_name(heading) not in {*KEYS} - {*wanted}
    }, found


def _typed(known: Known, name: str, declared: Variable, cells: list[str], marks: str) -> Parsed:
    parsed = parse(declared, cells, marks)
    places = [f"Participant {label}" for label in known.table.index]
    suspicion = None if declared.kind or declared.levels else parsed.suspicion(places)
    if doubt := suspicion or parsed.refusal(places):
        known.doubts[name] = doubt
    if not parsed.wrong:
        return parsed
    # It can be no term now, and is shown as it came.
    as_it_came = Variable(name=name, missing=declared.missing, of=declared.of)
    as_numbers = parse(as_it_came.changed(kind="number"), cells, marks) if marks else parsed
    return parse(as_it_came.changed(kind="category"), cells) if as_numbers.wrong else as_numbers


def _add(known: Known, name: str, parsed: Parsed, *, is_asked: bool) -> None:
    table = known.table
    column = as_series(parsed, table.index)
    sessions = zip(table["person"], table[VISIT], parsed.values, strict=True)
    values = {(person, visit): value for person, visit, value in sessions if value is not None}
    variable = known.variables[name] = level_of(parsed.variable, values)
    in_order = table[VISIT].sort_values(kind="stable").index
    first = column[in_order].groupby(table["person"]).transform("first").reindex(table.index)
    moved = differing(values)
    if name == GROUP and moved:
        known.notes.append(
            f"The visits of {counted(len(moved), 'participant')} ({listed(moved, 10)}) are in "
            "different groups, and the first counts for them all. What changes between visits "
            "belongs in a column of another name."
        )
    is_proposed_as_visits = variable.of == VISIT and not parsed.variable.of
    if is_asked and is_proposed_as_visits and not moved and first.count() > column.count():
        known.notes.append(
            f"{name} is given for some of a person's visits, and is not copied to the others. "
            f"If it is the person's, pass --of-person {name}."
        )
    if variable.of == "person":
        column = first if name == GROUP else column.fillna(first)
    known.table = table.assign(**{name: column})
