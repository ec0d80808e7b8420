import io
import json
import os
import re
import shutil
import subprocess
import sysconfig
import weakref
import zipfile

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import rlwm
from rlwm.errors import InputError
from rlwm.exports import FORMATS, Dataset, _xlsx, describe, download, write_export
from rlwm.models.catalog import FitSettings
from rlwm.models.population._sampler import run as sampler
from rlwm.reading import Upload
from rlwm.settings import AnalysisSettings
from rlwm.trials import as_trials
from tests.analysis.reading.samples import TRUTH, person, read

SESSIONS = [("=1+1", "p-1", 1), ("007", "p-1", 2), ("P1", "P1", 1)]
TRIALS = as_trials(
    pd.concat(
        person("2")[:200].assign(participant=label, n_actions=3, person=who, visit=n, focused=True)
        for label, who, n in SESSIONS
    )
)
GO_NO_GO = pd.DataFrame(
    {"participant": "007", "person": "p-1", "visit": 2, "phase": "main", "trial": [1, 2]}
).assign(go=[True, False], pressed=[True, False], rt_ms=[301.5, None])


def one_session_at_a_time(trials):
    for _, rows in trials.groupby("participant", sort=False):
        yield rows[:50]
        yield rows[50:]


def dataset(trials=None):
    sessions = pd.DataFrame(SESSIONS, columns=["participant", "person", "visit"]).assign(
        started_at=pd.Timestamp("2026-03-01 09:30", tz="UTC"), age=[20, None, 31], group="@a"
    )
    return Dataset(
        "Pilot: étude 2",
        {
            "trials": one_session_at_a_time(TRIALS) if trials is None else trials,
            "go_no_go": GO_NO_GO,
            "sessions": sessions,
            "events": [],
        },
        results={"parameters": pd.DataFrame({"participant": ["007"], "wm_weight_3_low": 0.5})},
        documents={"settings.toml": b"[fit]\n"},
        descriptions={"age": "Age in years"},
    )


@pytest.mark.parametrize("name", FORMATS)
def test_every_download_reads_back_as_the_same_trials(name):
    upload = Upload(f"study{FORMATS[name].suffix}", b"".join(download(dataset(), name)))
    trials = read(upload).trials.sort_values(["participant", "block", "trial"], ignore_index=True)
    expected = TRIALS.sort_values(["participant", "block", "trial"], ignore_index=True)
    pd.testing.assert_frame_equal(trials, expected, check_exact=True)


def test_the_codebook_describes_exactly_the_columns_that_were_written(tmp_path):
    written = write_export(dataset(), "csv", tmp_path)
    codebook = pd.read_csv(tmp_path / "codebook.csv").set_index(["table", "column"])
    tables = [path for path in written if path.suffix == ".csv" and path.stem != "codebook"]
    assert list(codebook.index) == [(p.stem, name) for p in tables for name in pd.read_csv(p)]
    assert list(pd.read_csv(tmp_path / "events.csv"))[:3] == ["participant", "time", "kind"]
    assert codebook.loc[("trials", "rt_ms"), "unit"] == "ms"
    assert codebook.loc[("sessions", "age"), "description"] == "Age in years"
    assert "lower end" in codebook.loc[("parameters", "wm_weight_3_low"), "description"]


@pytest.mark.slow
def test_the_codebook_covers_what_an_analysis_writes(monkeypatch):
    monkeypatch.setattr(sampler, "MAX_SWEEPS", 250)  # a fit of five copies would never converge
    test = TRUTH.groupby("participant").head(20).assign(phase="test")
    both = pd.concat([TRUTH[TRUTH["block"] < 4], test]).assign(round_trip_ms=9.0, person="a")
    trials = pd.concat(both.assign(participant=both["participant"] + c, group=c) for c in "abcde")
    settings = AnalysisSettings(fit=FitSettings(models=("rlwm",)))
    tables = rlwm.analyze(trials, settings, go_no_go=GO_NO_GO.assign(participant="1a")).tables()
    assert {"hierarchical", "group_comparison", "go_no_go_summary"} <= set(tables)
    columns = [(name, column) for name, table in tables.items() for column in table]
    assert [place for place in columns if describe(*place) is None] == []


