"""A lab's own model: a plain loop over trials, in a Python file. Imports no numba."""

import inspect
import keyword
import marshal
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlwm.errors import InputError
from rlwm.models.catalog import BUILT_IN, find_model
from rlwm.models.model import Model, OwnCode, digest
from rlwm.models.parameters import RESERVED_ENDINGS, RT_PARAMETERS, Parameter

MAX_PARAMETERS = 30
# How far rounding may take a probability below 0, and their sum from 1.
ROUNDING, SUM_TOLERANCE = 1e-12, 1e-6
# A choice that the model rules out must leave the likelihood a number.
LEAST_LIKELIHOOD = 1e-100
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")
_TAKEN = (
    *("participant", "person", "visit", "model", "n_trials", "n_parameters", "nll", "aic", "bic"),
    *("not_pinned_down", "note", "code", "condition", "test_beta", *RT_PARAMETERS),
)


def own_model(
    *, source: str = "this lab", plays_test: bool = False, **parameters: Parameter
) -> Callable[[Callable[..., Any]], Model]:
    """Make a model of a function `(trials, parameters)` that calls `respond` on every trial.

    The function's name is the model's, and the first line of its docstring the summary. It is
    compiled with numba when first used.

    Parameters
    ----------
    source : str, optional
        Whom the methods paragraph credits.
    plays_test : bool, default False
        Whether the loop also answers trials with `is_test`, so that the model takes `+test`.
    **parameters : Parameter
        The free parameters, by name.

    Returns
    -------
    Callable
        The decorator, which gives a `Model`.

    Examples
    --------
    >>> import rlwm
    >>> import numpy as np
    >>> @rlwm.own_model(liking=rlwm.Parameter("Liking for the first key", 0, 5))
    ... def prefers_first(trials, parameters):
    ...     for trial, p in zip(trials, parameters):
    ...         values = np.array([p.liking, 0.0, 0.0])
    ...         rlwm.respond(trial, rlwm.softmax(values))
    >>> prefers_first.name
    'prefers_first'
    """

    def as_model(function: Callable[..., Any]) -> Model:
        function = getattr(function, "py_func", function)
        name = function.__name__
        if not 0 < len(parameters) <= MAX_PARAMETERS:
            raise InputError(f"Model {name} needs 1 to {MAX_PARAMETERS} parameters.")
        for its_name, parameter in parameters.items():
            if not isinstance(parameter, Parameter):
                raise InputError(f'Model {name}: write {its_name}=Parameter("meaning", low, high).')
            reserved = its_name.rpartition("_")[2] in (*RESERVED_ENDINGS, "N", "CONDITION")
            if (
                reserved
                or its_name in _TAKEN
                or keyword.iskeyword(its_name)
                or not _NAME.fullmatch(its_name)
            ):
                raise InputError(f"Model {name}: tables cannot hold a parameter named {its_name}.")
        if sum(parameter.integer for parameter in parameters.values()) > 1:
            raise InputError(f"Model {name} can have only one parameter that is an integer.")
        if len(inspect.signature(function).parameters) != 2:
            raise InputError(f"Model {name} must take two arguments: trials and parameters.")
        summary = (inspect.getdoc(function) or "A lab's own model").splitlines()[0].rstrip(".")
        code = f"{name} {digest(_text_of(function) + repr(parameters).encode())}"
        own = OwnCode(function, parameters, plays_test)
        return _named(Model(name, source, summary, None, tuple(parameters), own=own, code=code))

    return as_model


def _text_of(function: Callable[..., Any]) -> bytes:
    try:
        return inspect.getsource(function).encode()
    except OSError:
        return marshal.dumps(function.__code__)


def _named(model: Model) -> Model:
    if model.name in BUILT_IN:
        raise InputError(f"A built-in model is named {model.name}. Give yours its own name.")
    if not _NAME.fullmatch(model.name):
        raise InputError(f'"{model.name}" cannot name a model. Use up to 40 letters, digits and _.')
    return find_model(model)


def load_models(path: str | Path) -> list[Model]:
    """Run a Python file, and give the models that it defines. Their names then work everywhere.

    Parameters
    ----------
    path : str or pathlib.Path
        A file that you trust, with a function marked `@rlwm.own_model` or a `variant` in it.

    Returns
    -------
    list of Model
        In the order of the file. Each one's `code` is the file's name and checksum.

    Examples
    --------
    >>> import rlwm
    >>> from pathlib import Path
    >>> _ = Path("mine.py").write_text('''
    ... import rlwm
    ... mine = rlwm.MODELS["rlwmi"].variant("unbiased", fix={"initial_bias": 0})
    ... ''')
    >>> [model.name for model in rlwm.load_models("mine.py")]
    ['unbiased']
    """
    path = Path(path)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return list(map(_named, _defined_in(path, content)))


