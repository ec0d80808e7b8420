"""Validation by simulation: each fitted model plays its person's own trials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlwm.models._engine.layout import ACTION, CELL, GAP, REWARD, RIGHT_ACTION, Floats, Integers
from rlwm.models._engine.trial_arrays import TrialArrays, checked, sessions
from rlwm.models.catalog import Model, Models, find_model
from rlwm.models.forward import Agent, Values, fitted_rows, models_in


@dataclass(frozen=True)
class Runs:
    participant: str
    model: str
    rows: slice  # the person's rows in `learning_trials(trials)`, misses included
    counted: Integers  # the positions among those rows that were played; the rest stay misses
    correct: NDArray[np.bool_]  # (runs, counted)
    actions: NDArray[np.int32] | None = None  # (runs, counted), from 1
    rt_ms: Floats | None = None  # (runs, counted), for a model of response times
    test_rows: Integers | None = None  # as `counted`, among the person's test trials, for `+test`
    test_correct: NDArray[np.bool_] | None = None  # (runs, test_rows)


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

    The first choice for each picture is the person's own (Collins & Frank 2018). Feedback is
    as reliable as it was for that person in that condition.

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

    References
    ----------
    Wilson & Collins (2019). Ten simple rules for the computational modeling of behavioral data.
    doi:10.7554/eLife.49547

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> parameters = rlwm.fit(trials, "classic")
    >>> len(list(rlwm.models.validation_runs(trials, parameters, n_runs=10)))
    4
    """
    fits = {model: fitted_rows(parameters, model) for model in models_in(parameters, models)}
    for session in sessions(checked(trials), min_rt_ms):
        for model, rows in fits.items():
            if session.label in rows:
                yield _runs(session, model, rows[session.label], n_runs, seed)


def posterior_runs(
    trials: pd.DataFrame, model: str, draws: pd.DataFrame, min_rt_ms: float | None, seed: int
) -> Iterator[Runs]:
    """As `validation_runs`, with a run for each of a session's rows in `draws`."""
    found, rows = find_model(model), draws.groupby("participant").indices
    for session in sessions(checked(trials), min_rt_ms):
        own = draws.iloc[rows.get(session.label, [])]
        names = found.parameter_names(session.set_sizes, session.conditions)
        if len(own) and len(session.trials) and own[names].notna().all(axis=None):
            yield _runs(session, found, own.iloc[0].to_dict(), len(own), seed, own)


def _runs(
    session: TrialArrays,
    model: Model,
    values: Values,
    n_runs: int,
    seed: int,
    by_run: pd.DataFrame | None = None,
) -> Runs:
    copied, good = session.trials[:, GAP] == 0, _chances_of_good_feedback(session)
    rng = session.random_numbers(seed)
    played = Agent(session, model, values).choose(n_runs, rng, good, copied, by_run)
    correct = played.actions == session.trials[:, RIGHT_ACTION]
    where = session.label, model.name, session.rows, session.counted
    runs = Runs(*where, correct, played.actions + 1, played.rt_ms)
    if not model.test:
        return runs
    retained = played.test_actions == session.test_trials[:, RIGHT_ACTION]
    return replace(runs, test_rows=session.test_counted, test_correct=retained)


def _chances_of_good_feedback(session: TrialArrays) -> Floats:
    """(2, trials): after a wrong and after a right answer, as seen in each trial's condition."""
    trials, names = session.trials, [condition for _, condition in session.cells]
    condition = np.array([names.index(name) for name in names], np.int64)[trials[:, CELL]]
    outcome = (trials[:, ACTION] == trials[:, RIGHT_ACTION]).astype(np.int64)
    n, good = np.zeros((2, 2, len(names)))
    np.add.at(n, (outcome, condition), 1)
    np.add.at(good, (outcome, condition), trials[:, REWARD])
    return np.where(n > 0, good / n.clip(min=1), [[0], [1]])[:, condition]
