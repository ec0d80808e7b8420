"""Matlab files: a matrix with a list of column names, or structs of blocks or of trials."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from rlwm.errors import InputError
from rlwm.reading._columns import SCORES
from rlwm.reading._limits import MAX_FILES, Allowance
from rlwm.reading._matlab_structure import check_structure
from rlwm.reading._names import USUAL, Names, plural_of
from rlwm.reading._sources import parsing
from rlwm.reading.cells import Array, NoTrialsError, Table, table_of

# The order that the readme of github.com/AnneCollins/WMH gives for `expe_data`.
_COLLINS = "subno block ns time stimseq imageseq folderseq iterseq corAseq choice key cor rew rt"

Struct = dict[str, Any]


def matlab_table(name: str, content: bytes, names: Names, allowance: Allowance) -> Table:
    """Row 1 is the first trial."""
    from scipy.io import loadmat

    with parsing(name, "a Matlab file"):
        check_structure(name, content, allowance)
        loaded = loadmat(io.BytesIO(content), simplify_cells=True, spmatrix=False)  # type: ignore[arg-type]
        variables = {key: value for key, value in loaded.items() if not key.startswith("__")}
        table = _from_structs(name, variables, names, allowance)
        return table or _from_matrix(name, variables, names, allowance)


def _items(value: object) -> list[Any]:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return list(value.flat)
    return value if isinstance(value, list) else []


def _fields(value: object) -> Struct:
    """SciPy leaves a struct as an object when the first item of its cell array is no struct."""
    if isinstance(value, dict):
        return value
    return {key: getattr(value, key) for key in getattr(value, "_fieldnames", ())}


def _is_scalar(value: object) -> bool:
    return isinstance(value, str | int | float)


def _vector(value: object) -> Array | None:
    if _is_scalar(value):
        return np.array([value], object)
    cells = np.asarray(value) if isinstance(value, np.ndarray) and value.ndim == 1 else None
    if cells is None or cells.dtype.kind not in "biufUO" or cells.dtype.names:
        return None
    if cells.dtype != object:
        return cells
    return np.array([cell if _is_scalar(cell) else None for cell in cells.tolist()], object)


def _runs(value: object, names: Names, path: str, around: Struct) -> Iterator[tuple[str, Any]]:
    """Each list of structs that hold responses, with its place and the settings around it."""

    def has_responses(struct: Struct) -> bool:
        def has(role: str) -> bool:
            return bool(names.best(list(struct), role))

        return has("stimulus") and has("action") and any(map(has, SCORES))

    structs = [_fields(item) for item in _items(value) or [value]]
    settings = dict(around)
    blocks = [struct for struct in structs if has_responses(struct)]
    for struct in structs if blocks or len(structs) == 1 else []:
        if not has_responses(struct):
            settings |= {k: v for k, v in struct.items() if _is_scalar(v) or k == "blocks"}
    if blocks:
        yield path, (blocks, settings)
    elif _items(value):
        for index, item in enumerate(_items(value), 1):
            yield from _runs(item, names, f"{path}({index})", around)
    else:
        for key, inner in structs[0].items():
            yield from _runs(inner, names, f"{path}.{key}".lstrip("."), settings)


def _block(place: str, struct: Struct, names: Names) -> Struct:
    """A struct's vectors. The planned ones run on past the responses when a block ended early."""
    vectors = {key: v for key, value in struct.items() if (v := _vector(value)) is not None}
    named = {role: names.best(list(vectors), role) for role in USUAL if role != "points"}
    scored = named["correct"] + named["action"]
    lengths = {len(vectors[key]) for key in scored if not _is_scalar(struct[key])} or {1}
    n_trials = min(lengths)
    for key in chain(*named.values()):
        if 1 < len(vector := vectors[key]) < n_trials and not plural_of(key):
            raise InputError(
                f"{place}: {key} has {len(vector)} values, but there are {n_trials} responses."
            )
    return {
        key: np.broadcast_to(vector, n_trials) if len(vector) == 1 else vector[:n_trials]
        for key, vector in vectors.items()
        if len(vector) == 1 or len(vector) >= n_trials
    }


def _stacked(blocks: list[Struct], lengths: list[int]) -> pd.DataFrame:
    def column(key: str) -> Array:
        parts = (b.get(key, [None] * n) for b, n in zip(blocks, lengths, strict=True))
        return np.concatenate(list(parts), dtype=object)

    keys = dict.fromkeys(key for block in blocks for key in block)
    return pd.DataFrame({key: column(key) for key in keys}, dtype=object)


