"""A study's tables as tidy CSV, xlsx, Psych-DS or BIDS, written a piece at a time."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rlwm.common.writing import UNFINISHED, Files, csv_bytes, earlier_tables, write_files
from rlwm.errors import InputError
from rlwm.exports._psych_ds import psych_ds_files
from rlwm.exports._xlsx import is_export, xlsx_bytes
from rlwm.exports._zip import zip_bytes
from rlwm.exports.bids import bids_files
from rlwm.exports.codebook import describe, table_names
from rlwm.exports.dataset import Codebook, Dataset, documents

__all__ = ["FORMATS", "Dataset", "describe", "download", "write_export", "zip_bytes"]


def _tidy_files(dataset: Dataset) -> Files:
    codebook = Codebook(dataset)
    yield from codebook.csv_files({**dataset.data, **dataset.results})
    yield from documents(dataset)
    yield "codebook.csv", csv_bytes(codebook.frame())


def _workbook_file(dataset: Dataset) -> Files:
    yield "export.xlsx", xlsx_bytes(dataset)


@dataclass(frozen=True)
class Format:
    title: str
    files: Callable[[Dataset], Files]
    suffix: str = ".zip"
    media_type: str = "application/zip"


FORMATS = {
    "csv": Format("Tidy CSV with a codebook", _tidy_files),
    "xlsx": Format(
        "Excel workbook",
        _workbook_file,
        ".xlsx",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ),
    "psych-ds": Format("Psych-DS", psych_ds_files),
    "bids": Format("BIDS behavioural", bids_files),
}


def _format(name: str) -> Format:
    if name not in FORMATS:
        raise InputError(f'There is no export format "{name}". Choose {", ".join(FORMATS)}.')
    return FORMATS[name]


def write_export(dataset: Dataset, format: str, folder: str | Path) -> list[Path]:
    """Write the export's files into a folder, in place of an earlier export, and list them.

    Parameters
    ----------
    dataset : Dataset
        The tables and documents.
    format : str
        `csv`, `xlsx`, `psych-ds` or `bids`.
    folder : str or Path
        Where to write. It is made if need be.

    Returns
    -------
    list[Path]
        The files that were written.

    Examples
    --------
    >>> import pandas as pd
    >>> from rlwm.exports import Dataset, write_export
    >>> dataset = Dataset("Pilot", {"sessions": [pd.DataFrame({"participant": ["P001"]})]})
    >>> sorted(path.name for path in write_export(dataset, "csv", "export"))
    ['codebook.csv', 'sessions.csv']
    """
    folder = Path(folder)
    if format in ("bids", "psych-ds") and {*folder.glob("*")} - {folder / UNFINISHED}:
        raise InputError(
            f"{folder} is not empty. Give {_format(format).title} a folder of its own."
        )
    earlier = _earlier_export(folder)
    # Nothing in these tells ours from someone's own.
    for name in {"csv": ["trials.csv", "settings.toml"], "xlsx": ["export.xlsx"]}.get(format, ()):
        if (folder / name).exists() and folder / name not in earlier:
            raise InputError(f"{folder / name} is not of an earlier export. Choose another folder.")
    return write_files(folder, _format(format).files(dataset), earlier)


def _earlier_export(folder: Path) -> list[Path]:
    """Whatever is left of it could hold someone who has since been erased."""
    found = [path for path in folder.glob("export.xlsx") if is_export(path)]
    for codebook in earlier_tables(folder, {"codebook.csv": ["table", "column"]}):
        lines = codebook.read_text(encoding="utf-8", errors="replace").splitlines()
        tables = {line.partition(",")[0] for line in lines}
        listed = {
            name for name in tables if name in table_names() or re.fullmatch(r"step_\w+", name)
        }
        names = ["settings.toml", "report.html", *(f"{name}.csv" for name in listed)]
        found += [codebook, *(folder / name for name in names)]
    return found


def download(dataset: Dataset, format: str) -> Iterator[bytes]:
    """The export as one file, with the `suffix` and `media_type` of `FORMATS[format]`.

    Parameters
    ----------
    dataset : Dataset
        The tables and documents.
    format : str
        `csv`, `xlsx`, `psych-ds` or `bids`.

    Returns
    -------
    Iterator[bytes]
        The file, a piece at a time.

    Examples
    --------
    >>> import pandas as pd
    >>> from rlwm.exports import Dataset, download
    >>> dataset = Dataset("Pilot", {"sessions": [pd.DataFrame({"participant": ["P001"]})]})
    >>> b"".join(download(dataset, "csv"))[:2]  # a zip
    b'PK'
    """
    return xlsx_bytes(dataset) if format == "xlsx" else zip_bytes(_format(format).files(dataset))
