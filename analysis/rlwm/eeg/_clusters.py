"""Cluster-mass permutation tests over electrodes and time (Maris & Oostenveld 2007)."""

from collections.abc import Iterator
from dataclasses import dataclass

import mne
import numpy as np
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components

from rlwm.checks.history import Flags, Floats, Integers
from rlwm.eeg.settings import EegSettings

POINTS_PER_BATCH = 1_000_000


@dataclass(frozen=True)
class Cluster:
    points: Flags
    """Shape (channels, times)."""
    mass: float
    p: float


@dataclass(frozen=True)
class ClusterTest:
    t: Floats
    """Shape (channels, times)."""
    n_people: int
    clusters: list[Cluster]
    """The significant ones, heaviest first."""
    smallest_p: float

    @property
    def significant(self) -> Flags:
        points = np.zeros(self.t.shape, bool)
        for cluster in self.clusters:
            points |= cluster.points
        return points

    @property
    def mask(self) -> Floats:
        """The t values of significant clusters, and 0 elsewhere."""
        return self.t * self.significant


def adjacency_of(info: mne.Info) -> sparse.csr_array:
    """Which electrodes are neighbours, by triangulation."""
    with mne.use_log_level("error"):
        return sparse.csr_array(mne.channels.find_ch_adjacency(info, "eeg")[0])


def cluster_test(
    weights: Floats, adjacency: sparse.csr_array, settings: EegSettings
) -> ClusterTest:
    """Two-sided test of weights, shaped (people, channels, times), against 0."""
    # A flat channel, such as the reference, has a t of 0/0.
    with np.errstate(invalid="ignore"):
        t, found, p_values, _ = mne.stats.spatio_temporal_cluster_1samp_test(
            weights.transpose(0, 2, 1),
            threshold=_threshold(len(weights), settings),
            n_permutations=settings.permutations,
            adjacency=adjacency,
            rng=settings.seed,
            verbose="error",
        )
    t = np.nan_to_num(t.T)
    clusters = []
    for (times, channels), p in zip(found, p_values, strict=True):
        if p < settings.alpha:
            points = np.zeros(t.shape, bool)
            points[channels, times] = True
            clusters.append(Cluster(points, float(t[points].sum()), float(p)))
    clusters.sort(key=lambda cluster: -abs(cluster.mass))
    return ClusterTest(t, len(weights), clusters, float(min(p_values, default=1.0)))


def held_out_masks(
    weights: Floats, adjacency: sparse.csr_array, settings: EegSettings
) -> Iterator[Floats]:
    """For each person, the mask that `cluster_test` gives on the other people.

    Calling MNE once for each person would take most of the analysis. Here the sums of the
    sign-flipped weights are made once, and each fold takes its own person out of them.
    """
    n_people, *shape = weights.shape
    flat = weights.reshape(n_people, -1)
    neighbours = sparse.csr_array(mne.stats.combine_adjacency(adjacency, shape[1]))
    folds = [_Fold(squares, n_people - 1, neighbours, settings) for squares in _others(flat**2)]
    signs = _sign_flips(n_people, settings)
    largest = np.zeros((n_people, len(signs)))
    step = max(1, POINTS_PER_BATCH // flat.shape[1])
    for start in range(0, len(signs), step):
        batch = signs[start : start + step]
        sums = batch @ flat
        # Only a point whose sum is within one person's weight of a threshold can cross it.
        reach = np.min([f.least_sum - abs(own) for f, own in zip(folds, flat, strict=True)], axis=0)
        maps, points = np.nonzero(abs(sums) >= reach)
        near = sums[maps, points]
        for person, fold in enumerate(folds):
            without = near - batch[maps, person] * flat[person, points]
            kept, _, mass = fold.clusters(maps, points, without)
            np.maximum.at(largest[person], start + maps[kept], abs(mass))
    everywhere = np.arange(flat.shape[1])
    for fold, sums, null in zip(folds, _others(flat), largest, strict=True):
        kept, t, mass = fold.clusters(np.zeros_like(everywhere), everywhere, sums)
        # The margin lets the unflipped data count against themselves despite rounding.
        p = 1 - np.searchsorted(np.sort(null), abs(mass) * (1 - 1e-9)) / len(null)
        mask = np.zeros(len(everywhere))
        mask[kept] = t * (p < settings.alpha)
        yield mask.reshape(shape)


class _Fold:
    """Finds clusters among one set of people, in many sign-flipped maps at once."""

    def __init__(
        self, squares: Floats, n: int, neighbours: sparse.csr_array, settings: EegSettings
    ) -> None:
        self.squares, self.n, self.neighbours = squares, n, neighbours
        threshold = _threshold(n, settings)
        # Flipping signs leaves the sum of squares alone, so a threshold on t is one on the sum.
        least_sum = threshold * np.sqrt(n * squares / (n - 1 + threshold**2))
        self.least_sum = np.where(squares > 0, least_sum, np.inf)

    def clusters(
        self, maps: Integers, points: Integers, sums: Floats
    ) -> tuple[Integers, Floats, Floats]:
        """Which entries pass the threshold, their t, and the mass of the cluster of each.

        An entry is a point of a map with its sum over people, in order of map and then point.
        """
        kept = np.flatnonzero(abs(sums) > self.least_sum[points])
        maps, points, sums = maps[kept], points[kept], sums[kept]
        if not len(kept):
            return kept, sums, sums
        t = sums * np.sqrt((self.n - 1) / (self.n * self.squares[points] - sums**2))
        keys = maps * len(self.squares) + points
        source, beside = self.neighbours[points].nonzero()
        wanted = maps[source] * len(self.squares) + beside
        target = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        joined = (keys[target] == wanted) & (t[source] * t[target] > 0)
        edges = (np.ones(joined.sum()), (source[joined], target[joined]))
        _, labels = connected_components(sparse.coo_array(edges, shape=(len(t), len(t))))
        return kept, t, np.bincount(labels, weights=t).astype(float)[labels]


def _threshold(n_people: int, settings: EegSettings) -> float:
    return float(stats.t.isf(settings.cluster_p / 2, n_people - 1))


def _others(values: Floats) -> Floats:
    """Each row becomes the sum of the other rows."""
    sums: Floats = values.sum(axis=0) - values
    return sums


def _sign_flips(n_people: int, settings: EegSettings) -> Floats:
    """Rows of ±1, the first unflipped. They are all that exist, up to sign, if those are few."""
    if 2 ** (n_people - 1) <= 2 * settings.permutations:
        flipped = np.arange(2 ** (n_people - 1))[:, None] >> np.arange(n_people) & 1
    else:
        rng = np.random.default_rng(settings.seed)
        flipped = rng.integers(2, size=(settings.permutations, n_people))
        flipped[0] = 0
    return 1.0 - 2.0 * flipped
