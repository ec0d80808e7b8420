"""Everyone's epochs, matched to their trials and handed out one person at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rlwm.checks.history import Floats
from rlwm.eeg._matching import Match, check_rules_agree, match_epochs
from rlwm.eeg._preprocessing import Preprocessor
from rlwm.eeg._recordings import EpochSource, Recording, open_recording
from rlwm.eeg._regression import MIN_TRIALS, design_matrix, enters_regression
from rlwm.eeg.settings import EegSettings, Lock
from rlwm.errors import InputError

_CORRECTED_ALREADY = (
    "The feedback-locked epochs were baseline-corrected before, so late activity from the stimulus "
    "can pass for an effect of feedback. Cut them without a baseline"
)


@dataclass(frozen=True)
class Voltages:
    rows: pd.Index
    """The label of each epoch's trial."""
    microvolts: Floats
    """Shaped (epochs, channels, times)."""


def _of_the_stimulus(baseline: Floats, trials: pd.DataFrame) -> Floats:
    """The part of each feedback's baseline that the trial's regressors predict.

    That is late activity from the stimulus. Subtracted with the rest, it would come back with the
    opposite sign as an effect on the whole feedback-locked epoch.
    """
    predicted, kept = np.zeros(baseline.shape), enters_regression(trials)
    if kept.sum() >= MIN_TRIALS:
        design = design_matrix(trials[kept], "feedback").to_numpy()
        fitted = design @ np.linalg.lstsq(design, baseline[kept, :, 0])[0]
        predicted[kept, :, 0] = fitted - fitted.mean(axis=0)
    return predicted


class Cohort:
    """Add everyone first: that reads no voltages from FIF files, so a fault shows at once."""

    def __init__(self, sources: dict[Lock, EpochSource], settings: EegSettings) -> None:
        self.sources, self.settings = sources, settings
        self.preprocessors: dict[Lock, Preprocessor] = {}
        self.matches: dict[Lock, dict[str, Match]] = {lock: {} for lock in sources}
        self.onsets_s: dict[Lock, list[pd.Series]] = {lock: [] for lock in sources}
        self._channels_seen: set[str] = set()
        self._shares_baseline = (
            "feedback" in sources
            and settings.feedback_baseline == "stimulus"
            and settings.baseline_s is not None
        )

    def add(self, participant: str, trials: pd.DataFrame) -> None:
        for lock in self.sources:
            with open_recording(self.sources[lock], participant) as recording:
                self._add(recording, participant, trials, lock)

    def check(self) -> None:
        for lock, matches in self.matches.items():
            check_rules_agree(matches, lock)
        if unknown := set(self.settings.drop_channels) - self._channels_seen:
            raise InputError(f"no file has a channel {', '.join(sorted(unknown))} to drop")
        channels = [each.info.ch_names for each in self.preprocessors.values()]
        if self._shares_baseline and channels[0] != channels[1]:
            raise InputError("a shared baseline needs the same channels in both kinds of epochs")

    def voltages(
        self, participant: str, regressors: pd.DataFrame
    ) -> Iterator[tuple[Lock, Voltages]]:
        stimulus_rows, stimulus_baseline = self.matches["stimulus"][participant].rows, None
        for lock, source in self.sources.items():
            match = self.matches[lock][participant]
            rows = match.rows
            with open_recording(source, participant) as recording:
                microvolts, baseline = self.preprocessors[lock].voltages(
                    recording.epochs, match.epochs, participant
                )
            del recording  # EEGLAB epochs are in memory whole, and the next are about to be.
            if stimulus_baseline is None:
                stimulus_baseline = baseline
            elif self._shares_baseline:
                partner = stimulus_rows.get_indexer(rows)
                microvolts += baseline - stimulus_baseline[partner]
                rows, microvolts = rows[partner >= 0], microvolts[partner >= 0]
            else:
                microvolts += _of_the_stimulus(baseline, regressors.loc[rows])
            yield lock, Voltages(rows, microvolts)

    def _add(
        self, recording: Recording, participant: str, trials: pd.DataFrame, lock: Lock
    ) -> None:
        epochs = recording.epochs
        self._channels_seen.update(epochs.ch_names)
        match = self.matches[lock][participant] = match_epochs(recording, trials, lock)
        self.onsets_s[lock].append(pd.Series(recording.onsets_s[match.epochs], match.rows))
        if lock not in self.preprocessors:
            self.preprocessors[lock] = Preprocessor(self.settings, epochs, participant)
        preprocessor = self.preprocessors[lock]
        preprocessor.add(epochs, participant)
        if lock == "feedback" and epochs.baseline:
            preprocessor.notes[_CORRECTED_ALREADY].add(participant)
        # Either step gives each epoch a zero of its own, and one's baseline is then mere noise in
        # the other, which the link regression would take for an effect.
        if self._shares_baseline and (epochs.baseline or preprocessor.high_pass_hz(epochs)):
            raise InputError(
                f"participant {participant}: feedback-locked epochs can take the stimulus's "
                "baseline only if neither kind was baseline-corrected or is high-pass filtered "
                "as epochs. Filter the continuous recording, and leave --high-pass out"
            )
