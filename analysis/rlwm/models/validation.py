"""Validation by simulation: each fitted model plays its person's own trials."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlwm.models._recurrence import GAP, RIGHT_ACTION, Integers
from rlwm.models._trial_arrays import sessions
from rlwm.models.catalog import Models
from rlwm.models.forward import Agent, fitted_rows, models_in
from rlwm.trials import learning_trials


class Runs(NamedTuple):
    participant: str
    model: str
    rows: slice  # the person's rows in `learning_trials(trials)`, misses included
    counted: Integers  # the positions among those rows that were played; the rest stay misses
    correct: NDArray[np.bool_]  # (runs, counted)


def validation_runs(
    trials: pd.DataFrame,
    parameters: pd.DataFrame,
    models: Models = None,
    *,
    n_runs: int = 100,
    min_rt_ms: float | None = None,
    seed: int = 0,
) -> Iterator[Runs]:
    """Simulated outcomes for one fitted person and model at a time, person by person.

    The first choice for each picture is the person's own (Collins & Frank 2018).

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    parameters : pandas.DataFrame
        A parameter table, as `fit` gives it.
    models : Models, optional
        The models to use, or their names. By default, all.
    n_runs : int, default 100
        Simulations of each session.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.
    seed : int, default 0
        The same seed gives the same result.

    Yields
    ------
    Runs
        The runs of one session and model.
    """
    fits = {model: fitted_rows(parameters, model) for model in models_in(parameters, models)}
    for session in sessions(learning_trials(trials), min_rt_ms):
        copied = session.trials[:, GAP] == 0
        for model, rows in fits.items():
            if session.label not in rows:
                continue
            rng = session.random_numbers(seed)
            actions = Agent(session, model, rows[session.label]).choose(n_runs, rng, copied)
            correct = actions == session.trials[:, RIGHT_ACTION]
            yield Runs(session.label, model.name, session.rows, session.counted, correct)
