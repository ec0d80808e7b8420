"""BIDS behavioural data (bids.neuroimaging.io): a TSV file for each session and task."""

import itertools
import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version

import pandas as pd

from rlwm.common.writing import Files, csv_bytes
from rlwm.errors import InputError
from rlwm.exports.codebook import Variable
from rlwm.exports.dataset import Codebook, Dataset, documents, json_bytes

_BIDS_VERSION = "1.10.0"
_TASKS = {
    "trials": ("rlwm", "Learning the right key for each picture from feedback, in blocks."),
    "go_no_go": ("gonogo", "Pressing a key for one shape and withholding it for another."),
}
_README = """{summary}

Each session of each person has a TSV file for each task that has trials. The JSON files beside this
one describe their columns. participants.tsv gives each subject's label in RLWM Lab, and the column
`participant` joins a session to the other tables: those recorded are in sourcedata, and the results
and the codebook are in derivatives/rlwm-lab.
"""


class Subjects:
    """BIDS labels have only letters and digits, and some file systems ignore letter case."""

    def __init__(self) -> None:
        self.labels: dict[str, str] = {}
        self._taken: set[str] = set()

    def label(self, person: str) -> str:
        if person not in self.labels:
            stem = re.sub(r"^sub-|[^A-Za-z0-9]", "", person)[:40] or "x"
            tries = itertools.chain([stem], (f"{stem}x{n}" for n in itertools.count(2)))
            free = next(label for label in tries if label.lower() not in self._taken)
            self._taken.add(free.lower())
            self.labels[person] = f"sub-{free}"
        return self.labels[person]


def bids_files(dataset: Dataset) -> Files:
    codebook, subjects = Codebook(dataset), Subjects()
    for name, (task, summary) in _TASKS.items():
        written: set[str] = set()
        for session in _sessions(codebook.note(name, dataset.data.get(name, []))):
            path = _path(session, subjects, task)
            if path in written:
                participant = session["participant"].iloc[0]
                raise InputError(
                    f"BIDS needs one file for each visit of a person, but that of participant "
                    f"{participant} already holds earlier rows of {name}."
                )
            written.add(path)
            yield path, _tsv(session)
        if written:
            about = {"TaskName": task, "TaskDescription": summary}
            yield f"task-{task}_beh.json", json_bytes(about | _sidecar(codebook.tables[name]))
        else:
            del codebook.tables[name]
    people = {"participant_id": list(subjects.labels.values()), "person": list(subjects.labels)}
    yield "participants.tsv", _tsv(pd.DataFrame(people))
    yield "participants.json", json_bytes({"person": {"Description": "The label in RLWM Lab."}})
    yield "dataset_description.json", json_bytes(_description(dataset, "raw"))
    yield "README", [_README.format(summary=dataset.summary).encode()]
    others = {name: table for name, table in dataset.data.items() if name not in _TASKS}
    yield from codebook.csv_files(others, "sourcedata/")
    derived = "derivatives/rlwm-lab/"
    yield f"{derived}dataset_description.json", json_bytes(_description(dataset, "derivative"))
    yield from codebook.csv_files(dataset.results, derived)
    yield from documents(dataset, derived)
    yield f"{derived}codebook.csv", csv_bytes(codebook.frame())


def _sessions(pieces: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    parts = (part for piece in pieces for part in piece.groupby("participant", sort=False))
    for _, own in itertools.groupby(parts, key=lambda part: part[0]):
        yield pd.concat([rows for _, rows in own])


def _path(session: pd.DataFrame, subjects: Subjects, task: str) -> str:
    first = session.iloc[0].dropna()
    entities = [subjects.label(str(first.get("person", first["participant"])))]
    if "visit" in session:
        visit = str(first.get("visit", 1)).removesuffix(".0")
        entities.append(f"ses-{re.sub(r'[^A-Za-z0-9]', '', visit)[:40] or 1}")
    return f"{'/'.join(entities)}/beh/{'_'.join(entities)}_task-{task}_beh.tsv"


def _tsv(table: pd.DataFrame) -> Iterator[bytes]:
    """BIDS has no empty cells, and its readers split on every tab and line end."""
    text = table.select_dtypes(include=["str", "object"])
    for name in text:
        cells = {cell for cell in set(text[name].tolist()) if isinstance(cell, str)}
        if odd := {
            c: " ".join(c.split()) or None for c in cells if re.search(r"[\t\r\n]|^\s*$", c)
        }:
            table = table.assign(**{str(name): text[name].replace(odd)})
    return csv_bytes(table, separator="\t", missing="n/a")


def _sidecar(described: list[Variable]) -> dict[str, object]:
    return {
        variable.column: {"Description": variable.description.replace("Empty", "n/a")}
        | ({"Units": variable.unit} if variable.unit else {})
        for variable in described
    }


def _description(dataset: Dataset, kind: str) -> dict[str, object]:
    return {
        "Name": dataset.name,
        "BIDSVersion": _BIDS_VERSION,
        "DatasetType": kind,
        "GeneratedBy": [{"Name": "RLWM Lab", "Version": version("rlwm-lab")}],
    } | ({"Authors": list(dataset.authors)} if dataset.authors else {})
