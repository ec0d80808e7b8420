import subprocess
import sys

import mne
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from rlwm.eeg import trial_regressors
from rlwm_lab.cli import main
from tests.analysis.eeg.support import (
    FEEDBACK_EFFECTS,
    STIMULUS_EFFECTS,
    epochs_by_person,
    reads_metadata,
)

pytestmark = [reads_metadata, pytest.mark.slow]


@pytest.fixture(scope="module")
def study(simulated, tmp_path_factory):
    """Stimulus-locked epochs as FIF, each person's first three rejected, and feedback as EEGLAB."""
    trials = simulated[0]
    # Five blocks pin down one parameter, so the command's fit is the one planted here.
    regressors = trial_regressors(trials, "classic")
    folder = tmp_path_factory.mktemp("study")
    trials.to_csv(folder / "trials.csv", index=False)
    for person, epochs in epochs_by_person(regressors, STIMULUS_EFFECTS).items():
        epochs[3:].save(folder / f"{person}-epo.fif")
    for person, epochs in epochs_by_person(regressors, FEEDBACK_EFFECTS, "feedback").items():
        epochs.export(folder / f"{person}.set")
    return folder


def run(study, *options, trials="trials.csv"):
    stimulus = ["--stimulus-epochs", study / "{participant}-epo.fif"]
    arguments = ["eeg", study / trials, *stimulus, "--out", study / "out", *options]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_files_become_tables_events_and_a_report(study):
    feedback = ["--feedback-epochs", study / "{participant}.set"]
    options = ["--cluster-p", 0.02, "--reference", "none", "--high-pass", 0]
    info = mne.read_epochs(study / "1-epo.fif", verbose="error").info
    mne.io.RawArray(np.zeros((16, 100)), info, verbose="error").save(study / "1_raw.fif")
    result = run(study, *feedback, *options, "--model", "classic")
    assert result.exit_code == 0, result.output
    assert "Regressing: 100%" in result.stderr
    out = study / "out"
    clusters = pd.read_csv(out / "clusters.csv").set_index(["lock", "term"]).sort_index()
    assert {"start_s", "end_s", "channels", "p"} <= set(clusters)
    assert "Pz" in " ".join(clusters.loc[[("stimulus", "set_size")], "channels"]).split()
    assert "Cz" in " ".join(clusters.loc[[("feedback", "delta")], "channels"]).split()
    assert set(pd.read_csv(out / "link.csv")["analysis"]) == {"plain", "sq_then_swm", "swm_then_sq"}
    with np.load(out / "stimulus_weights.npz") as saved:
        assert saved["weights"].shape == (8, 8, 16, len(saved["times_s"]))
    events = pd.read_csv(out / "events" / "sub-1_task-rlwm_events.tsv", sep="\t")
    assert list(events.loc[0, ["onset", "block", "trial"]]) == [16, 1, 4]
    assert (out / "report.html").read_text(encoding="utf-8").count("<figure>") == 10


def test_a_mismatch_stops_with_the_person_and_the_counts(study, simulated):
    trials = simulated[0]
    trials.drop(trials.query("participant == '6'").index[-2:]).to_csv(study / "short.csv")
    n = (trials["participant"] == "6").sum()
    result = run(study, trials="short.csv")
    assert result.exit_code == 1
    assert f"participant 6, stimulus-locked epochs: 2 of {n - 3} epochs" in result.stderr
    assert f"{n - 2} learning trials" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--feedback-epochs", "none/{participant}.set"], "8 of 8 people have no feedback-locked"),
        (["--reference", "M1,M2"], "the reference M1, M2 must be among"),
        (["--montage", "beanie"], "MNE has no montage beanie"),
        (["--drop-channel", "cz"], "no file has a channel cz"),
        (["--high-pass", 40, "--low-pass", 0], "leaves nothing of epochs sampled at 62.5 Hz"),
        (["--window", 2, 3], "in the window of 2 to 3 s"),
    ],
)
def test_a_wrong_option_is_named(study, options, message):
    result = run(study, *options)
    assert result.exit_code == 1
    assert message in result.stderr


def test_one_file_cannot_serve_both_locks(study):
    result = run(study, "--feedback-epochs", study / "{participant}-epo.fif")
    assert "would serve twice" in result.stderr


def test_without_mne_events_are_written_and_eeg_says_what_to_install(study, tmp_path):
    script = """
import sys
sys.modules["mne"] = None
from rlwm.eeg import trial_regressors
from rlwm_lab.cli import main
main(["events", sys.argv[1], "--model", "classic", "--out", sys.argv[2]], standalone_mode=False)
main(["eeg"])
"""
    command = [sys.executable, "-c", script, study / "trials.csv", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.endswith('pip install ".[eeg]"\n')
    assert len(list(tmp_path.glob("*_events.tsv"))) == 8