def _from_structs(name: str, variables: Struct, names: Names, allowance: Allowance) -> Table | None:
    of_test = {key: value for key, value in variables.items() if "test" in key.casefold()}
    runs = dict(_runs({k: v for k, v in variables.items() if k not in of_test}, names, "", {}))
    if not runs:
        runs, of_test = dict(_runs(variables, names, "", {})), {}
    allowance.check(name, len(runs), MAX_FILES, "participants")
    people, n_rows, keys = [], 0, set[str]()
    for number, (path, (structs, settings)) in enumerate(runs.items(), 1):
        blocks = [_block(f"{name}, {path}({n})", s, names) for n, s in enumerate(structs, 1)]
        lengths = [max(map(len, block.values()), default=0) for block in blocks]
        n_rows += sum(lengths)
        keys.update(*blocks)
        allowance.check_table(name, n_rows, len(keys))
        person = _stacked(blocks, lengths)

        def lacks(role: str, person: pd.DataFrame = person) -> bool:
            return all(map(plural_of, names.best(list(person.columns), role)))

        if lacks("block") and max(lengths) > 1 and len(blocks) > 1:
            person["block"] = np.repeat(np.arange(len(blocks)) + 1, lengths)
            sizes = _vector(settings.get("blocks"))
            if lacks("set_size") and sizes is not None and len(sizes) >= len(blocks):
                person["set_size"] = np.repeat(sizes[: len(blocks)], lengths)
        for key, value in settings.items():
            is_id = names.fits(key, "participant") and not plural_of(key)
            if lacks("participant") and is_id and _is_scalar(value):
                person[key] = value
        if lacks("participant") and len(runs) > 1:
            if "(" not in path:
                raise InputError(f"{name} has trials in {' and in '.join(runs)}. Save one a file.")
            person["participant"] = number
        people.append(person)
    if not people:
        return None
    cells, notes = pd.concat(people), []
    if test := _test_vectors(name, of_test, names):
        rows = _beside(cells, test, names) if len(people) == 1 else None
        if rows is None:
            notes.append(
                f"The test phase in {' and '.join(of_test)} is not read: that needs one "
                "participant, and a block, a stimulus and a response for each trial."
            )
        else:
            allowance.check_table(name, n_rows + len(rows), len(keys))
            cells = pd.concat([cells.assign(phase="learning"), rows.assign(phase="test")])
    return replace(table_of(name, list(cells.columns), cells, first_row=1), notes=tuple(notes))


def _test_vectors(name: str, variables: Struct, names: Names) -> Struct:
    """A test phase's responses and its plan may be in several structs, with an entry a trial."""
    fields: Struct = {}
    for value in variables.values():
        structs = [_fields(item) for item in _items(value) or [value]]
        for key in structs[0]:
            cells = [struct.get(key) for struct in structs]
            fields[key] = np.fromiter(cells, object) if len(cells) > 1 else cells[0]
    if not names.best(list(fields), "action"):
        return {}
    return _block(f"{name}, {' and '.join(variables)}", fields, names)


def _beside(learning: pd.DataFrame, test: Struct, names: Names) -> pd.DataFrame | None:
    """The test trials under the names that their roles have in the learning trials."""
    columns: Struct = {}
    for role in ("block", "stimulus", "action", "correct", "correct_action", "rt_ms"):
        ours, theirs = names.best(list(learning.columns), role), names.best(list(test), role)
        if ours and theirs:
            columns[ours[0]] = test[theirs[0]]
        elif role in ("block", "stimulus", "action"):
            return None
    for key in learning.columns:
        if names.fits(key, "participant"):
            columns[key] = learning[key].iloc[0]
    return pd.DataFrame(columns, dtype=object)


def _from_matrix(name: str, variables: Struct, names: Names, allowance: Allowance) -> Table:
    for value in list(variables.values()):
        variables = _fields(value) | variables
    arrays = {key: value for key, value in variables.items() if isinstance(value, np.ndarray)}
    matrices = {k: v for k, v in arrays.items() if v.ndim == 2 and v.dtype.kind in "biuf"}
    if not matrices:
        raise NoTrialsError(
            f"{name} holds no matrix of trials and no structs with stimuli and responses.",
            "Name their fields with --column. Save a Matlab table with writetable.",
        )
    key = max(matrices, key=lambda key: matrices[key].size)
    n_rows, width = matrices[key].shape
    allowance.check_table(name, n_rows, width)
    headers = [
        [str(cell).strip() for cell in array]
        for array in arrays.values()
        if array.shape == (width,) and all(isinstance(cell, str) for cell in array)
    ]
    header = [str(number + 1) for number in range(width)]
    notes = [f"The trials are the matrix {key}."]
    if headers:
        header = max(headers, key=lambda header: sum(map(names.is_known, header)))
    elif key == "expe_data" and width >= len(_COLLINS.split()):
        header[: len(_COLLINS.split())] = _COLLINS.split()
        header = ["expe_condition" if name == "15" else name for name in header]
        notes.append("It has no column names, so they are those of Collins's public data sets.")
    cells = pd.DataFrame(matrices[key].astype(np.float64))
    return replace(table_of(name, header, cells, first_row=1), notes=tuple(notes))