def test_a_workbook_has_no_formula_and_a_long_table_goes_on_in_another_sheet(monkeypatch):
    monkeypatch.setattr(_xlsx, "MAX_ROWS", 251)
    content = b"".join(download(dataset(), "xlsx"))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in book.sheet_names
        }
    assert [len(sheets[name]) for name in ("trials", "trials 2", "trials 3")] == [251, 251, 101]
    assert sheets["trials 3"][0] == list(TRIALS)
    assert sheets["trials"][1][:3] == ["=1+1", "learning", 1]
    assert list(sheets)[-4:] == ["events", "parameters", "settings.toml", "codebook"]
    pd.testing.assert_frame_equal(read(Upload("study.xlsx", content)).trials, TRIALS)


def test_a_workbook_has_a_view_and_keeps_a_line_break():
    content = b"".join(download(dataset(TRIALS[:1].assign(participant="two\r\nlines")), "xlsx"))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert b"<bookViews><workbookView" in archive.read("xl/workbook.xml")
        assert b">two\nlines<" in archive.read("xl/worksheets/sheet1.xml")


def test_psych_ds_has_its_names_and_declares_every_column(tmp_path):
    write_export(dataset(), "psych-ds", tmp_path)
    about = json.loads((tmp_path / "dataset_description.json").read_text("utf-8"))
    assert (about["@type"], about["name"]) == ("Dataset", "Pilot: étude 2")
    assert about["description"]
    declared = {variable["name"] for variable in about["variableMeasured"]}
    files = list((tmp_path / "data").glob("*.csv"))
    assert len(files) == 4
    for file in files:
        assert re.fullmatch(r"([a-z]+-[a-zA-Z0-9]+)(_[a-z]+-[a-zA-Z0-9]+)*_data\.csv", file.name)
        sidecar = json.loads(file.with_suffix(".json").read_text("utf-8"))
        own = [variable["name"] for variable in sidecar["variableMeasured"]]
        assert list(pd.read_csv(file)) == own
        assert set(own) <= declared


def bids_errors(folder):
    program = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    run = subprocess.run(
        [program, folder, "--format", "json", "--max-rows", "-1"],
        capture_output=True,
        env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"},
    )
    issues = json.loads(run.stdout)["issues"]["issues"]
    return {issue["code"] for issue in issues if issue["severity"] == "error"}


@pytest.mark.parametrize("left_out", [[], ["person", "visit"]], ids=["visits", "no visits"])
@pytest.mark.slow
def test_bids_passes_its_validator(tmp_path, left_out):
    trials = TRIALS.assign(remark=["", "a\tb"] * 300).drop(columns=left_out)
    data = dataset(trials)
    data.data["go_no_go"] = GO_NO_GO.drop(columns=left_out)
    write_export(data, "bids", tmp_path)
    assert bids_errors(tmp_path) == set()
    sessions = sorted(tmp_path.rglob("*_task-rlwm_beh.tsv"))
    assert len({str(path).lower() for path in sessions}) == 3
    assert len(list(tmp_path.rglob("*_task-gonogo_beh.tsv"))) == 1
    sessions[0].rename(sessions[0].with_name("trials.tsv"))
    assert bids_errors(tmp_path)


def test_bids_never_overwrites_a_session_or_mixes_with_an_earlier_export(tmp_path):
    with pytest.raises(InputError, match="participant 007 already holds"):
        write_export(dataset(TRIALS.assign(visit=1)), "bids", tmp_path)
    write_export(dataset(), "bids", tmp_path)
    with pytest.raises(InputError, match="is not empty"):
        write_export(dataset(), "bids", tmp_path)


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_holds_only_a_few_sessions_at_once(name):
    buffers, most_alive = [], 0

    def sessions():
        nonlocal most_alive
        for number in range(30):
            most_alive = max(most_alive, sum(buffer() is not None for buffer in buffers))
            times = TRUTH["rt_ms"].to_numpy()[:20].copy()
            buffers.append(weakref.ref(times))
            yield pd.DataFrame({"participant": str(number), "rt_ms": times}, copy=False)

    assert b"".join(download(dataset(sessions()), name))
    assert len(buffers) == 30
    assert most_alive <= 4
