"""Brings everyone's epochs to the same electrodes and time points.

Every step is linear. MNE applies the steps to unit impulses, which gives one matrix over
electrodes and one over time, and two products then do the same to any number of epochs.
"""

from collections import defaultdict

import mne
import numpy as np
from scipy.interpolate import CubicSpline

from rlwm.checks.history import Floats, Integers
from rlwm.eeg._recordings import reading
from rlwm.eeg.settings import EegSettings
from rlwm.errors import InputError

STANDARD_MONTAGE = "spherical_1005"
VALUES_PER_CHUNK = 500_000
TimeAxis = tuple[float, float, int, float | None, float | None]


class Preprocessor:
    """Prepares the epochs of one lock. Its first epochs fix the electrodes and time points."""

    def __init__(self, settings: EegSettings, first: mne.BaseEpochs, participant: str) -> None:
        self.settings = settings
        self.first_participant = participant
        self.info = self._electrodes(first, participant)
        self.info["bads"] = []
        self.times = np.empty(0)
        self.notes: dict[str, set[str]] = defaultdict(set)
        """Whom each note concerns."""
        self._over_space: dict[str, tuple[list[str], Floats]] = {}
        self._over_time: dict[TimeAxis, tuple[Floats, Floats]] = {}

    def add(self, epochs: mne.BaseEpochs, participant: str) -> None:
        """Gets ready for a person's epochs, or refuses them, without reading their voltages."""
        self._over_space[participant] = self._space_matrix(epochs, participant)
        self._time_matrices(epochs, participant)

    def voltages(
        self, epochs: mne.BaseEpochs, which: Integers, participant: str
    ) -> tuple[Floats, Floats]:
        """Microvolts, shaped (epochs, channels, times), and the baseline that was subtracted."""
        picks, over_space = self._over_space[participant]
        over_time, to_baseline = self._time_matrices(epochs, participant)
        microvolts = np.empty((len(which), len(over_space), len(self.times)))
        baseline = np.empty((len(which), len(over_space), 1))
        step = max(1, VALUES_PER_CHUNK // (len(picks) * len(over_time)))
        for chunk in (slice(start, start + step) for start in range(0, len(which), step)):
            with reading(f"participant {participant}'s file"):
                raw = epochs.get_data(picks, item=which[chunk], verbose="error")
            if not np.isfinite(raw).all():
                raise InputError(
                    f"participant {participant}: some voltages are NaN or infinite. "
                    "Drop those epochs or mark those channels as bad"
                )
            np.matmul(over_space, raw @ over_time, out=microvolts[chunk])
            baseline[chunk] = over_space @ (raw @ to_baseline)[..., None]
        if len(which) and not microvolts.any():
            raise InputError(f"participant {participant}: the voltages are all 0")
        return microvolts, baseline

    def high_pass_hz(self, epochs: mne.BaseEpochs) -> float | None:
        """The high-pass edge that is still to be applied to these epochs, if any."""
        edge = self.settings.high_pass_hz
        return edge if edge and epochs.info["highpass"] < edge * (1 - 1e-6) else None

    def _electrodes(self, epochs: mne.BaseEpochs, participant: str) -> mne.Info:
        picks = mne.pick_types(epochs.info, eeg=True, exclude=list(self.settings.drop_channels))
        if len(picks) < 4:
            raise InputError(f"participant {participant}: the epochs have under 4 EEG channels")
        info = mne.pick_info(epochs.info, picks)
        montage = self.settings.montage
        if montage not in (None, *mne.channels.get_builtin_montages()):
            known = ", ".join(mne.channels.get_builtin_montages())
            raise InputError(f"MNE has no montage {montage}. It has {known}")
        if montage or len(_unplaced(info)) == len(picks):
            info.set_montage(
                montage or STANDARD_MONTAGE, match_case=False, on_missing="ignore", verbose="error"
            )
        if unplaced := _unplaced(info):
            raise InputError(
                f"participant {participant}: no scalp position for {', '.join(unplaced)}. "
                "Name a montage (--montage) or leave those channels out (--drop-channel)"
            )
        return info

    def _space_matrix(self, epochs: mne.BaseEpochs, participant: str) -> tuple[list[str], Floats]:
        """The channels to read, and the matrix that makes referenced microvolts of them."""
        info, names = self._electrodes(epochs, participant), self.info.ch_names
        if differing := sorted(set(info.ch_names) ^ set(names)):
            raise InputError(
                f"participants {self.first_participant} and {participant} differ in the channels "
                f"{', '.join(differing)}. Interpolate them, or leave them out (--drop-channel)"
            )
        if len(info["bads"]) > len(names) / 2:
            raise InputError(f"participant {participant}: most channels are marked as bad")
        impulses = mne.EvokedArray(np.eye(len(names)), info, verbose="error")
        impulses.apply_proj(verbose="error")
        if info["bads"]:
            self.notes["Channels marked as bad were interpolated"].add(participant)
            impulses.interpolate_bads(verbose="error")
        if reference := self.settings.reference:
            if reference != "average" and not set(reference) <= set(names):
                raise InputError(
                    f"the reference {', '.join(reference)} must be among {', '.join(names)}"
                )
            impulses.set_eeg_reference(
                reference if reference == "average" else list(reference), verbose="error"
            )
        good = [index for index, name in enumerate(info.ch_names) if name not in info["bads"]]
        return [info.ch_names[i] for i in good], 1e6 * impulses.get_data(names)[:, good]

    def _time_matrices(self, epochs: mne.BaseEpochs, participant: str) -> tuple[Floats, Floats]:
        """From an epoch's samples to the window, and to the mean of its baseline."""
        low_pass = self.settings.low_pass_hz
        if low_pass and low_pass >= min(epochs.info["lowpass"], epochs.info["sfreq"] / 2):
            low_pass = None
        high_pass = self.high_pass_hz(epochs)
        if high_pass and high_pass >= epochs.info["sfreq"] / 2:
            raise InputError(
                f"participant {participant}: a high-pass at {high_pass:g} Hz leaves nothing of "
                f"epochs sampled at {epochs.info['sfreq']:g} Hz"
            )
        if high_pass:
            self.notes[
                f"As asked, the epochs were high-pass filtered at {high_pass:g} Hz, which can turn "
                "a late effect into a false early one. Filter the continuous recording instead"
            ].add(participant)
        axis = (epochs.info["sfreq"], epochs.tmin, len(epochs.times), high_pass, low_pass)
        if axis not in self._over_time:
            responses, times = _impulse_responses(axis, self.settings.sample_rate_hz)
            baseline = np.zeros(len(responses))
            if self.settings.baseline_s:
                before = _within(times, self.settings.baseline_s, "baseline", participant)
                baseline = responses[:, before].mean(axis=1)
            window = self._on_common_times(responses, times, participant)
            self._over_time[axis] = window - baseline[:, None], baseline
        return self._over_time[axis]

    def _on_common_times(self, responses: Floats, times: Floats, participant: str) -> Floats:
        if not len(self.times):
            self.times = times[_within(times, self.settings.window_s, "window", participant)]
        step = times[1] - times[0]
        if self.times[0] < times[0] - step or self.times[-1] > times[-1] + step:
            raise InputError(
                f"participant {participant}: the epochs run from {times[0]:.3f} to "
                f"{times[-1]:.3f} s, short of the {self.times[0]:.3f} to {self.times[-1]:.3f} s "
                f"of participant {self.first_participant}. Narrow the window (--window)"
            )
        # People recorded at other rates have their samples between those of the first person.
        return np.ascontiguousarray(CubicSpline(times, responses, axis=1)(self.times))


def _unplaced(info: mne.Info) -> list[str]:
    return [ch["ch_name"] for ch in info["chs"] if not np.linalg.norm(ch["loc"][:3]) > 0]


def _within(times: Floats, span_s: tuple[float, float], name: str, participant: str) -> Integers:
    inside = np.flatnonzero((times > span_s[0] - 1e-9) & (times < span_s[1] + 1e-9))
    if len(inside) < 2:
        raise InputError(
            f"participant {participant}: the epochs run from {times[0]:.3f} to {times[-1]:.3f} s, "
            f"with under 2 samples in the {name} of {span_s[0]:g} to {span_s[1]:g} s"
        )
    return inside


def _impulse_responses(axis: TimeAxis, sample_rate_hz: float | None) -> tuple[Floats, Floats]:
    """What filtering and resampling make of each sample, shaped (samples, times), and the times."""
    rate_hz, start_s, n_samples, high_pass, low_pass = axis
    info = mne.create_info(1, rate_hz, "eeg")
    step = max(1, VALUES_PER_CHUNK // n_samples)
    responses = []
    for start in range(0, n_samples, step):
        units = np.eye(min(step, n_samples - start), n_samples, start)[:, None]
        impulses = mne.EpochsArray(units, info, tmin=start_s, verbose="error")
        if high_pass or low_pass:
            impulses.filter(high_pass, low_pass, verbose="error")
        if sample_rate_hz and sample_rate_hz < rate_hz:
            impulses.resample(sample_rate_hz, verbose="error")
        responses.append(impulses.get_data()[:, 0])
    return np.concatenate(responses), impulses.times
