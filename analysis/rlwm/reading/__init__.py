"""Trial files, ours and other labs', as the trial table. What is ambiguous is never guessed."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from rlwm.common.words import decimal_marks, listed
from rlwm.common.writing import csv_bytes
from rlwm.errors import InputError
from rlwm.reading._jspsych import json_table
from rlwm.reading._layouts import read_layout
from rlwm.reading._limits import MAX_UPLOAD_BYTES, OF_OWN_FILES, OF_UPLOADS, Allowance
from rlwm.reading._matlab import matlab_table
from rlwm.reading._names import USUAL, Names, column_pairs
from rlwm.reading._report import FileReport, Options, Reading
from rlwm.reading._sources import (
    File,
    Source,
    Upload,
    check_uploads,
    is_upload,
    single_source,
    sources_in,
)
from rlwm.reading._spreadsheets import Expected, decode, expecting, text_table, workbook_tables
from rlwm.reading.cells import NoTrialsError, Table
from rlwm.trials import as_trials
from rlwm.variables.visits import VISIT_NAME, number_visits

__all__ = [
    "MAX_UPLOAD_BYTES",
    "USUAL",
    "FileReport",
    "Options",
    "Reading",
    "Upload",
    "column_pairs",
    "read_files",
    "read_table",
    "read_trials",
]


def read_trials(
    paths: File | Iterable[File] | pd.DataFrame,
    columns: Mapping[str, str] | None = None,
    *,
    rt_unit: str | None = None,
    keys: Sequence[str] = (),
    learning_phases: Sequence[str] = (),
    practice_blocks: int = 0,
    visits: Sequence[str] = (),
    verbose: bool = True,
) -> pd.DataFrame:
    """Read CSV, TSV, xlsx, jsPsych JSON or Matlab files, folders or zips of them, or a frame.

    `columns` maps our names to the file's, as in `{"action": "pressed"}`; `Options` describes the
    other arguments. What was assumed is printed to standard error, unless `verbose` is false.
    Raises `InputError`, with the file, the row and the option that settles it.

    Parameters
    ----------
    paths : File or Iterable[File] or pandas.DataFrame
        One or several of the above.
    columns : Mapping[str, str], optional
        The file's name for each of ours that is not found by itself.
    rt_unit : str, optional
        The unit of the file's RTs, where it is not plain.
    keys : Sequence[str], optional
        The keys on offer, as the file writes them.
    learning_phases : Sequence[str], optional
        The values of the phase column that mark learning trials.
    practice_blocks : int, default 0
        How many of each session's first blocks to leave out.
    visits : Sequence[str], optional
        The names of the visits from first to last, where their order is not plain.
    verbose : bool, default True
        Whether to print what was assumed.

    Returns
    -------
    pandas.DataFrame
        The trial table: a row for each trial.

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> trials.to_csv("trials.csv", index=False)
    >>> rlwm.read_trials("trials.csv", verbose=False)["participant"].nunique()
    4
    """
    if isinstance(paths, pd.DataFrame):
        paths = Upload("The frame as CSV", b"".join(csv_bytes(paths)), is_own=True)
    options = Options(columns or {}, rt_unit, keys, learning_phases, practice_blocks, visits)
    reading = read_files(paths, options)
    if verbose:
        print(reading.describe(), file=sys.stderr)
    return reading.trials


def read_files(files: File | Iterable[File], options: Options | None = None) -> Reading:
    """As `read_trials`, with what was assumed as data.

    Parameters
    ----------
    files : File or Iterable[File]
        Paths or uploads.
    options : Options, optional
        What the files do not make plain.

    Returns
    -------
    Reading
        The trials, and what was assumed of each file.

    Examples
    --------
    >>> import rlwm
    >>> from rlwm.reading import read_files
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> trials.to_csv("trials.csv", index=False)
    >>> read_files("trials.csv").trials["participant"].nunique()
    4
    """
    files = [files] if isinstance(files, File) else list(files)
    check_uploads(files)
    options = options or Options()
    names, of_uploads = Names(options.columns), Allowance(OF_UPLOADS)
    read: list[tuple[pd.DataFrame, FileReport]] = []
    skipped: list[NoTrialsError] = []
    n_uploaded, columns = 0, set[str]()
    for file in files:
        shared = of_uploads if is_upload(file) else None
        n_before = len(read)
        for source in sources_in(file, shared or Allowance(OF_OWN_FILES)):
            try:
                allowance = shared or Allowance(OF_OWN_FILES)
                sheets = _read_source(source, names, options, allowance, skipped)
            except NoTrialsError as error:
                if not source.one_of_many:
                    raise
                skipped.append(error)
                continue
            read += sheets
            if shared:
                n_uploaded += sum(len(trials) for trials, _ in sheets)
                columns.update(*(trials.columns for trials, _ in sheets))
                shared.check_table("The upload", n_uploaded, len(columns))
        if len(read) == n_before:
            raise InputError(f"No file in {single_source(file).name} can be read. {skipped[-1]}")
    if not read:
        raise InputError("No file was given.")
    _number_visits(read, options.visits)
    _check_participants(read)
    for trials, report in read:
        sessions = trials.drop_duplicates("participant")
        labels = sessions["participant"]
        report.persons = sessions.get("person", labels).fillna(labels).tolist()
    trials = pd.concat([trials for trials, _ in read], ignore_index=True)
    if len({"feedback" in part for part, _ in read}) > 1:
        trials = as_trials(trials)
    return Reading(trials, [report for _, report in read], [e.cause for e in skipped])


def read_table(
    path: File, *, content: bytes | None = None, expected: Collection[str] = ()
) -> pd.DataFrame:
    r"""A CSV, TSV or one sheet of a workbook as text, with "" in empty cells.

    With `content`, `path` only names the file in messages. `expected` column names help to tell the
    header from a title above it, and the first sheet with most of them is the one read. The index
    is the row's number as a spreadsheet shows it.

    Parameters
    ----------
    path : File
        The file.
    content : bytes, optional
        Its bytes, if it is not on the disk.
    expected : Collection[str], optional
        Names that its header is likely to have.

    Returns
    -------
    pandas.DataFrame
        A column for each of the file's. `attrs["other_sheets"]` names the sheets not read, and
        `attrs["decimal_marks"]` has the marks that a number such as 1.250 may have in this file.

    Examples
    --------
    >>> from rlwm.reading import read_table
    >>> read_table("ages.csv", content=b"participant;age\nP001;31\n").to_dict("records")
    [{'participant': 'P001', 'age': '31'}]
    """
    file = path if content is None else Upload(str(path), content)
    check_uploads([file])
    source = single_source(file)
    allowance = Allowance(OF_UPLOADS if is_upload(file) else OF_OWN_FILES)
    wanted = expecting(expected)
    tables = _spreadsheet(source.name, source.read(), wanted, allowance)
    table = max(tables, key=lambda sheet: len(set(filter(wanted.is_known, sheet.header))))
    cells = {n: column.texts.map(str, object) for n, column in enumerate(table.columns)}
    frame = pd.DataFrame(cells, index=table.columns[0].rows, dtype="str")
    frame.attrs["other_sheets"] = [sheet.label for sheet in tables if sheet is not table]
    frame.attrs["decimal_marks"] = _decimal_marks(table)
    used = [bool(name) or any(cells[n]) for n, name in enumerate(table.header)]
    return frame.set_axis(table.header, axis="columns").loc[:, used]


def _decimal_marks(table: Table) -> str:
    """A program that writes decimal commas separates its cells with something else."""
    if table.separator in ("", ","):
        return ""
    marks = decimal_marks(cell for column in table.columns for cell in column.texts.names)
    return "".join(sorted(marks)) or (",." if table.separator == ";" else "")


def _spreadsheet(name: str, content: bytes, expected: Expected, left: Allowance) -> list[Table]:
    if name.lower().endswith(".zip"):
        raise InputError(f"{name} is a zip, which cannot be read here. Unpack it first.")
    if content.startswith(b"\xd0\xcf\x11\xe0") or name.lower().endswith(".ods"):
        raise InputError(f"{name} is not a plain xlsx workbook. Save it as xlsx or CSV.")
    if content.startswith(b"PK\x03\x04"):
        return workbook_tables(name, content, expected, left)
    return [text_table(name, decode(name, content), expected, left)]


def _tables(source: Source, names: Names, allowance: Allowance) -> list[Table]:
    name, content = source.name, source.read()
    if name.lower().endswith(".mat"):
        return [matlab_table(name, content, names, allowance)]
    if name.lower().endswith((".json", ".jsonl")) or content.startswith((b'[{"', b'{"')):
        return [json_table(name, decode(name, content), allowance)]
    return _spreadsheet(name, content, Expected(names.is_known, names.is_label, 3), allowance)


def _read_source(
    source: Source,
    names: Names,
    options: Options,
    allowance: Allowance,
    skipped: list[NoTrialsError],
) -> list[tuple[pd.DataFrame, FileReport]]:
    """Each sheet that holds trials."""
    tables = _tables(source, names, allowance)
    sheet_a_person = len({tuple(table.header) for table in tables}) < len(tables)
    read, refusals = [], []
    for table in tables:
        try:
            label = table.label if sheet_a_person else source.label
            read.append(read_layout(replace(table, label=label), names, options))
        except NoTrialsError as error:
            refusals.append(error)
    if not read:
        raise refusals[0]
    skipped += refusals
    return read


def _number_visits(read: list[tuple[pd.DataFrame, FileReport]], order: Sequence[str]) -> None:
    """If anyone has several visits, each is a participant, and all files number them alike."""
    visits = [visit for _, report in read for visit in report.visits.values()]
    persons = [person for person, _ in visits]
    if not visits or len(set(visits)) < len(visits):
        return
    if len(set(persons)) == len(persons) and not order:
        is_stated = any("person" in trials for trials, report in read if report.visits)
        if not (is_stated and all(name.isdecimal() for _, name in visits)):
            return
    numbers, names = number_visits(persons, [name for _, name in visits], order)
    number_of = dict(zip(visits, numbers, strict=True))
    note = f"Visits are in this order: {listed(names)}." if names else ""
    for trials, report in read:
        if not report.visits:
            continue
        labels, own = trials["participant"], report.visits.items()
        if "person" not in trials:
            trials["participant"] = labels.map({old: "-".join(visit) for old, visit in own})
            report.notes.append("Each visit of a person is a participant of its own.")
        trials["person"] = labels.map({label: person for label, (person, _) in own})
        trials["visit"] = labels.map({label: number_of[visit] for label, visit in own})
        if names:
            trials[VISIT_NAME] = trials["visit"].map(dict(enumerate(names, 1)))
            report.notes.append(note)


def _check_participants(read: list[tuple[pd.DataFrame, FileReport]]) -> None:
    found_in: dict[str, str] = {}
    for trials, report in read:
        for participant in trials["participant"].unique():
            if participant in found_in:
                raise InputError(
                    f"Participant {participant} is in both {found_in[participant]} and "
                    f"{report.name}. Leave one file out. If these are two people, name their "
                    "column with --column participant=NAME, or go by the files' names with "
                    "--column participant="
                )
            found_in[participant] = report.name
