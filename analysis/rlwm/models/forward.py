"""Run a model at given parameter values: likelihood, latent values and choices."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rlwm.errors import InputError
from rlwm.models._engine import layout as at
from rlwm.models._engine.layout import LATENTS, NO_DRAWS, NO_LATENTS, Floats, Trials
from rlwm.models._engine.likelihood import play
from rlwm.models._engine.own.kernel import explained
from rlwm.models._engine.problem import aligned, mechanisms
from rlwm.models._engine.response_times import DEGREES_OF_FREEDOM
from rlwm.models._engine.scale import scale_of
from rlwm.models._engine.simd import WIDTH
from rlwm.models._engine.trial_arrays import TrialArrays, checked, sessions
from rlwm.models.catalog import Model, Models, find_model, find_models

Values = Mapping[Any, Any]


def checked_values(model: Model, session: TrialArrays, values: Values) -> dict[str, float]:
    """The model's free parameters, picked from `values`, which may hold other things too."""
    picked, scale = {}, scale_of(model, session.cells, continuous=True)
    for name in scale.names:
        known = model.known[model.family_of(name)]
        if pd.isna(values.get(name)):
            raise InputError(f"Model {model.name} needs a value for {name}.")
        picked[name] = float(values[name])
        if not known.low <= picked[name] <= known.high:
            raise InputError(
                f"{name} is {picked[name]:g}, but it must lie in [{known.low:g}, {known.high:g}]."
            )
    both = {**model.fixed, **picked}
    for greater, lesser in scale.orders:
        # Weights that rise with set size are never fitted, but they do make a model.
        if both[lesser] > both[greater] + 1e-9 and model.family_of(lesser) != "wm_weight":
            raise InputError(f"In model {model.name}, {lesser} must not exceed {greater}.")
    return picked


class Played(NamedTuple):
    """What a model did, (runs, trials). Actions count from 0."""

    actions: NDArray[np.int32]
    rt_ms: Floats | None
    test_actions: NDArray[np.int32]


class Agent:
    """A model with parameter values, facing one person's trials."""

    def __init__(self, session: TrialArrays, model: Model, values: Values) -> None:
        session.require_modelled()
        self._session, self._model, self._rows = session, model, session.rows_for(model)
        self._values = checked_values(model, session, values)
        self._scale = scale_of(model, session.cells, continuous=True)
        inputs = self._scale.inputs(self._values)
        self._inputs = np.repeat(inputs[:, :, None], WIDTH, axis=2)
        self._mechanisms = mechanisms(model)
        self._room = aligned(2, len(self._rows.trials), WIDTH)

    def _play(self, trials: Trials, draws: Floats, latents: Floats) -> None:
        given = trials, self._rows.times, self._mechanisms, self._inputs
        one_lane = np.ones(1, bool)
        if play(*given, True, self._room[0], self._room[1], draws, latents, one_lane) >= 0:
            raise explained(self._model, self._session, self._values)

    def latents(self) -> Floats:
        """(learning trials, LATENTS) for the person's own choices."""
        values = np.full((len(self._rows.trials), len(LATENTS)), np.nan)
        self._play(self._rows.trials, NO_DRAWS, values)
        return values[self._rows.learning]

    def negative_log_likelihood(self) -> float:
        self._play(self._rows.trials, NO_DRAWS, NO_LATENTS)
        return float(-np.log(self._room[1, :, 0]).sum())

    def choose(
        self,
        n_runs: int,
        rng: np.random.Generator,
        good: Floats,
        copied: NDArray[np.bool_] | None = None,
        by_run: pd.DataFrame | None = None,
    ) -> Played:
        """Simulate. Where `copied`, a learning trial's choice and feedback are the person's own.

        `good` is (2, learning trials): the chance of good feedback if wrong, and if right.
        `by_run` has a row of parameter values for each run, in place of the agent's own.
        """
        model, (trials, times, learning, test) = self._model, self._rows
        is_drawn = np.ones(len(trials), bool)
        is_drawn[learning] = True if copied is None else ~copied
        trials = trials.copy()
        trials[is_drawn, at.ACTION] = at.DRAW
        shape, keys = (n_runs, len(trials)), (n_runs, at.MAX_ACTIONS, len(trials))
        draws = np.empty((n_runs, at.STARTS + 2 * at.MAX_ACTIONS * model.races, len(trials)))
        draws[:, at.CHOICE] = rng.random(shape)
        chances = np.zeros((2, len(trials)))
        chances[:, learning] = good
        if (chances % 1).any():
            chances = rng.random((n_runs, *chances.shape)) < chances  # type: ignore[assignment]
        draws[:, at.IF_WRONG : at.IF_RIGHT + 1] = chances
        if model.rt:
            draws[:, at.TIME] = rng.standard_t(DEGREES_OF_FREEDOM, shape)
        if model.races:
            draws[:, at.TIME] = times[:, at.RT_MS]
            draws[:, at.STARTS : at.DRIFTS] = rng.random(keys)
            draws[:, at.DRIFTS :] = rng.standard_normal(keys)
        if by_run is not None:
            inputs = self._scale.inputs({name: by_run[name].to_numpy() for name in self._values})
        for n, run in enumerate(draws):
            if by_run is not None:
                self._inputs[:] = inputs[:, :, n, None]
            self._play(trials, run, NO_LATENTS)
        actions = np.where(is_drawn, draws[:, at.CHOICE].astype(np.int32), trials[:, at.ACTION])
        rt_ms = draws[:, at.TIME, learning] if model.has_rts else None
        return Played(actions[:, learning] if len(test) else actions, rt_ms, actions[:, test])


