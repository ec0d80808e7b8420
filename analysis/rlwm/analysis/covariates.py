"""What is known of each session besides its trials: its person, visit, group and covariates."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from rlwm.analysis_plan import column_name
from rlwm.errors import InputError
from rlwm.exports.codebook import describe
from rlwm.reading import read_table
from rlwm.reading.cells import Column, as_label, as_text, listed
from rlwm.settings import AnalysisSettings
from rlwm.words import counted, maybe_thousands, one_spelling

KEYS = ("participant", "person")
LABELS = ("person", "visit", "group")
_OTHER_KEYS = ("participant_id", "subject", "subject_id", "subj", "id")


def read_covariates(path: str | Path) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file with a row for each participant or person.

    Headings become lower case with underscores. A column of numbers is numeric, and any other is
    a category, in which labels that differ only in case or spacing are one.

    Parameters
    ----------
    path : str or Path
        The file. It needs a column `participant` or `person`.

    Returns
    -------
    pandas.DataFrame
        A table for the `covariates` of `analyze`.
    """
    name = Path(path).name
    table = _keyed(read_table(path, expected=[*KEYS, *_OTHER_KEYS, *LABELS]), name)
    for heading in table.columns.difference([*KEYS, "group"]):
        column = _column(table[heading], name)
        numeric = np.isfinite(column.numbers)
        if numeric.sum() > (column.filled & ~numeric).sum():
            problem = "most of the column is numbers. Make it a number, or leave it empty"
            column.refuse(column.filled & ~numeric, problem)
            doubtful = column.values == maybe_thousands(column.texts.names)
            column.refuse(doubtful, "its mark may separate thousands. Save the file without those.")
    return _typed(table).reset_index(drop=True)


def _keyed(table: pd.DataFrame, name: str) -> pd.DataFrame:
    table = table.rename(columns=lambda heading: column_name(str(heading)))
    table = table.loc[:, (table.columns != "") & ~table.columns.str.fullmatch(r"unnamed_\d+")]
    if table.columns.has_duplicates:
        raise InputError(f"{name} has two columns {table.columns[table.columns.duplicated()][0]}.")
    key = next((one for one in (*KEYS, *_OTHER_KEYS) if one in table), None)
    if key is None:
        raise InputError(
            f"{name} needs a column participant or person. It has {listed(list(table.columns))}."
        )
    return table if key in KEYS else table.rename(columns={key: "participant"})


def _column(values: pd.Series, file: str = "") -> Column:
    cells = values.astype(object).where(values.notna(), "").map(as_text)
    return Column(file, str(values.name), cells.to_numpy(object), values.index.to_numpy())


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    typed = {}
    for name in table.columns:
        column = _column(table[name])
        if name in KEYS:
            typed[name] = pd.Series(column.values, table.index, "str").replace("", None)
        elif name != "group" and np.isfinite(column.numbers[column.filled]).all():
            typed[name] = pd.Series(column.numbers, table.index)
        else:
            # To a reader of trials "none" is an empty cell, but of a medication it is a level.
            texts = pd.Series(column.values, table.index, "str")
            texts = texts.where(column.filled | (texts.str.casefold() == "none"))
            typed[name] = texts.map(one_spelling(texts.dropna())).astype("str")
    return pd.DataFrame(typed, table.index)


