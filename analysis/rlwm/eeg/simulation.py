"""Simulated epochs with known effects, for checking the analysis and planning a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import mne
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from rlwm.checks.history import Floats, floats
from rlwm.eeg.settings import Lock
from rlwm.models import latents
from rlwm.models.catalog import Model

SCALP_SPREAD_M = 0.04
NOISE_SPREAD_M = 0.06
NOISE_MEMORY_S = 0.05
TRIAL_S = 4.0


@dataclass(frozen=True)
class Effect:
    """A bump in time and over the scalp whose height follows a column of the trials."""

    column: str
    channel: str
    peak_s: float
    microvolts: float
    """At the peak, for one unit of the column, in the average person."""
    width_s: float = 0.04


def account_values(
    trials: pd.DataFrame,
    account: Literal["cooperative", "competitive"],
    *,
    learning_rate: float = 0.1,
    eta: float = 0.5,
    largest_low_set_size: int = 3,
) -> pd.DataFrame:
    """`q` and `delta` along people's own choices, if WM acts on RL as the account says.

    WM is strong at low set sizes, where it scales RL's update by `eta` (competitive) or supplies
    1 - `eta` of its expectation (cooperative). At high set sizes it does neither.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    account : {'cooperative', 'competitive'}
        How WM acts on RL.
    learning_rate : float, default 0.1
        RL's learning rate.
    eta : float, default 0.5
        RL's share when WM is strong, from 0 to 1.
    largest_low_set_size : int, default 3
        Up to this set size, WM is strong.

    Returns
    -------
    pandas.DataFrame
        The learning trials, with `q` and `delta`.

    References
    ----------
    Collins & Frank (2018). Within- and across-trial dynamics of human EEG reveal cooperative
    interplay between reinforcement learning and working memory. doi:10.1073/pnas.1720963115

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("rlwm_2018", design="short")
    >>> values = rlwm.eeg.account_values(trials, "cooperative")
    >>> {"q", "delta"} <= set(values)
    True
    """
    coupled = {"cooperative": True, "competitive": False}[account]
    free = ("learning_rate_N", "wm_weight_N")
    model = Model(account, "", "", beta=1, free=free, coupled=coupled)
    values = {}
    for size in trials["set_size"].unique():
        share = eta if size <= largest_low_set_size else 1.0
        values[f"learning_rate_{size}"] = learning_rate * (1.0 if coupled else share)
        values[f"wm_weight_{size}"] = 1 - share
    return latents(trials, model, values)[["q", "delta"]]


def simulate_epochs(
    trials: pd.DataFrame,
    effects: Sequence[Effect] = (),
    *,
    lock: Lock = "stimulus",
    montage: str = "biosemi64",
    sample_rate_hz: float = 125.0,
    span_s: tuple[float, float] = (-0.2, 0.8),
    noise_uv: float = 10.0,
    seed: int | Sequence[int] = 0,
) -> mne.EpochsArray:
    """An epoch for each row of one person's `trial_regressors`, with block and trial as metadata.

    The noise is correlated between nearby electrodes and from one sample to the next. The size
    of each effect differs between people by 25%. Give every person and lock a seed of its own.

    Parameters
    ----------
    trials : pandas.DataFrame
        One session's rows of `trial_regressors`.
    effects : Sequence[Effect], optional
        What to plant.
    lock : Lock, default 'stimulus'
        The event at time 0.
    montage : str, default 'biosemi64'
        One of MNE's built-in montages.
    sample_rate_hz : float, default 125.0
        Samples a second.
    span_s : tuple[float, float], default (-0.2, 0.8)
        The first and last time of an epoch, in s.
    noise_uv : float, default 10.0
        The SD of the noise, in µV.
    seed : int or Sequence[int], default 0
        The same seed gives the same result.

    Returns
    -------
    mne.EpochsArray
        Shaped (trials, channels, times), in volts.

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("rlwm_2018", design="short")
    >>> regressors = rlwm.eeg.trial_regressors(trials)
    >>> len(rlwm.eeg.simulate_epochs(regressors)) == len(regressors)
    True
    """
    rng = np.random.default_rng(seed)
    info, distances_m = _cap(montage, sample_rate_hz)
    first, last = (round(edge_s * sample_rate_hz) for edge_s in span_s)
    times_s = np.arange(first, last) / sample_rate_hz
    microvolts = noise_uv * _noise(rng, len(trials), distances_m, len(times_s), sample_rate_hz)
    for effect in effects:
        scalp = _bell(distances_m[info.ch_names.index(effect.channel)], SCALP_SPREAD_M)
        course = _bell(times_s - effect.peak_s, effect.width_s)
        values = floats(trials[effect.column])
        heights = np.nan_to_num(values - np.nanmean(values))[:, None, None]
        microvolts += rng.normal(1, 0.25) * effect.microvolts * heights * np.outer(scalp, course)
    onsets_s = TRIAL_S * np.arange(1, len(trials) + 1)
    if lock == "feedback":
        onsets_s += np.nan_to_num(floats(trials["rt_ms"]) / 1000, nan=1.4).clip(max=3) + 0.3
    events = np.zeros((len(trials), 3), int)
    events[:, 0], events[:, 2] = np.round(onsets_s * sample_rate_hz), 1
    return mne.EpochsArray(
        microvolts * 1e-6,
        info,
        events,
        tmin=times_s[0],
        event_id={lock: 1},
        metadata=trials[["block", "trial"]].reset_index(drop=True),
        verbose="error",
    )


@cache
def _cap(montage: str, sample_rate_hz: float) -> tuple[mne.Info, Floats]:
    """The electrodes, and the distances between them."""
    layout = mne.channels.make_standard_montage(montage)
    info = mne.create_info(layout.ch_names, sample_rate_hz, "eeg").set_montage(layout)
    positions = [channel["loc"][:3] for channel in info["chs"]]
    return info, cdist(positions, positions)


def _noise(
    rng: np.random.Generator, n_epochs: int, distances_m: Floats, n_times: int, rate_hz: float
) -> Floats:
    """Unit variance, with correlations that fall exponentially with distance and with lag."""
    carried = np.exp(-1 / (rate_hz * NOISE_MEMORY_S))
    shocks = rng.standard_normal((n_epochs, len(distances_m), n_times))
    shocks[..., 1:] *= np.sqrt(1 - carried**2)
    mixing = np.linalg.cholesky(np.exp(-distances_m / NOISE_SPREAD_M))
    return np.asarray(mixing @ lfilter([1.0], [1.0, -carried], shocks))


def _bell(offsets: Floats, width: float) -> Floats:
    return np.exp(-0.5 * (offsets / width) ** 2)
