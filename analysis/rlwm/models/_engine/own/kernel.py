"""Compile a lab's own loop so that it stands in for the recurrence, and explain its failures."""

import re
import threading
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, no_type_check

import joblib
import numba
import numpy as np
from numba.extending import register_jitable

from rlwm.errors import InputError
from rlwm.models import own as own_module
from rlwm.models._engine import layout as at
from rlwm.models._engine.layout import TEST_BETA, Floats, Trials
from rlwm.models._engine.own import one_lane, together
from rlwm.models._engine.own.functions import typed
from rlwm.models._engine.own.names import OPTIONS, fingerprint, rebound
from rlwm.models._engine.own.together import row_maker
from rlwm.models._engine.scale import input_names, scale_of
from rlwm.models._engine.simd import WIDTH, checksum, compiled, load, spread, store
from rlwm.models._engine.simd import lane as lane_of
from rlwm.models._engine.trial_arrays import TrialArrays
from rlwm.models.model import Model, OwnCode
from rlwm.models.own import described, respond, settle, softmax

_WHOLE = ("starts_block", "is_test", "block", "set_size", "n_actions", "stimulus")
_NOTED = at.LATENTS[:4]
TRIAL = np.dtype(
    [(name, np.int64) for name in (*_WHOLE, "_action", "_right")]
    + [(name, np.float64) for name in ("rt_ms", *_NOTED, "_feedback", "_likelihood")]
    + [(name, np.float64) for name in ("_draw", "_if_wrong", "_if_right")]
)
_N_COLUMNS, _N_LATENTS = at.BLOCK + 1, len(at.LATENTS)
_compiling = threading.Lock()
for _function in (respond, settle, softmax):
    register_jitable(error_model="numpy", forceinline=True)(_function)


class _NotCompiled(Exception):
    """Carries numba's first error past its later attempts, which would bury it."""


@compiled
def _fill(records: Any, trials: Trials, times: Floats, draws: Floats) -> None:
    for t in range(len(trials)):
        record, row = records[t], trials[t]
        record.starts_block, record.is_test = row[at.STARTS_BLOCK], row[at.IS_TEST]
        record.block, record.set_size, record.n_actions = (
            row[at.BLOCK],
            row[at.SET_SIZE],
            row[at.N_ACTIONS],
        )
        record.stimulus, record.rt_ms = row[at.STIMULUS], times[t, at.RT_MS]
        record._action, record._right = row[at.ACTION], row[at.RIGHT_ACTION]
        record._feedback, record._draw = row[at.REWARD], -1.0
        record.q = record.w = record.delta = record.wm_weight = record._likelihood = np.nan
        if row[at.ACTION] == at.DRAW:
            record._draw = draws[at.CHOICE, t]
            record._if_wrong, record._if_right = draws[at.IF_WRONG, t], draws[at.IF_RIGHT, t]


@compiled
def _set_lane(values: Floats, trials: Trials, inputs: Floats, lane: int) -> bool:
    """Write a lane's parameters for each trial, unless they only repeat those of lane 0."""
    k, differs = inputs.shape[1] - TEST_BETA, lane == 0
    for cell in range(len(inputs)):
        for i in range(TEST_BETA, inputs.shape[1]):
            differs |= inputs[cell, i, lane] != inputs[cell, i, 0]
    for t in range(len(trials) if differs else 0):
        for i in range(k):
            values[t * k + i] = inputs[trials[t, at.CELL], TEST_BETA + i, lane]
    return bool(differs)


@compiled
def _collect(records: Any, lane: int, likelihoods: Floats, draws: Floats, latents: Floats) -> bool:
    """Take a lane's results, and say whether every trial was answered."""
    answered = True
    for t in range(len(records)):
        record = records[t]
        answered &= record._likelihood > 0
        for to in range(lane, lane + 1 if lane else WIDTH):
            likelihoods[t, to] = record._likelihood
        if len(draws):
            draws[at.CHOICE, t] = record._action
        if len(latents):
            latents[t, 0], latents[t, 1], latents[t, 2] = record.q, record.w, record.delta
            latents[t, 3], latents[t, 4] = record.wm_weight, record._likelihood
        record._likelihood = np.nan
    return answered


