"""JSON as jsPsych, JATOS and psiTurk write it: one object a screen, perhaps inside a wrapper."""

import json
import re
from collections.abc import Iterator

import pandas as pd

from rlwm.errors import InputError
from rlwm.reading._limits import MAX_DEPTH, Allowance
from rlwm.reading._sources import parsing
from rlwm.reading.cells import NoTrialsError, Table, table_of

_WRAPPERS = ("trials", "data", "trialdata", "values", "results")
_SPACE = re.compile(r"\s*")

Record = dict[str, object]


def json_table(name: str, text: str, allowance: Allowance) -> Table:
    """Row 1 is the first object."""
    most = allowance.limits.objects
    allowance.check(name, sum(map(text.count, ",[{")), most, "values")
    with parsing(name, "JSON"):
        records, keys = [], set[str]()
        for record in _records(name, _documents(text), {}, depth=0):
            records.append(record)
            keys.update(record)
            allowance.check_table(name, len(records), len(keys))
        if len(records) < 2:
            raise NoTrialsError(f"{name} holds no list of trials.")
        cells = pd.DataFrame(records, dtype=object)
        return table_of(name, [str(key).strip() for key in cells.columns], cells, first_row=1)


def _documents(text: str) -> Iterator[object]:
    """JATOS writes one document after another."""
    decoder = json.JSONDecoder()
    end = 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        document, end = decoder.raw_decode(text, space.end())
        yield document


def _records(name: str, value: object, inherited: Record, depth: int) -> Iterator[Record]:
    """The innermost objects, each with the plain fields of its wrappers, such as a subject's ID."""
    if depth > MAX_DEPTH:
        raise InputError(f"{name} is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, list | Iterator):
        for item in value:
            yield from _records(name, item, inherited, depth + 1)
    elif isinstance(value, dict):
        inner = [key for key in value if key.casefold() in _WRAPPERS and _holds_objects(value[key])]
        fields = inherited | {key: _cell(value[key]) for key in value if key not in inner}
        if len(fields) > 500 and inner:
            raise InputError(f"{name} has more than 500 fields around its trials.")
        for key in inner:
            held = json.loads(value[key]) if isinstance(value[key], str) else value[key]
            yield from _records(name, held, fields, depth + 1)
        if not inner:
            yield fields


def _holds_objects(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict | list)
    return isinstance(value, dict) or (isinstance(value, str) and value.startswith("[{"))


def _cell(value: object) -> object:
    if isinstance(value, str):
        # JSON can spell half of a character pair, which no file or database could store.
        return value if value.isascii() else value.encode("utf-8", "replace").decode("utf-8")
    return json.dumps(value) if isinstance(value, list | dict) else value
