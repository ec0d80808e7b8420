"""Small simulated recordings."""

import pytest

from rlwm.eeg import EegSettings, Effect, simulate_epochs

# MNE 1.13 reads metadata with a keyword that pandas 3.1 deprecates.
reads_metadata = pytest.mark.filterwarnings("ignore:The inplace keyword in DataFrame.set_index")

SMALL_CAP = {"montage": "biosemi16", "sample_rate_hz": 62.5}
QUICK = EegSettings(permutations=100, cluster_p=0.01)
STIMULUS_EFFECTS = [Effect("set_size", "Pz", 0.5, 8.0), Effect("q", "Fz", 0.3, 120.0)]
FEEDBACK_EFFECTS = [Effect("delta", "Cz", 0.25, 300.0)]


def epochs_by_person(regressors, effects=(), lock="stimulus"):
    return {
        person: simulate_epochs(own, effects, lock=lock, seed=(n, lock == "feedback"), **SMALL_CAP)
        for n, (person, own) in enumerate(regressors.groupby("participant"))
    }