@compiled
def _collect_all(noted: Floats, likelihoods: Floats) -> bool:
    """Take the results of all lanes, and say whether every trial was answered."""
    total = spread(0.0)
    for t in range(len(noted)):
        likelihood = load(noted, (t + 1) * noted.shape[1] - 1)
        store(likelihoods, t, likelihood)
        total += likelihood
    of_all = 0.0
    for lane in range(WIDTH):
        of_all += lane_of(total, lane)
    return not np.isnan(of_all)


def _parameter_record(model: Model) -> np.dtype[Any]:
    return np.dtype([(name, np.float64) for name in input_names(model)[TEST_BETA:]])


def address(model: Model) -> int:
    """Where the model's compiled loop is, for `likelihood.play` to call."""
    assert model.own
    with _compiling:
        try:
            return int(_kernel(model.own, _parameter_record(model)).address)
        except Exception as error:
            cause = error.__cause__ if isinstance(error, _NotCompiled) else error
            why = _without_jargon(cause or error, model.own.function.__code__.co_filename)
            raise InputError(f"Model {model.name} cannot be compiled. {why}") from error


def _finishes(function: Any, ways: Sequence[Mapping[int, object]], is_needed: bool) -> Any:
    """A compiled function that runs the loop, and says whether it finished.

    It takes the first way that compiles, and only if its caller is not in the cache.
    """

    @typed
    def finishes(trials: Any, parameters: Any) -> Any:
        for stand_ins in ways:
            version = rebound(function, stand_ins)
            try:
                loop = numba.njit((trials, parameters), no_cpython_wrapper=True, **OPTIONS)(version)
                break
            except Exception as error:
                if is_needed and stand_ins is ways[-1]:
                    raise _NotCompiled from error
        else:
            return lambda trials, parameters: False

        def attempt(trials: Any, parameters: Any) -> bool:
            try:
                loop(trials, parameters)
            except Exception:
                return False
            return True

        return attempt

    return finishes


@cache
def _kernel(own: OwnCode, record: np.dtype[Any]) -> Any:
    """The C function that `likelihood.play` calls. It gives a lane that failed, or -1."""
    assert record.names
    function, n_inputs = own.function, TEST_BETA + len(record.names)
    names = {
        "_run_one": _finishes(function, one_lane.STAND_INS, is_needed=True),
        "_run_all": _finishes(function, together.STAND_INS, is_needed=False),
        "_trial_row": row_maker((*_NOTED, "_likelihood")),
        "_parameter_row": row_maker(record.names),
        "_RECORD": record,
        "_N_INPUTS": n_inputs,
        "_IS_WHOLE": any(parameter.integer for parameter in own.parameters.values()),
    }
    # numba cannot cache a closure over functions, so the kernel gets them as global names.
    kernel = FunctionType(_play.__code__, globals() | names)
    engine = Path(__file__).parent
    ours = [path.read_bytes() for path in [*sorted(engine.glob("*.py")), Path(own_module.__file__)]]
    key = joblib.hash(
        [fingerprint(function), record, names["_IS_WHOLE"], ours, checksum(engine.parent)]
    )
    kernel.__qualname__ = f"own_model_{key}"
    signature = numba.int64(*[numba.types.voidptr] * 7, *[numba.int64] * 4)
    with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
        try:
            return numba.cfunc(signature, cache=True)(kernel)
        except RuntimeError:  # no folder can be written
            return numba.cfunc(signature)(kernel)


# `_kernel` gives each model's copy of `_play` its own values for these.
_run_one = _run_all = _trial_row = _parameter_row = _RECORD = _N_INPUTS = _IS_WHOLE = None