def session_table(
    labels: pd.Index,
    trials: pd.DataFrame,
    settings: AnalysisSettings,
    sessions: pd.DataFrame | None,
    given: pd.DataFrame | None,
    wanted: Collection[str],
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """`LABELS` and the covariates of each of `labels`, the names of those `given`, and notes.

    Where sources disagree, `given` counts first, then the settings, the sessions and the trials.
    """
    table, notes = _of_trials(trials, wanted).reindex(labels), list[str]()
    if sessions is not None:
        own = sessions.set_index(sessions["participant"].astype("str"))
        table = _over(table, _further(own, "sessions", wanted))
    table = _over(table, pd.DataFrame({"group": pd.Series(settings.groups, dtype="str")}))
    table = table.reindex(columns=list(dict.fromkeys([*LABELS, *table.columns])))
    table["person"] = table["person"].astype("str").fillna(labels.to_series())
    named = []
    if given is not None:
        matched = _matched(_typed(_keyed(given, "The table of covariates")), table, notes)
        table = _over(table, matched)
        named = [name for name in matched.columns if name not in ("person", "visit")]
    table = _typed(table)
    table["visit"] = _visits(table)
    return _inherited(table, notes), named, notes


def _over(table: pd.DataFrame, newer: pd.DataFrame) -> pd.DataFrame:
    newer = newer.reindex(table.index).astype(object)
    older = table.reindex(columns=newer.columns).astype(object)
    return _with(table, newer.where(newer.notna() & newer.ne(""), older))


def _with(table: pd.DataFrame, columns: pd.DataFrame) -> pd.DataFrame:
    table = table.copy()
    table[columns.columns] = columns
    return table


def _further(table: pd.DataFrame, kind: str, wanted: Collection[str]) -> pd.DataFrame:
    """The labels, what is wanted, and the columns that are not this software's own."""
    names = {column_name(str(heading)): heading for heading in reversed(table.columns)}
    kept = [
        name
        for name in reversed(names)
        if name in (*LABELS, *wanted) or (name not in ("", *KEYS) and not describe(kind, name))
    ]
    return table[[names[name] for name in kept]].set_axis(kept, axis="columns")


def _of_trials(trials: pd.DataFrame, wanted: Collection[str]) -> pd.DataFrame:
    wanted = [*wanted, "condition"]
    further = _further(trials, "trials", wanted)
    if "group" in further:
        distinct = further[["group"]].drop_duplicates()
        spelled = _typed(distinct)["group"].set_axis(distinct["group"])
        further["group"] = further["group"].map(spelled)
    by_session = further.groupby(trials["participant"], sort=False)
    table = by_session.first().loc[:, by_session.nunique().max() == 1]
    # Task software writes dozens of its own settings on every row, which are no covariates.
    kept = [name for name in table if name in (*LABELS, *wanted) or table[name].nunique() > 1]
    return _typed(table[kept])


def _matched(given: pd.DataFrame, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The row of each session: its own, or else its person's. Case and leading zeros may differ."""
    key = "participant" if "participant" in given else "person"
    given = given.dropna(subset=[key]).drop_duplicates()
    own = [table["person"]] if key == "person" else [table.index.to_series(), table["person"]]
    theirs = given[key]
    if "visit" in given and theirs.duplicated().any():
        theirs = theirs + " on visit " + given["visit"].map(as_text)
        own = [table["person"] + " on visit " + _visits(_typed(table)).astype("str")]
        given = given.drop(columns="visit")
    if theirs.duplicated().any():
        raise InputError(f"The covariates have {key} {theirs[theirs.duplicated()].iloc[0]} twice.")
    row = pd.Series(np.nan, table.index)
    for spell in (str, _loosely):
        spelled = theirs.map(spell).drop_duplicates(keep=False)
        for labels in own:
            found = labels.map(spell).map(pd.Series(spelled.index, spelled))
            row = row.fillna(found.mask(found.isin(row)))
    if row.isna().all():
        raise InputError(
            f"No {key} of the covariates ({listed(theirs.tolist(), 3)}) is in the trials "
            f"({listed(own[0].tolist(), 3)}). Label them alike."
        )
    if unused := theirs.drop(row.dropna().unique()).tolist():
        notes.append(f"The covariates name some who have no session: {listed(unused, 10)}.")
    return given.drop(columns=key).reindex(row).set_axis(table.index)


def _loosely(label: str) -> str:
    return as_label(label).lstrip("0")


def _visits(table: pd.DataFrame) -> pd.Series:
    """The stated numbers, unless they fail to tell a person's sessions apart."""
    stated = pd.to_numeric(table["visit"], errors="coerce")
    unusable = (stated % 1 != 0) | table.assign(visit=stated).duplicated(["person", "visit"])
    in_order = table.groupby("person").cumcount() + 1
    return stated.mask(unusable.groupby(table["person"]).transform("any"), in_order).astype(int)


def _inherited(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Give every visit its person's group, and whatever else never changes between visits."""
    by_person = table.sort_values("visit", kind="stable").groupby("person")
    n_values = by_person.nunique()
    if moved := n_values.index[n_values["group"] > 1].tolist():
        notes.append(
            f"The visits of {counted(len(moved), 'participant')} ({listed(moved, 10)}) are in "
            "different groups, and the first counts for them all. What changes between visits "
            "belongs in a column of another name."
        )
    # With one visit each there is no telling, and nothing to inherit either.
    steady = [name for name in n_values if name == "group" or n_values[name].max() <= 1]
    table = _with(table, by_person[steady].transform("first"))
    return table.astype({"group": "str"})
