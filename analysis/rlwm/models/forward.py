"""Run a model at given parameter values: likelihood, latent values and choices."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlwm.errors import InputError
from rlwm.models._recurrence import ACTION, DRAW, INPUTS, LATENTS, WEIGHT, Floats, Mechanisms, run
from rlwm.models._simd import WIDTH
from rlwm.models._trial_arrays import TrialArrays, sessions
from rlwm.models.catalog import PARAMETERS, Model, Models, family_of, find_model, find_models
from rlwm.trials import learning_trials

Values = Mapping[Any, Any]
NO_DRAWS, NO_LATENTS = np.empty(0), np.empty((0, len(LATENTS)))


def mechanisms(model: Model, n_actions: int) -> Mechanisms:
    switches = (model.coupled, model.habit, model.dynamic_weight, model.wm_perseverates)
    return Mechanisms(n_actions, *map(bool, switches))


def fixed_inputs(model: Model) -> Floats:
    """The recurrence's inputs before any free parameter is set."""
    inputs = np.zeros(len(INPUTS))
    for name, value in {"beta": model.beta, **model.fixed}.items():
        inputs[[INPUTS.index(target) for target in PARAMETERS[name].drives]] = value
    return inputs


def checked_values(model: Model, set_sizes: tuple[int, ...], values: Values) -> dict[str, float]:
    """The model's free parameters, picked from `values`, which may hold other things too."""
    picked = {}
    for name in model.parameter_names(set_sizes):
        known = PARAMETERS[family_of(name)]
        if pd.isna(values.get(name)):
            raise InputError(f"Model {model.name} needs a value for {name}.")
        picked[name] = float(values[name])
        if not known.low <= picked[name] <= known.high:
            raise InputError(
                f"{name} is {picked[name]:g}, but it must lie in [{known.low:g}, {known.high:g}]."
            )
    if model.rl_decays_slower:
        both = {**model.fixed, **picked}
        if both["rl_decay"] > both["wm_decay"] + 1e-9:
            raise InputError(f"In model {model.name}, rl_decay must not exceed wm_decay.")
    return picked


class Agent:
    """A model with parameter values, facing one person's trials."""

    def __init__(self, session: TrialArrays, model: Model, values: Values) -> None:
        session.require_modelled()
        picked = checked_values(model, session.set_sizes, values)
        capacity = picked.get("capacity", model.fixed.get("capacity", np.inf))
        inputs = np.tile(fixed_inputs(model), (len(session.set_sizes), 1))
        for own, size in zip(inputs, session.set_sizes, strict=True):
            for name in model.parameter_names([size]):
                for target in PARAMETERS[family_of(name)].drives:
                    own[INPUTS.index(target)] = picked[name]
            own[WEIGHT] *= min(1, capacity / size)
        self._trials = session.trials
        self._mechanisms = mechanisms(model, session.n_actions)
        self._inputs = np.repeat(inputs[:, :, None], WIDTH, axis=2)
        self._likelihoods = np.empty((len(session.trials), WIDTH))

    def latents(self) -> Floats:
        """(trials, LATENTS) for the person's own choices."""
        values = np.empty((len(self._trials), len(LATENTS)))
        run(self._trials, self._mechanisms, self._inputs, True, self._likelihoods, NO_DRAWS, values)
        return values

    def negative_log_likelihood(self) -> float:
        return float(-np.log(self.latents()[:, LATENTS.index("choice_probability")]).sum())

    def choose(
        self, n_runs: int, rng: np.random.Generator, copied: NDArray[np.bool_] | None = None
    ) -> NDArray[np.int32]:
        """Actions from 0, (runs, trials). Where `copied`, they are the person's own."""
        trials = self._trials.copy()
        copied = np.zeros(len(trials), bool) if copied is None else copied
        trials[~copied, ACTION] = DRAW
        draws = rng.random((n_runs, len(trials)))
        for row in draws:
            run(trials, self._mechanisms, self._inputs, True, self._likelihoods, row, NO_LATENTS)
        return np.where(copied, trials[:, ACTION], draws.astype(np.int32))