@no_type_check
def _play(
    of_trials,
    of_times,
    of_inputs,
    of_out,
    of_draws,
    of_latents,
    of_apart,
    n,
    n_cells,
    n_draws,
    n_noted,
):
    """Run all lanes together if the loop allows it, and otherwise one after another."""
    trials = numba.carray(of_trials, (n, _N_COLUMNS), np.int32)
    inputs = numba.carray(of_inputs, (n_cells, _N_INPUTS, WIDTH), np.float64)
    likelihoods = numba.carray(of_out, (n, WIDTH), np.float64)
    draws = numba.carray(of_draws, (n_draws, n), np.float64)
    latents = numba.carray(of_latents, (n_noted, _N_LATENTS), np.float64)
    lanes_part = numba.carray(of_apart, 1, np.bool_)
    records = np.empty(n, TRIAL)
    _fill(records, trials, numba.carray(of_times, (n, 3), np.float64), draws)
    if _IS_WHOLE:
        for cell in range(n_cells):
            for lane in range(WIDTH):
                inputs[cell, at.CAPACITY, lane] = np.rint(inputs[cell, at.CAPACITY, lane])
    if not lanes_part[0]:
        noted = np.full((n, len(_NOTED) + 1, WIDTH), np.nan)
        # No comprehensions: with one, numba drops writes to arrays that nothing here reads again.
        own_trials, values = [], []
        for t in range(n):
            own_trials.append(_trial_row(records[t], noted[t]))
            values.append(_parameter_row(None, inputs[trials[t, at.CELL], TEST_BETA:]))
        if _run_all(own_trials, values) and _collect_all(noted, likelihoods):
            return -1
        # numba does not free a function's arrays when it raises, so this must not be tried again.
        lanes_part[0] = True
    parameters = np.empty(n, _RECORD)
    for lane in range(WIDTH):
        if not _set_lane(parameters.view(np.float64), trials, inputs, lane):
            continue
        finished = _run_one(records, parameters)
        if not (_collect(records, lane, likelihoods, draws, latents) and finished):
            likelihoods[0, lane] = np.nan
            return lane
    return -1


def _without_jargon(error: BaseException, file: str) -> str:
    """The first thing that numba has to say, and the line of the lab's file that it points at."""
    text = re.sub(r"\x1b\[[0-9;]*m|Failed in \w+ mode pipeline.*", "", str(error))
    what = next((line.strip() for line in text.splitlines() if line.strip()), type(error).__name__)
    what = re.sub(r" of type (unaligned array\()?Record.*", "", what)
    if isinstance(error, KeyError):
        return f"{Path(file).name}: {what} is neither a parameter nor a field of a trial."
    line = re.search(rf'{re.escape(Path(file).name)}(?:", line | \()(\d+)', text)
    where = Path(file).name + (f", line {line[1]}" if line else "")
    return f"{where}: {what[:300].rstrip('.:')}. A model may use numbers, numpy arrays and loops."


def explained(model: Model, session: TrialArrays, values: Mapping[str, float]) -> InputError:
    """Why the loop failed at these values, from running it once more as plain Python."""
    assert model.own
    scale, rows = scale_of(model, session.cells, continuous=True), session.rows_for(model)
    records, record = np.zeros(len(rows.trials), TRIAL), _parameter_record(model)
    _fill(records, rows.trials, rows.times, at.NO_DRAWS)
    inputs = scale.inputs(values)[rows.trials[:, at.CELL], TEST_BETA:]
    parameters = np.ascontiguousarray(inputs).view(record).ravel()
    why = "it did not call respond on every trial"
    try:
        with np.errstate(all="ignore"):
            model.own.function(records.view(np.recarray), parameters.view(np.recarray))
    except Exception as error:
        why = described(error, model.own.function.__code__.co_filename)
    else:
        if not np.isnan(records["_likelihood"]).any():
            why = "it raised an error that plain Python does not repeat on these choices"
    who = f" for participant {session.label}" if session.label else ""
    held = ", ".join(f"{name}={values[name]:.6g}" for name in scale.names)
    return InputError(f"Model {model.name} failed{who}: {why}. The values were {held}.")