def models_in(parameters: pd.DataFrame, models: Models) -> list[Model]:
    """`models`, or else those that the table names."""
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
    names = [name for name in rows if model.family_of(str(name)) in model.families]
    return {
        str(label): {name: value for name, value in zip(names, row, strict=True) if pd.notna(value)}
        for label, row in zip(rows["participant"], rows[names].to_numpy(object), strict=True)
    }


def _agents(
    trials: pd.DataFrame, model: Model, parameters: Values | pd.DataFrame, min_rt_ms: float | None
) -> Iterator[tuple[TrialArrays, Agent | None]]:
    """Each person with their agent, or with None if the table says that they were not fitted."""
    rows = _by_participant(parameters, model) if isinstance(parameters, pd.DataFrame) else None
    for session in sessions(trials, min_rt_ms):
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
    """The NLL of the trials that a model describes, summed over the participants in `trials`.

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

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short")
    >>> best = rlwm.fit(trials, "classic")
    >>> nll = rlwm.negative_log_likelihood(trials, "classic", best)
    >>> bool(abs(nll - best["nll"].iloc[0]) < 0.001)
    True
    """
    model = find_model(model)
    total = 0.0
    for session, agent in _agents(checked(trials), model, parameters, min_rt_ms):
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
    `q_1`, `w_1` and so on are the values of every key. All are empty on trials that the model
    skips, and for people who could not be fitted.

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

    References
    ----------
    Collins & Frank (2018). Within- and across-trial dynamics of human EEG reveal cooperative
    interplay between reinforcement learning and working memory. doi:10.1073/pnas.1720963115

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short")
    >>> held = rlwm.latents(trials, "classic", rlwm.fit(trials, "classic"))
    >>> round(float(held["q"].iloc[0]), 2)  # before any feedback, one in three keys
    0.33
    """
    model, trials = find_model(model), checked(trials)
    learning = trials[trials["phase"] == "learning"].reset_index(drop=True)
    values, n_actions = np.full((len(learning), len(LATENTS)), np.nan), 0
    for session, agent in _agents(trials, model, parameters, min_rt_ms):
        n_actions = max(n_actions, session.n_actions)
        if agent is not None:
            values[session.rows][session.counted] = agent.latents()
    if not (model.has_wm or model.own):
        values[:, [LATENTS.index("w"), LATENTS.index("wm_probability")]] = np.nan
        values[:, at.ALL_W :] = np.nan
    columns = {
        name: column
        for name, column in zip(LATENTS, values.T, strict=True)
        if not name[-1].isdigit() or int(name[-1]) <= n_actions
    }
    return learning.assign(model=model.name, **columns)
