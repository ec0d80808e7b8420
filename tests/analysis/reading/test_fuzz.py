"""Whatever a file holds, reading gives a valid trial table or an `InputError`."""

import io
import json
import os
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import loadmat, savemat

from rlwm.common.writing import csv_bytes
from rlwm.errors import InputError
from rlwm.reading import USUAL, Upload, read_table
from rlwm.trials import as_trials
from tests.analysis.reading.samples import (
    JSPSYCH,
    OPENSESAME,
    PSYCHTOOLBOX,
    TRUTH,
    read,
    theirs,
    upload,
    workbook,
    zipped,
)

thorough = settings(max_examples=int(os.environ.get("RLWM_FUZZ_EXAMPLES", "60")))


def survives(file, **options):
    try:
        reading = read(file, **options)
    except InputError as error:
        # A parser's complaint is passed on as a message, but a slip of ours must not be.
        if isinstance(error.__cause__, AttributeError | NameError | Warning):
            raise
        return
    pd.testing.assert_frame_equal(as_trials(reading.trials), reading.trials)
    assert reading.describe().encode()
    assert b"".join(csv_bytes(reading.trials))


def uncompressed_matlab():
    buffer = io.BytesIO()
    savemat(buffer, {"dataT": loadmat(PSYCHTOOLBOX, spmatrix=False)["dataT"][:, [0, -1]]})
    return Upload("ID2.mat", buffer.getvalue())


FEW = TRUTH[TRUTH["block"] < 3].groupby("participant").head(40)
TABLES = [
    FEW.assign(n_actions=3, person="a", focused=True),
    theirs(FEW),
    theirs(FEW).assign(phase=["train"] * 70 + ["test"] * 10, session=[1] * 60 + [2] * 20),
    pd.read_csv(OPENSESAME, nrows=60),
    pd.read_csv(JSPSYCH, nrows=90),
]
WORKBOOK = workbook({"Sheet1": theirs(FEW.head(12))})
FILES = [
    upload(TABLES[0]),
    Upload("lab.json", TABLES[4].to_json(orient="records").encode()),
    Upload("packed.mat", PSYCHTOOLBOX.read_bytes()),
    uncompressed_matlab(),
    WORKBOOK,
    zipped({"a.csv": upload(TABLES[1]).content}),
]

shares = st.floats(0, 1, exclude_max=True)
edits = st.lists(
    st.tuples(shares, st.integers(0, 4), st.binary(max_size=4)), min_size=1, max_size=4
)
odd_cells = st.sampled_from(
    [None, "", " ", "NaN", "inf", "-inf", -1, 0, 1, 2, 7, 99, 0.5, 1e300, 10**30, "1,5", "1.000",
     True, "x", "test", "practice", "=1", "{0}", "²", "٣", "9" * 5000, '"', "\n", "[]"]
)  # fmt: skip
column_names = st.sampled_from(
    [*USUAL, "Block", "person", "time", "id", "", *(u.names.split()[0] for u in USUAL.values())]
)


def edited(content, changes):
    for share, n_removed, inserted in changes:
        start = int(share * len(content))
        content = content[:start] + inserted + content[start + n_removed :]
    return content


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
@thorough
@given(changes=edits, keep_length=st.booleans())
@pytest.mark.slow
def test_damaged_bytes(file, changes, keep_length):
    changes = [(share, len(new) if keep_length else n, new) for share, n, new in changes]
    survives(Upload(file.name, edited(file.content, changes)))


@thorough
@given(changes=edits, part=st.sampled_from(["sheet1.xml", "sharedStrings.xml", "workbook.xml"]))
def test_damage_inside_a_workbook(changes, part):
    with zipfile.ZipFile(io.BytesIO(WORKBOOK.content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts = {name: edited(xml, changes * name.endswith(part)) for name, xml in parts.items()}
    survives(zipped(parts, "lab.xlsx"))


@settings(max_examples=5 * thorough.max_examples)
@given(data=st.data(), sample=st.integers(0, len(TABLES) - 1))
@pytest.mark.slow
def test_odd_cells_columns_and_options(data, sample):
    table = TABLES[sample].astype(object).reset_index(drop=True)
    for _ in range(data.draw(st.integers(1, 3))):
        column = data.draw(st.integers(0, table.shape[1] - 1))
        start = data.draw(st.integers(0, len(table) - 1))
        match data.draw(st.sampled_from(["cell", "cells", "column", "drop", "rename", "cut"])):
            case "cell":
                table.iloc[start, column] = data.draw(odd_cells)
            case "cells":
                table.iloc[start:, column] = data.draw(odd_cells)
            case "column":
                table.iloc[:, column] = data.draw(odd_cells)
            case "drop":
                table = table.iloc[:, [n for n in range(table.shape[1]) if n != column]]
            case "rename":
                names = [*table.columns[:column], data.draw(column_names)]
                table.columns = [*names, *table.columns[column + 1 :]]
            case "cut":
                table = table.iloc[: start + 1]
    theirs_or_none = st.sampled_from(["", *table.columns])
    choices = {
        "columns": st.dictionaries(st.sampled_from(list(USUAL)), theirs_or_none, max_size=2),
        "keys": st.sampled_from([["1", "2", "3"], ["1", "2"], ["c", "b", "m"], ["a"]]),
        "rt_unit": st.sampled_from(["ms", "s"]),
        "learning_phases": st.sampled_from([["test"], ["x"]]),
        "practice_blocks": st.integers(0, 2),
    }
    chosen = data.draw(st.sets(st.sampled_from(list(choices)), max_size=1))
    survives(upload(table), **{name: data.draw(choices[name]) for name in chosen})


@thorough
@given(
    st.recursive(
        odd_cells | st.just("\ud800"),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(column_names | st.sampled_from(["data", "trials"]), inner, max_size=6)
        ),
    )
)
@pytest.mark.slow
def test_any_json(value):
    trial = {"stimulus": 1, "action": 1, "correct": 1, "block": 1}
    changed = trial | value if isinstance(value, dict) else value
    survives(Upload("lab.json", json.dumps([trial, changed, trial | {"action": 2}]).encode()))


@thorough
@given(st.binary() | st.text(',;\t"\r\n a1=\ufeff').map(str.encode))
def test_any_bytes_as_a_table(content):
    survives(Upload("lab.csv", content))
    with suppress(InputError):
        assert not read_table("list.csv", content=content).isna().any(axis=None)
