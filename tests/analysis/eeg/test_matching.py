"""Each epoch holds its own trial's number as a voltage, so a wrong pairing shows."""

import mne
import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

from rlwm.eeg._matching import check_rules_agree, match_epochs
from rlwm.eeg._recordings import epoch_path, open_recording
from rlwm.errors import InputError
from tests.analysis.eeg.support import reads_metadata

REJECTED = [0, 7, 8, -1]


def numbered(rows, metadata=None):
    """Epochs cut from a recording that has a response event after each stimulus."""
    starts = 100 * np.arange(1, len(rows) + 1)
    signal = np.repeat([0, *rows.index, 0], 100) * np.ones((4, 1)) * 1e-6
    raw = mne.io.RawArray(signal, mne.create_info(["Fz", "Cz", "Pz", "Oz"], 100, "eeg"))
    events = [[start + lag, 0, code] for start in starts for lag, code in ((30, 1), (60, 2))]
    window = {"tmin": -0.2, "tmax": 0.5, "baseline": None, "preload": True}
    epochs = mne.Epochs(raw, np.array(events), {"stimulus": 1}, **window)
    epochs.metadata = metadata
    return epochs


def rejected(epochs):
    return epochs.drop(np.arange(len(epochs))[REJECTED])


def matched(source, trials):
    with open_recording(source, "1") as recording:
        match = match_epochs(recording, trials, "stimulus")
        held = recording.epochs.get_data()[match.epochs, 0, 0] * 1e6
    np.testing.assert_allclose(held, match.rows, atol=1e-3)
    return match, recording


def saved(epochs, folder):
    epochs.save(folder / "1-epo.fif")
    return folder / "{participant}-epo.fif"


def saved_as_eeglab(epochs, folder, **fields):
    """As EEGLAB keeps it: events point into `urevent`, which still has the rejected ones."""
    path = folder / "1.set"
    epochs.export(path)
    content = {name: value for name, value in loadmat(path).items() if name[0] != "_"}
    n = len(epochs)
    zero = np.arange(n) * len(epochs.times) + 21.0
    event = {"type": "stimulus", "latency": zero, "epoch": np.arange(1.0, n + 1)}
    event = pd.DataFrame(event | (fields or {"urevent": epochs.selection + 1.0}))
    n_trials = len(epochs.drop_log) // 2
    latencies = 100 * np.arange(1, n_trials + 1)[:, None] + [31.0, 61.0]
    urevent = pd.DataFrame({"type": ["stimulus", "response"] * n_trials, "latency": latencies.flat})
    tables = {"event": event.to_records(index=False), "urevent": urevent.to_records(index=False)}
    savemat(path, {"EEG": content | tables})
    return folder / "{participant}.set"


@reads_metadata
@pytest.mark.filterwarnings("ignore:The events passed to the Epochs constructor are not chrono")
def test_metadata_matches_epochs_in_any_order(person, tmp_path):
    metadata = person[["block", "trial"]].rename(columns=str.title).astype(str)
    epochs = numbered(person, metadata)[np.random.default_rng(0).permutation(len(person))[:50]]
    match, _ = matched(saved(epochs, tmp_path), person)
    assert (match.rule, len(match.rows)) == ("metadata", 50)


@pytest.mark.parametrize("save", [saved, saved_as_eeglab])
def test_event_order_allows_for_rejected_epochs_and_keeps_onsets(person, tmp_path, save):
    match, recording = matched(save(rejected(numbered(person)), tmp_path), person)
    assert len(match.rows) == len(person) - len(REJECTED)
    np.testing.assert_allclose(recording.onsets_s, match.rows + 1.3)


def test_onsets_survive_resampling(person, tmp_path):
    _, recording = matched(saved(numbered(person).resample(50), tmp_path), person)
    np.testing.assert_allclose(recording.onsets_s, person.index + 1.3)


def test_eeglab_event_fields_serve_as_metadata(person, tmp_path):
    rows = person.iloc[10:40]
    fields = {name: rows[name].to_numpy(float) for name in ("block", "trial")}
    match, _ = matched(saved_as_eeglab(numbered(rows), tmp_path, **fields), person)
    assert match.rule == "metadata"


def test_eeglab_files_without_original_events_match_only_when_whole(person, tmp_path):
    pattern = tmp_path / "{participant}.set"
    numbered(person).export(tmp_path / "1.set")
    assert len(matched(pattern, person)[0].rows) == len(person)
    rejected(numbered(person)).export(tmp_path / "1.set", overwrite=True)
    with pytest.raises(InputError, match="cannot be matched in order"):
        matched(pattern, person)


def test_missed_trials_may_have_no_event(person):
    match, _ = matched({"1": rejected(numbered(person.dropna(subset="action")))}, person)
    assert match.rule == "order of answered learning trials"


@pytest.mark.parametrize("columns", [None, ["phase", "block", "trial"]])
def test_practice_epochs_are_passed_over(person, columns):
    trials = pd.concat([person.head(4).assign(phase="practice"), person], ignore_index=True)
    match, _ = matched({"1": numbered(trials, columns and trials[columns])}, trials)
    assert list(match.rows) == list(trials.index[4:])


def test_lost_events_stop_with_the_person_and_the_counts(person):
    n = len(person)
    counts = f"participant 1, .* {n - 7} epochs and records 4 as rejected.* {n} learning trials"
    with pytest.raises(InputError, match=counts):
        matched({"1": rejected(numbered(person.iloc[3:]))}, person)


def test_a_lost_event_does_not_pass_for_a_miss(person):
    with open_recording({"1": numbered(person.iloc[1:])}, "1") as recording:
        short = match_epochs(recording, person, "stimulus")
    matches = {"whole": matched({"1": numbered(person)}, person)[0], "short": short}
    with pytest.raises(InputError, match=r"participant short, .* events may be lost"):
        check_rules_agree(matches, "stimulus")


def test_counts_that_fit_in_two_ways_are_refused(person):
    extra = person.head(4)
    phases = [extra.assign(phase="practice"), person, extra.assign(phase="test")]
    trials = pd.concat(phases, ignore_index=True)
    with pytest.raises(InputError, match="Both the order of"):
        matched({"1": numbered(trials.iloc[4:])}, trials)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda own: own.assign(trial=own["trial"] - 1), "5 of .* name no learning trial"),
        (lambda own: own.assign(trial=1), "repeat the trial of another epoch"),
        (lambda own: own.assign(correct=1), "correct in the metadata differs from the table"),
    ],
)
def test_metadata_that_contradicts_the_table_is_refused(person, spoil, message):
    with pytest.raises(InputError, match=f"participant 1, .*{message}"):
        matched({"1": numbered(person, spoil(person[["block", "trial"]]))}, person)


@pytest.mark.parametrize("suffix", [".fif", ".set"])
@pytest.mark.parametrize("content", [b"", b"not a recording" * 20])
def test_a_damaged_file_is_named(person, tmp_path, suffix, content):
    (tmp_path / f"1{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"1{suffix} cannot be read as epochs"):
        matched(tmp_path / f"{{participant}}{suffix}", person)


def test_a_pattern_can_pad_the_participant():
    assert epoch_path("sub-{participant:02}/{participant}.set", "7").parts == ("sub-07", "7.set")
    with pytest.raises(InputError, match="must contain"):
        epoch_path("epochs.fif", "7")
