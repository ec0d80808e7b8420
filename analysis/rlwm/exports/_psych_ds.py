"""Psych-DS (psych-ds.github.io): CSV files under `data`, described in JSON-LD."""

import re

from rlwm.common.writing import Files, csv_bytes
from rlwm.exports.codebook import Variable, row_meaning
from rlwm.exports.dataset import Codebook, Dataset, documents, json_bytes


def psych_ds_files(dataset: Dataset) -> Files:
    codebook = Codebook(dataset)
    for name, table in dataset.data.items():
        stem = f"data/study-{_value(dataset.name) or 'rlwm'}_description-{_value(name)}_data"
        yield f"{stem}.csv", csv_bytes(codebook.note(name, table))
        # A sidecar overrides the shared list, in which `phase` or `trial` has only one meaning.
        sidecar = {
            "description": f"One row is {row_meaning(name)}.",
            "variableMeasured": list(map(_property, codebook.tables[name])),
        }
        yield f"{stem}.json", json_bytes(sidecar)
    measured: dict[str, Variable] = {}
    for described in codebook.tables.values():
        measured |= {v.column: v for v in described if v.column not in measured}
    description = {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": dataset.name,
        "description": dataset.summary,
        "author": [{"@type": "Person", "name": name} for name in dataset.authors],
        "variableMeasured": list(map(_property, measured.values())),
    }
    yield "dataset_description.json", json_bytes({k: v for k, v in description.items() if v})
    yield from codebook.csv_files(dataset.results, "results/")
    yield from documents(dataset, "results/")
    yield "documentation/codebook.csv", csv_bytes(codebook.frame())
    yield "README.md", [f"{dataset.summary}\n\nSee documentation/codebook.csv.\n".encode()]


def _value(text: str) -> str:
    """A value in a file's name has only letters and digits, so `go_no_go` is `goNoGo`."""
    first, *rest = re.split(r"[^A-Za-z0-9]+", text)
    return "".join([first, *map(str.capitalize, rest)])[:60]


def _property(variable: Variable) -> dict[str, str]:
    described = {
        "@type": "PropertyValue",
        "name": variable.column,
        "description": variable.description,
    }
    return described | ({"unitText": variable.unit} if variable.unit else {})
