"""What is known of each session besides its trials: its person, visit, group and covariates."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from rlwm.common.words import listed
from rlwm.errors import InputError
from rlwm.exports.codebook import describe
from rlwm.reading import read_table
from rlwm.settings import AnalysisSettings
from rlwm.variables import GROUP, Variable, column_name, parse
from rlwm.variables.declaration import of_software
from rlwm.variables.frames import Known, as_series, declaration, describe_sessions, texts
from rlwm.variables.joining import KEYS, VISITS
from rlwm.variables.visits import VISIT_NAME

LABELS = ("person", "visit", GROUP)


def read_covariates(
    path: str | Path, variables: Sequence[Variable] = (), *, key: str | None = None
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file with a row for each participant or person.

    Headings become lower case with underscores. A column of numbers is numeric, and any other is
    a category, in which labels that differ only in case or spacing are one.

    Parameters
    ----------
    path : str or Path
        The file. It needs a column such as `participant` or `person`.
    variables : Sequence[Variable], optional
        What its columns mean, where their values do not show it.
    key : str, optional
        The heading of the column that says whose each row is, if several could.

    Returns
    -------
    pandas.DataFrame
        A table for the `covariates` of `analyze`.
    """
    file = Path(path).name
    table = read_table(path, expected=[*KEYS, *LABELS, key or ""])
    marks, table = table.attrs["decimal_marks"], _renamed(table, file)
    keys = [name for name in KEYS if name in table]
    if key and column_name(key) not in table:
        raise InputError(f"{file} has no column {key}. It has {listed(list(table.columns))}.")
    if key or (len(keys) == 1 and keys != ["person"]):
        key = column_name(key or keys[0])
        table = table.drop(columns=[name for name in keys if name != key])
        table = table.rename(columns={key: "participant"})
    places = [f"{file}, row {row}" for row in table.index]
    as_written = of_software(table.columns) - {variable.name for variable in variables}
    for name in table.columns.difference([*KEYS, *VISITS, *as_written]):
        declared = declaration(name, variables)
        parsed = parse(declared, list(table[name]), marks)
        if parsed.wrong and (doubt := parsed.suspicion(places) or parsed.refusal(places)):
            raise doubt
        table[name] = as_series(parsed, table.index)
    return table.replace("", None).reset_index(drop=True)


def _renamed(table: pd.DataFrame, source: str) -> pd.DataFrame:
    table = table.rename(columns=lambda heading: column_name(str(heading)))
    table = table.loc[:, (table.columns != "") & ~table.columns.str.fullmatch(r"unnamed_\d+")]
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{source} has two columns {twice}.")
    return table


def known_of(
    labels: pd.Index,
    trials: pd.DataFrame,
    settings: AnalysisSettings,
    sessions: pd.DataFrame | None,
    given: pd.DataFrame | None,
    wanted: Collection[str],
) -> Known:
    """`given` counts first, then the settings, the sessions and the trials."""
    table = _of_trials(trials, wanted).reindex(labels)
    if sessions is not None:
        own = sessions.set_index(sessions["participant"].astype("str"))
        table = _over(table, _further(own, "sessions", wanted))
    table = _over(table, pd.DataFrame({GROUP: pd.Series(settings.groups, dtype="str")}))
    references = settings.plan.reference.items() if settings.plan else ()
    categories = [declaration(name, settings.variables).as_category(to) for name, to in references]
    given = None if given is None else _renamed(given, "The table of covariates")
    known = describe_sessions(table, given, [*settings.variables, *categories], wanted)
    known.table = known.table[list(dict.fromkeys([*LABELS, *known.table.columns]))]
    return known


def _over(table: pd.DataFrame, newer: pd.DataFrame) -> pd.DataFrame:
    newer = newer.reindex(table.index).astype(object)
    older = table.reindex(columns=newer.columns).astype(object)
    table = table.copy()
    table[newer.columns] = newer.where(newer.notna() & newer.ne(""), older).infer_objects()
    return table


def _further(table: pd.DataFrame, kind: str, wanted: Collection[str]) -> pd.DataFrame:
    """The labels, what is wanted, and the columns that are not this software's own."""
    names = {column_name(str(heading)): heading for heading in reversed(table.columns)}
    kept = [
        name
        for name in reversed(names)
        if name in (*LABELS, VISIT_NAME, *wanted)
        or (name not in ("", "participant") and not describe(kind, name))
    ]
    return table[[names[name] for name in kept]].set_axis(kept, axis="columns")


def _of_trials(trials: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    wanted = [*wanted, "condition"]
    further = _further(trials, "trials", wanted)
    if GROUP in further:
        distinct = further[GROUP].drop_duplicates()
        spelled = parse(Variable(name=GROUP), texts(distinct)).values
        further[GROUP] = further[GROUP].map(pd.Series(spelled, distinct, "str"))
    by_session = further.groupby(trials["participant"], sort=False)
    table = by_session.first().loc[:, by_session.nunique().max() == 1]
    # Task software writes dozens of its own settings on every row, which are no covariates.
    named = (*LABELS, VISIT_NAME, *wanted)
    return table[[name for name in table if name in named or table[name].nunique() > 1]]
