"""What the EEG analysis returns."""

from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd

from rlwm.checks.history import Flags, Floats
from rlwm.eeg._clusters import ClusterTest
from rlwm.eeg.settings import EegSettings, Lock

CLUSTER_COLUMNS = (
    *("lock", "term", "start_s", "end_s", "channels", "p", "p_bonferroni", "mass"),
    *("peak_channel", "peak_s", "peak_t"),
)


@dataclass(frozen=True)
class LockResults:
    """The results of the stimulus-locked or of the feedback-locked epochs."""

    info: mne.Info
    """The electrodes and their positions."""
    times_s: Floats
    weights: dict[str, dict[str, Floats]]
    """By term and participant, shaped (channels, times)."""
    tests: dict[str, ClusterTest]
    """By term."""
    erps_uv: dict[tuple[str, str], Floats]
    """Corrected ERPs by term and level, averaged over people, shaped (channels, times)."""

    def peak(self, term: str, points: Flags | None = None) -> tuple[int, int]:
        """The channel and time of the largest |t| in the given points, or the heaviest cluster."""
        test = self.tests[term]
        if points is None:
            points = test.clusters[0].points if test.clusters else np.ones(test.t.shape, bool)
        return divmod(int(np.argmax(abs(test.t) * points)), len(self.times_s))

    def by_time(self, values: Floats, **labels: str) -> pd.DataFrame:
        """A map as a table with a row for each time point and a column for each electrode."""
        left = pd.DataFrame({**labels, "time_s": self.times_s.round(6)})
        return pd.concat(
            [left, pd.DataFrame(values.T.round(5), columns=self.info.ch_names)], axis=1
        )


@dataclass(frozen=True)
class EegResults:
    """What `analyze` found. Each table has the columns of the CSV file of its name.

    `tables` also gives `t_values`, with t at each electrode for each lock, term and time, and
    `corrected_erps`, with µV at each electrode for each lock, term, level and time.

    Attributes
    ----------
    matching : pandas.DataFrame
        For each person and lock: `matched_by`, `n_trials`, `n_epochs` and `n_regressed`.
    parameters : pandas.DataFrame
        The fit behind Q and δ. Its file is `eeg_parameters.csv`.
    indices : pandas.DataFrame
        Each learning trial, with its regressors and onsets, `swm`, `sq` and `fpe`.
    index_curves : pandas.DataFrame
        For each index, set size and iteration: `mean`, `se` and `n` across people, on correct
        trials.
    index_changes : pandas.DataFrame
        For each index and person: `low`, `high` and `low_minus_high`.
    index_tests, link : pandas.DataFrame
        For each index and contrast, or each analysis and term: `estimate`, `se`, `t`, `p` and `n`.
    link_weights : pandas.DataFrame
        The `estimate` for each person, analysis and term.
    link_correlations : pandas.DataFrame
        The `r` for each person and pair of regressors.
    """

    settings: EegSettings
    model: str
    locks: dict[Lock, LockResults]
    matching: pd.DataFrame
    parameters: pd.DataFrame
    indices: pd.DataFrame
    index_curves: pd.DataFrame
    index_changes: pd.DataFrame
    index_tests: pd.DataFrame
    link_weights: pd.DataFrame
    link: pd.DataFrame
    link_correlations: pd.DataFrame
    account: str | None
    """One of cooperative, competitive and undecided. None without an FPE at both loads."""
    notes: list[str]

    @property
    def clusters(self) -> pd.DataFrame:
        """The significant clusters. `p_bonferroni` also allows for the number of terms tested.

        The other columns are `lock`, `term`, `start_s`, `end_s`, `channels` (apart by spaces), `p`,
        `mass`, `peak_channel`, `peak_s` and `peak_t`.
        """
        n_tests = sum(len(results.tests) for results in self.locks.values())
        rows = []
        for lock, results in self.locks.items():
            names, times = np.array(results.info.ch_names), results.times_s.round(6)
            for term, test in results.tests.items():
                for cluster in test.clusters:
                    during = times[cluster.points.any(axis=0)]
                    channels = " ".join(names[cluster.points.any(axis=1)])
                    channel, time = results.peak(term, cluster.points)
                    size = (cluster.p, min(1.0, cluster.p * n_tests), cluster.mass)
                    peak = (names[channel], times[time], test.t[channel, time])
                    rows.append((lock, term, during[0], during[-1], channels, *size, *peak))
        return pd.DataFrame(rows, columns=list(CLUSTER_COLUMNS))

    @property
    def term_tests(self) -> pd.DataFrame:
        """A row for each lock and term, with `n`, `n_clusters` and `smallest_p`."""
        rows = [
            (lock, term, test.n_people, len(test.clusters), test.smallest_p)
            for lock, results in self.locks.items()
            for term, test in results.tests.items()
        ]
        return pd.DataFrame(rows, columns=["lock", "term", "n", "n_clusters", "smallest_p"])

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table, by the stem of its file."""
        t_values = [
            results.by_time(test.t, lock=lock, term=term)
            for lock, results in self.locks.items()
            for term, test in results.tests.items()
        ]
        erps = [
            results.by_time(erp, lock=lock, term=term, level=level)
            for lock, results in self.locks.items()
            for (term, level), erp in results.erps_uv.items()
        ]
        named = ("clusters", "term_tests", "matching", "indices", "index_curves", "index_changes")
        named_too = ("index_tests", "link", "link_weights", "link_correlations")
        return {
            **{name: getattr(self, name) for name in named + named_too},
            "eeg_parameters": self.parameters,
            "t_values": pd.concat(t_values),
            "corrected_erps": pd.concat(erps),
        }
