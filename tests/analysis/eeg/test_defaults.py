import mne
import numpy as np
import pytest

from rlwm.eeg import EegSettings, analyze
from rlwm.eeg._preprocessing import Preprocessor
from tests.analysis.eeg.support import QUICK, epochs_by_person, reads_metadata


def test_a_late_sustained_effect_keeps_its_size_and_makes_no_early_one():
    info = mne.create_info(["Fz", "Cz", "Pz", "Oz"], 250, "eeg")
    times = np.arange(-50, 250) / 250
    epochs = mne.EpochsArray(
        np.tile(10e-6 * (times >= 0.4), (2, 4, 1)), info, tmin=-0.2, verbose="error"
    )
    preprocessor = Preprocessor(EegSettings(reference=None), epochs, "1")
    preprocessor.add(epochs, "1")
    microvolts = preprocessor.voltages(epochs, np.arange(2), "1")[0][0, 0]
    assert abs(microvolts[preprocessor.times < 0.33]).max() < 0.3
    assert microvolts[preprocessor.times > 0.5] == pytest.approx(10, abs=0.3)


@reads_metadata
@pytest.mark.slow
def test_onsets_count_from_the_first_sample_of_a_cropped_recording(simulated, tmp_path):
    trials, parameters, regressors = simulated
    for person, epochs in epochs_by_person(regressors).items():
        epochs.save(tmp_path / f"{person}-epo.fif", verbose="error")
        cropped = mne.io.RawArray(np.zeros((16, 100)), epochs.info, first_samp=125, verbose="error")
        if person != "1":
            cropped.save(tmp_path / f"{person}_raw.fif", verbose="error")
    results = analyze(
        trials, tmp_path / "{participant}-epo.fif", None, QUICK, parameters=parameters
    )
    first = results.indices.groupby("participant")["stimulus_onset_s"].first()
    whole = epochs_by_person(regressors)["2"]
    assert first["2"] == pytest.approx(whole.events[0, 0] / whole.info["sfreq"] - 2)
    assert np.isnan(first["1"])
    assert [note for note in results.notes if "No continuous recording" in note]
