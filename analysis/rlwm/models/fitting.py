"""Maximum-likelihood fits, as a table with a row for each participant and model."""

import math
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Any

import pandas as pd
from pydantic import ValidationError
from tqdm import tqdm

from rlwm.errors import InputError
from rlwm.models._engine.layout import ACTION, RIGHT_ACTION
from rlwm.models._engine.parallel import in_threads
from rlwm.models._engine.simd import awaits_compiling
from rlwm.models._engine.trial_arrays import MIN_TRIALS, TrialArrays, checked, refusal, sessions
from rlwm.models._optimiser.intervals import profile
from rlwm.models._optimiser.search import polish, search
from rlwm.models._optimiser.surface import Surface
from rlwm.models._optimiser.trust_region import descend
from rlwm.models.catalog import (
    FitSettings,
    Model,
    Models,
    default_models,
    find_models,
    parameter_columns,
)

_LEADING = ["participant", "model", "n_trials", "n_parameters", "nll", "aic", "bic"]
_MAX_RESTARTS = 4


def fit(
    trials: pd.DataFrame,
    model: Models = None,
    *,
    min_rt_ms: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Fit one model, or several, to each participant's trials.

    Beside each parameter, `NAME_low` and `NAME_high` give its 95% profile-likelihood interval.
    `not_pinned_down` names those whose interval covers over half of their range. For someone who
    cannot be fitted, `nll` and the parameters are empty and `note` gives the reason. `code` says
    which release, and which file or variant, made the fit.

    A row depends only on that person's trials, the model, `min_rt_ms` and `seed`. `jobs` defaults
    to every core, and a progress bar shows on a terminal unless `progress` says otherwise.

    Parameters
    ----------
    trials : pandas.DataFrame
        The trial table, as `read_trials` gives it.
    model : Models, optional
        A model, its name, or several. By default, those of `default_models`.
    min_rt_ms : float, optional
        Skip trials whose RT is not above this, in ms. By default none is skipped.
    seed : int, default 0
        The same seed gives the same result.
    jobs : int, optional
        Threads to use. By default, one for each core.
    progress : bool, optional
        Whether to show a progress bar. By default, on a terminal.

    Returns
    -------
    pandas.DataFrame
        The parameter table: a row for each session and model.

    References
    ----------
    Wilson & Collins (2019). Ten simple rules for the computational modeling of behavioral data.
    doi:10.7554/eLife.49547

    Examples
    --------
    >>> import rlwm
    >>> trials = rlwm.simulate("classic", design="short", n_participants=4)
    >>> parameters = rlwm.fit(trials, "classic")
    >>> parameters["participant"].nunique()
    4
    """
    trials = checked(trials)
    models = find_models(default_models(trials) if model is None else model)
    try:
        FitSettings(min_rt_ms=min_rt_ms, seed=seed)
    except ValidationError as error:
        raise InputError("min_rt_ms and seed must be numbers from 0.") from error
    if idle := [model.name for model in models if set(model.free) <= {model.integer}]:
        raise InputError(f"Model {idle[0]} has no continuous parameter to fit.")
    everyone = list(sessions(trials, min_rt_ms))
    tasks = [(session, model) for session in everyone for model in models]
    rows = in_threads(lambda task: fit_person(*task, seed), tasks, jobs)
    hidden = None if progress is None else not progress
    return parameter_table(
        tqdm(rows, desc="Fitting", total=len(tasks), unit="fit", disable=hidden, leave=False)
    )


def parameter_table(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    rows = list(rows)
    names = parameter_columns(dict.fromkeys(column for row in rows for column in row))
    limits = [f"{name}_{end}" for name in names for end in ("low", "high")]
    columns = [*_LEADING, *names, *limits, "not_pinned_down", "note", "code"]
    return pd.DataFrame(rows, columns=columns)


@cache
def _release() -> str:
    return f"rlwm-lab {version('rlwm-lab')}"


def fit_person(session: TrialArrays, model: Model, seed: int) -> dict[str, Any]:
    n_trials = len(session.trials) + model.test * len(session.test_trials)
    k = len(model.parameter_names(session.set_sizes, session.conditions))
    row = {"participant": session.label, "model": model.name, "n_trials": n_trials}
    code = ", ".join(filter(None, [model.code, _release()]))
    row |= {"n_parameters": k, "not_pinned_down": "", "code": code}
    if reason := refusal(session, model):
        return row | {"note": f"Not fitted: {reason}."}
    nll, values, intervals = _estimate(Surface(session, model), seed)
    row |= {"nll": nll, "aic": 2 * nll + 2 * k, "bic": 2 * nll + k * math.log(n_trials), **values}
    for name, value in values.items():
        low, *_, high = (
            [math.nan] * 2 if model.is_biased(name) else sorted([*intervals[name], value])
        )
        row |= {f"{name}_low": low, f"{name}_high": high}
    loose = [name for name in parameter_columns(row) if _is_loose(model, name, *intervals[name])]
    return row | {"not_pinned_down": " ".join(loose), "note": _caution(session)}


def _estimate(
    surface: Surface, seed: int
) -> tuple[float, dict[str, float], dict[str, tuple[float, float]]]:
    modes = search(surface, seed)
    intervals, lowest = profile(surface, modes)
    for _ in range(_MAX_RESTARTS):
        # Walking the profiles sometimes crosses into a lower basin.
        if lowest.nll[0] > modes.nll[0] - 0.005:
            break
        modes = polish(surface, modes.join(lowest))
        intervals, lowest = profile(surface, modes)
    scale = surface.scale
    values = dict(zip(scale.names, scale.values(modes.points[0]).tolist(), strict=True))
    if surface.model.integer:
        values[surface.model.integer] = float(modes.capacities[0])
    return float(modes.nll[0]), values, intervals


def _is_loose(model: Model, name: str, low: float, high: float) -> bool:
    known = model.parameter(name)
    return high - low > (known.high - known.low) / 2


def _caution(session: TrialArrays) -> str:
    if len(set(session.trials[:, ACTION].tolist())) == 1:
        return "One key throughout, so the parameters do not describe learning."
    if (session.trials[:, ACTION] == session.trials[:, RIGHT_ACTION]).all():
        return "Every answer was right, even at first sight, which no learner can know."
    return ""


def is_first_run() -> bool:
    """Whether `warm_up` would compile, and leave the result for other processes."""
    return awaits_compiling(descend)


def warm_up() -> None:
    """Compile the recurrence, or load it from the cache, so that the next fit does not wait.

    Examples
    --------
    >>> import rlwm
    >>> rlwm.models.warm_up()
    """
    columns = dict.fromkeys(("block", "set_size", "stimulus", "action", "correct"), 1)
    trials = pd.DataFrame({"participant": "1", "trial": range(MIN_TRIALS), **columns})
    fit(trials, "classic", jobs=1, progress=False)