def models_in(parameters: pd.DataFrame, models: Models) -> list[Model]:
    """`models`, or else those that the table names. A variant has to be passed, not named."""
    return find_models(parameters["model"].unique().tolist() if models is None else models)


def fitted_rows(parameters: pd.DataFrame, model: Model) -> dict[str, Values]:
    """This model's values in a parameter table, for each participant who has any."""
    return {label: row for label, row in _by_participant(parameters, model).items() if row}


def _by_participant(parameters: pd.DataFrame, model: Model) -> dict[str, Values]:
    if "participant" not in parameters:
        raise InputError("The parameter table has no column participant.")
    rows = parameters[parameters["model"] == model.name] if "model" in parameters else parameters
    if rows.empty:
        raise InputError(f"The parameter table has no row for model {model.name}.")
    if rows["participant"].duplicated().any():
        raise InputError(f"The parameter table has a participant twice for model {model.name}.")
    names = [name for name in rows if family_of(str(name)) in PARAMETERS]
    return {
        str(label): {name: value for name, value in zip(names, row, strict=True) if pd.notna(value)}
        for label, row in zip(rows["participant"], rows[names].to_numpy(object), strict=True)
    }


def _agents(
    learning: pd.DataFrame, model: Model, parameters: Values | pd.DataFrame, min_rt_ms: float | None
) -> Iterator[tuple[TrialArrays, Agent | None]]:
    """Each person with their agent, or with None if the table says that they were not fitted."""
    rows = _by_participant(parameters, model) if isinstance(parameters, pd.DataFrame) else None
    for session in sessions(learning, min_rt_ms):
        if rows is None:
            yield session, Agent(session, model, dict(parameters))
        elif session.label not in rows:
            raise InputError(f"The parameter table has no row for participant {session.label}.")
        else:
            yield (
                session,
                Agent(session, model, rows[session.label]) if rows[session.label] else None,
            )


def negative_log_likelihood(
    trials: pd.DataFrame,
    model: str | Model,
    parameters: Values | pd.DataFrame,
    *,
    min_rt_ms: float | None = None,
) -> float:
    """The NLL of the answered learning trials, summed over the participants in `trials`.

    `parameters` maps names to values, or is a parameter table with a row for each participant.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    model : str or Model
        A model, or its name.
    parameters : Values or pandas.DataFrame
        Values by name, or a parameter table.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.

    Returns
    -------
    float
        In natural logarithms.
    """
    model = find_model(model)
    total = 0.0
    for session, agent in _agents(learning_trials(trials), model, parameters, min_rt_ms):
        if agent is None:
            raise InputError(f"The parameter table has no values for participant {session.label}.")
        total += agent.negative_log_likelihood()
    return total


def latents(
    trials: pd.DataFrame,
    model: str | Model,
    parameters: Values | pd.DataFrame,
    *,
    min_rt_ms: float | None = None,
) -> pd.DataFrame:
    """The learning trials, with what the model held on each.

    `q` and `w` are the RL and WM values of the chosen key at the choice, `delta` the prediction
    error that followed, `wm_weight` the weight of WM in the choice, and `choice_probability`,
    `rl_probability` and `wm_probability` the chance of that key overall and by each system.
    They are empty on trials that the model skips, and for people who could not be fitted.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    model : str or Model
        A model, or its name.
    parameters : Values or pandas.DataFrame
        Values by name, or a parameter table.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.

    Returns
    -------
    pandas.DataFrame
        A row for each learning trial.
    """
    model, learning = find_model(model), learning_trials(trials)
    values = np.full((len(learning), len(LATENTS)), np.nan)
    for session, agent in _agents(learning, model, parameters, min_rt_ms):
        if agent is not None:
            values[session.rows][session.counted] = agent.latents()
    if not model.has_wm:
        values[:, [LATENTS.index("w"), LATENTS.index("wm_probability")]] = np.nan
    return learning.assign(model=model.name, **dict(zip(LATENTS, values.T, strict=True)))
