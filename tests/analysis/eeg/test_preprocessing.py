from dataclasses import replace

import mne
import numpy as np
import pytest

from rlwm.eeg import EegSettings, Effect, simulate_epochs
from rlwm.eeg._cohort import Cohort
from rlwm.eeg._preprocessing import Preprocessor
from rlwm.eeg._regression import enters_regression
from rlwm.errors import InputError

AS_IS = EegSettings(None, None, None, reference=None, baseline_s=None)


@pytest.fixture
def epochs(person):
    return simulate_epochs(person[:6], montage="biosemi16", sample_rate_hz=250, span_s=(-0.4, 1))


def prepared(settings, *everyone):
    """The last person's voltages, and their times."""
    preprocessor = Preprocessor(settings, everyone[0], "1")
    for number, epochs in enumerate(everyone, start=1):
        preprocessor.add(epochs, str(number))
    return preprocessor.voltages(epochs, np.arange(len(epochs)), str(number))[0], preprocessor.times


@pytest.mark.parametrize("reference", ["average", ("T7", "T8")])
def test_the_matrices_do_what_mne_does_step_by_step(epochs, reference):
    epochs.info["bads"] = ["C3"]
    ours, times = prepared(EegSettings(reference=reference), epochs)
    epochs.interpolate_bads(verbose="error")
    epochs.set_eeg_reference(reference if reference == "average" else list(reference))
    epochs.filter(None, 20, verbose="error").resample(125).apply_baseline((-0.1, 1e-6))
    epochs.crop(-0.096, 0.696)
    assert len(times) == 100
    np.testing.assert_allclose(ours, epochs.get_data(units="uV"), atol=1e-8)


def test_epochs_that_are_already_filtered_are_not_filtered_again(epochs):
    epochs.filter(0.5, 20, verbose="error")
    filtering = replace(AS_IS, high_pass_hz=0.5, low_pass_hz=20)
    np.testing.assert_array_equal(prepared(filtering, epochs)[0], prepared(AS_IS, epochs)[0])


def test_channel_order_and_sample_times_may_differ_between_people(person):
    bump = {"effects": [Effect("trial", "Cz", 0.3, 1)], "noise_uv": 0, "montage": "biosemi16"}
    first = simulate_epochs(person[:6], **bump)
    second = simulate_epochs(person[:6], sample_rate_hz=100, span_s=(-0.15, 0.9), **bump)
    second.reorder_channels(first.ch_names[::-1])
    shapes = [prepared(AS_IS, first, each)[0] for each in (first, second)]
    np.testing.assert_allclose(*(shape / shape.std() for shape in shapes), atol=0.01)


def test_standard_names_need_no_positions_and_other_names_are_refused(epochs):
    epochs.set_montage(None)
    assert prepared(AS_IS, epochs)[0].shape[1] == 16
    epochs.rename_channels({"Fp1": "VEOG"})
    with pytest.raises(InputError, match="no scalp position for VEOG"):
        prepared(AS_IS, epochs)
    assert prepared(replace(AS_IS, drop_channels=("VEOG",)), epochs)[0].shape[1] == 15


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda epochs: epochs.drop_channels("Cz"), "1 and 2 differ in the channels Cz"),
        (lambda epochs: epochs.crop(tmax=0.4), "participant 2: .* short of the"),
        (lambda epochs: epochs.crop(tmin=0.1), "participant 2: .* in the baseline"),
        (lambda epochs: epochs.apply_function(lambda x: x * np.nan), "participant 2: .* NaN"),
        (lambda epochs: epochs.apply_function(lambda x: x * 0), "participant 2: .* all 0"),
    ],
)
def test_epochs_that_cannot_join_the_others_are_refused(epochs, spoil, message):
    with pytest.raises(InputError, match=message):
        prepared(EegSettings(), epochs, spoil(epochs.copy()))


def test_feedback_can_take_the_baseline_of_its_own_trials_stimulus(person, epochs):
    feedback = epochs.copy().apply_function(lambda x: x + 5e-6)
    sources = {"stimulus": {"1": epochs[1:]}, "feedback": {"1": feedback[:-1]}}
    settings = replace(AS_IS, baseline_s=(-0.1, 0), feedback_baseline="stimulus")
    cohort = Cohort(sources, settings)
    cohort.add("1", person)
    voltages = dict(cohort.voltages("1", person))
    assert list(voltages["feedback"].rows) == [1, 2, 3, 4]
    expected = voltages["stimulus"].microvolts[:-1] + 5
    np.testing.assert_allclose(voltages["feedback"].microvolts, expected, atol=1e-9)
    with pytest.raises(InputError, match="Filter the continuous recording"):
        Cohort(sources, replace(settings, high_pass_hz=0.5)).add("1", person)


def test_late_activity_from_the_stimulus_is_no_effect_of_the_feedback(person):
    sizes = person["set_size"].to_numpy(float)
    before = np.arange(-20, 50) < 1
    volts = 1e-6 * sizes[:, None, None] * before * np.ones((4, 1))
    info = mne.create_info(["Fz", "Cz", "Pz", "Oz"], 100, "eeg")
    options = {"tmin": -0.2, "metadata": person[["block", "trial"]], "verbose": "error"}
    epochs = {"1": mne.EpochsArray(volts, info, **options)}
    cohort = Cohort({"stimulus": epochs, "feedback": epochs}, replace(AS_IS, baseline_s=(-0.1, 0)))
    cohort.add("1", person)
    kept = enters_regression(person)
    last = {lock: v.microvolts[kept, 0, -1] for lock, v in cohort.voltages("1", person)}
    assert np.ptp(last["stimulus"]) == pytest.approx(3)
    assert np.ptp(last["feedback"]) < 1e-6


@pytest.mark.parametrize(
    "wrong",
    [{"high_pass_hz": 30}, {"window_s": (1, 0)}, {"permutations": 10}, {"alpha": float("nan")}],
)
def test_senseless_settings_are_refused(wrong):
    with pytest.raises(InputError, match="EEG settings"):
        EegSettings(**wrong)
