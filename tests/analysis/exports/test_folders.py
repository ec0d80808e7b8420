"""A command replaces its own earlier output and nothing else, and an export keeps its meaning."""

import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

import rlwm
from rlwm.exports import Dataset, download, write_export
from rlwm.settings import AnalysisSettings
from rlwm_lab.cli import main
from tests.support.data import DATA

TRIALS = rlwm.read_trials(DATA / "simulated" / "trials.csv", verbose=False)
WITHOUT_2 = {"settings.toml": AnalysisSettings(excluded=["2"]).to_toml().encode()}
KILLED_MIDWAY = """
import os, sys, pandas
from rlwm.exports import Dataset, write_export
def trials():
    yield pandas.DataFrame({"participant": ["P001"] * 50000})
    os._exit(9)
write_export(Dataset("Pilot", {"trials": trials()}), "xlsx", sys.argv[1])
"""


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_export_leaves_nothing_of_the_last_one(tmp_path, format):
    old = Dataset(
        "Pilot", {"trials": TRIALS}, {"quality": TRIALS[["participant"]]}, {"report.html": b"2"}
    )
    write_export(old, "csv", tmp_path)
    (tmp_path / "notes.csv").write_text("mine")
    written = write_export(Dataset("Pilot", {"trials": TRIALS}), format, tmp_path)
    assert names(tmp_path) == sorted(["notes.csv", *(path.name for path in written)])


def test_no_command_overwrites_what_it_did_not_write(tmp_path):
    for name in ("trials.csv", "quality.csv"):
        (tmp_path / name).write_text("subject,notes\n1,mine\n")
    with pytest.raises(rlwm.InputError, match="trials"):
        write_export(Dataset("Pilot", {"trials": TRIALS}), "csv", tmp_path)
    for command, out in (
        ("fit", tmp_path),
        ("analyze", tmp_path),
        ("convert", tmp_path / "trials.csv"),
    ):
        quick = ["--model", "classic"] * (command != "convert")
        refusal = run(command, DATA / "simulated" / "trials.csv", "--out", out, *quick)
        assert "was not written by this command" in refusal.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["subject,notes\n1,mine\n"] * 2


def test_a_fit_without_latents_removes_those_of_the_last(tmp_path):
    for options, has_latents in ((["--latents"], True), ([], False)):
        run(
            "fit",
            DATA / "simulated" / "trials.csv",
            "--out",
            tmp_path,
            "--model",
            "classic",
            *options,
        )
        assert (tmp_path / "latents.csv").exists() == has_latents


def test_a_killed_export_leaves_no_temporary_file(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY, tmp_path / "out"]).returncode == 9
    assert not names(temporary)
    write_export(Dataset("Pilot", {"trials": TRIALS}), "xlsx", tmp_path / "out")
    assert names(tmp_path / "out") == ["export.xlsx"]


@pytest.mark.parametrize(
    ("format", "path"),
    [
        ("csv", "trials.csv"),
        ("csv", "."),
        ("bids", "."),
        ("psych-ds", "."),
        ("xlsx", "export.xlsx"),
        ("csv", "all.zip"),
    ],
)
@pytest.mark.slow
def test_an_exports_exclusions_go_with_its_trials(tmp_path, format, path):
    dataset, export = Dataset("Pilot", {"trials": TRIALS}, documents=WITHOUT_2), tmp_path / "export"
    if path == "all.zip":
        export.mkdir()
        (export / path).write_bytes(b"".join(download(dataset, format)))
    else:
        write_export(dataset, format, export)
    for command in ("analyze", "fit"):
        run(command, export / path, "--out", tmp_path / command, "--model", "classic")
        assert pd.read_csv(tmp_path / command / "comparison.csv")["n_participants"].tolist() == [1]


def test_booleans_are_written_as_base_r_reads_them(tmp_path):
    table = TRIALS.head(3).assign(focused=pd.array([True, False, None]))[["participant", "focused"]]
    write_export(Dataset("Pilot", {"trials": table}), "csv", tmp_path)
    assert (tmp_path / "trials.csv").read_text().split()[1:] == ["1,TRUE", "1,FALSE", "1,"]
