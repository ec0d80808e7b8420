"""Two simulated people, from whom the tests make other labs' files."""

import io
import zipfile

import pandas as pd
import pytest

from rlwm.errors import InputError
from rlwm.reading import Options, Upload, read_files
from rlwm.trials import COLUMNS, as_trials
from tests.support.data import DATA

LAYOUTS = DATA / "layouts"
OPENSESAME = LAYOUTS / "opensesame_participant_1.csv"
JSPSYCH = LAYOUTS / "jspsych_participant_2.csv"
PSYCHTOOLBOX = LAYOUTS / "psychtoolbox_ID2.mat"
TRUTH = as_trials(pd.read_csv(DATA / "simulated" / "trials.csv"))


def person(label):
    return TRUTH[TRUTH["participant"] == label].reset_index(drop=True)


def theirs(trials=TRUTH):
    """The trials under the column names of Collins's data."""
    names = {
        "participant": "subno",
        "set_size": "ns",
        "stimulus": "stim",
        "correct_action": "corAseq",
        "action": "choice",
        "correct": "cor",
        "rt_ms": "rt",
    }
    return trials.drop(columns="phase").rename(columns=names)


def named_pictures(table):
    return table.assign(
        stim=[f"set{b}_{s}.png" for b, s in zip(table.block, table.stim, strict=True)]
    )


def upload(table, name="lab.csv", **how):
    return Upload(name, table.to_csv(**{"index": False} | how).encode())


def read(file, **options):
    return read_files(upload(file) if isinstance(file, pd.DataFrame) else file, Options(**options))


def refusal(file, **options):
    with pytest.raises(InputError) as caught:
        read(file, **options)
    return str(caught.value)


def zipped(files, name="lab.zip"):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in files.items():
            archive.writestr(member, content)
    return Upload(name, buffer.getvalue())


def workbook(sheets, **how):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as writer:
        for title, table in sheets.items():
            table.to_excel(writer, sheet_name=title, index=False, **how)
    return Upload("lab.xlsx", buffer.getvalue())


def assert_same(reading, expected=TRUTH, but=()):
    columns = [name for name in COLUMNS if name not in but]
    pd.testing.assert_frame_equal(
        reading.trials[columns], as_trials(expected)[columns], check_exact=True
    )