@lru_cache(maxsize=64)
def _defined_in(path: Path, content: bytes) -> list[Model]:
    """Remembered, so that loading a file again does not compile it again."""
    module = ModuleType(f"_rlwm_model_{digest(content)[7:]}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    try:
        # Not by import, which would write beside the file and could run a stale copy of it.
        exec(compile(content, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{described(error, str(path))}.") from error
    defined = [
        model
        for name, model in vars(module).items()
        if isinstance(model, Model) and model.code and "+" not in model.name and name[0] != "_"
    ]
    if not defined:
        raise InputError(
            f"{path.name} defines no model. Mark a function with @rlwm.own_model(...), "
            "or assign a variant to a name."
        )
    code, defined = f"{path.name} {digest(content)}", list(dict.fromkeys(defined))
    if len({model.name for model in defined}) < len(defined):
        raise InputError(f"{path.name} has two models of one name. Give each its own.")
    return [replace(model, code=code) for model in defined]


def described(error: BaseException, file: str) -> str:
    """An error, with the last line of `file` that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file]
    what = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Path(file).name + (f", line {lines[-1]}" if lines else "") + f": {what.rstrip('.: ')}"


def softmax(values: NDArray[np.float64], beta: float = 1.0) -> NDArray[np.float64]:
    """Probabilities in proportion to exp(beta * values), which cannot overflow.

    Parameters
    ----------
    values : numpy.ndarray
        A value for each key.
    beta : float, default 1
        The inverse temperature.

    Returns
    -------
    numpy.ndarray
        A probability for each key.

    Examples
    --------
    >>> import rlwm
    >>> import numpy as np
    >>> rlwm.softmax(np.array([1.0, 0.0, 0.0]), 2.0).round(2).tolist()
    [0.79, 0.11, 0.11]
    """
    odds, most, total = np.empty(len(values)), -np.inf, 0.0
    for key in range(len(values)):
        most = max(most, beta * values[key])
    for key in range(len(values)):
        below = beta * values[key] - most
        odds[key] = 1.0 if below == 0 else np.exp(below)
        total += odds[key]
    for key in range(len(values)):
        odds[key] /= total
    return odds


def respond(trial: Any, probabilities: NDArray[np.float64]) -> tuple[int, float]:
    """Give a model's probabilities for a trial, and learn what happened on it.

    In a fit the key is the person's own. In a simulation it is drawn from the probabilities.

    Parameters
    ----------
    trial : numpy.record
        One of the `trials` that the model's function was given.
    probabilities : numpy.ndarray
        One for each key.

    Returns
    -------
    action : int
        The key, from 0.
    feedback : float
        1 for good feedback and 0 for bad.

    Examples
    --------
    >>> import rlwm
    >>> import numpy as np
    >>> @rlwm.own_model(liking=rlwm.Parameter("Liking for the first key", 0, 5))
    ... def prefers_first(trials, parameters):
    ...     for trial, p in zip(trials, parameters):
    ...         values = np.array([p.liking, 0.0, 0.0])
    ...         rlwm.respond(trial, rlwm.softmax(values))
    >>> int(rlwm.simulate(prefers_first, {"liking": 5})["action"].mode()[0])
    1
    """
    if len(probabilities) != trial.n_actions:
        raise ValueError("respond needs one probability for each key")
    return settle(trial, probabilities)


def settle(trial: Any, probabilities: Any) -> tuple[int, float]:
    total, action = 0.0, trial.n_actions - 1
    for key in range(trial.n_actions):
        if not probabilities[key] >= -ROUNDING:
            raise ValueError("a probability is NaN or negative")
        if total <= trial._draw < total + probabilities[key]:
            action = key
        total += probabilities[key]
    if not abs(total - 1) < SUM_TOLERANCE:
        raise ValueError("the probabilities do not add up to 1")
    if trial._draw >= 0:
        trial._action = action
        trial._feedback = trial._if_right if action == trial._right else trial._if_wrong
    trial._likelihood = max(probabilities[trial._action], LEAST_LIKELIHOOD)
    return trial._action, trial._feedback
