"""The per-trial regressors. Needs no MNE."""

import pandas as pd

from rlwm.checks.history import with_history
from rlwm.eeg.settings import DEFAULT_MODEL
from rlwm.models import fit, latents
from rlwm.models.catalog import Model

_HISTORY = ["iteration", "previous_correct", "delay"]


def trial_regressors(
    trials: pd.DataFrame,
    model: str | Model = DEFAULT_MODEL,
    parameters: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The learning trials with `iteration`, `previous_correct`, `delay` and the model's latents.

    The model is fitted unless `parameters`, a table from `rlwm.fit`, is given.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    model : str or Model, optional
        A model, or its name.
    parameters : pandas.DataFrame, optional
        A parameter table, as `fit` gives it.

    Returns
    -------
    pandas.DataFrame
        A row for each learning trial.

    References
    ----------
    Collins & Frank (2018). Within- and across-trial dynamics of human EEG reveal cooperative
    interplay between reinforcement learning and working memory. doi:10.1073/pnas.1720963115

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("rlwm_2018", design="short")
    >>> int(rlwm.eeg.trial_regressors(trials)["iteration"].min())
    1
    """
    table = latents(trials, model, fit(trials, model) if parameters is None else parameters)
    history = with_history(trials)
    return table.assign(**{name: history[name].to_numpy() for name in ["correct", *_HISTORY]})
