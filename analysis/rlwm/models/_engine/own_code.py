"""Compile a lab's own loop so that it stands in for the recurrence, and explain its failures."""

import re
import threading
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from rlwm.errors import InputError
from rlwm.models._engine import layout as at
from rlwm.models._engine.layout import TEST_BETA, Floats, Trials
from rlwm.models._engine.own_keys import with_keys_in_lanes
from rlwm.models._engine.scale import input_names, scale_of
from rlwm.models._engine.simd import WIDTH, compiled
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
_OPTIONS = {"boundscheck": True, "error_model": "numpy"}
_compiling = threading.Lock()
_jitable: set[Callable[..., Any]] = {respond, settle, softmax}
for _function in _jitable:
    register_jitable(error_model="numpy", forceinline=True)(_function)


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


def _parameter_record(model: Model) -> np.dtype[Any]:
    return np.dtype([(name, np.float64) for name in input_names(model)[TEST_BETA:]])


def address(model: Model) -> int:
    """Where the model's compiled loop is, for `_likelihood.play` to call."""
    assert model.own
    with _compiling:
        try:
            return int(_kernel(model.own, _parameter_record(model)).address)
        except Exception as error:
            why = _without_jargon(error, model.own.function.__code__.co_filename)
            raise InputError(f"Model {model.name} cannot be compiled. {why}") from error


def _allow_calls(function: Callable[..., Any]) -> None:
    """Let compiled code call the plain functions that are defined beside this one."""
    for name in function.__code__.co_names:
        called = function.__globals__.get(name)
        is_beside = isinstance(called, FunctionType) and called.__globals__ is function.__globals__
        if called and is_beside and called not in _jitable:
            _jitable.add(called)
            register_jitable(**_OPTIONS)(called)
            _allow_calls(called)


@cache
def _kernel(own: OwnCode, record: np.dtype[Any]) -> Any:
    _allow_calls(own.function)
    arrays = [numba.from_dtype(dtype)[::1] for dtype in (TRIAL, record)]
    compile_loop = numba.njit(tuple(arrays), no_cpython_wrapper=True, **_OPTIONS)
    try:
        loop = compile_loop(with_keys_in_lanes(own.function))
    except Exception:
        loop = compile_loop(own.function)
    n_inputs = TEST_BETA + record.itemsize // 8

    def runs_through(records: Any, parameters: Any) -> bool:
        try:
            loop(records, parameters)
        except Exception:
            return False
        return True

    attempt = numba.njit(runs_through)

    def kernel(  # type: ignore[no-untyped-def]
        of_trials, of_times, of_inputs, of_out, of_draws, of_latents, n, n_cells, n_draws, n_noted
    ):
        trials = numba.carray(of_trials, (n, _N_COLUMNS), np.int32)
        inputs = numba.carray(of_inputs, (n_cells, n_inputs, WIDTH), np.float64)
        likelihoods = numba.carray(of_out, (n, WIDTH), np.float64)
        draws = numba.carray(of_draws, (n_draws, n), np.float64)
        latents = numba.carray(of_latents, (n_noted, _N_LATENTS), np.float64)
        records, parameters = np.empty(n, TRIAL), np.empty(n, record)
        _fill(records, trials, numba.carray(of_times, (n, 3), np.float64), draws)
        for lane in range(WIDTH):
            if not _set_lane(parameters.view(np.float64), trials, inputs, lane):
                continue
            finished = attempt(records, parameters)
            if not (_collect(records, lane, likelihoods, draws, latents) and finished):
                likelihoods[0, lane] = np.nan
                return lane
        return -1

    return numba.cfunc(numba.int64(*[numba.types.voidptr] * 6, *[numba.int64] * 4))(kernel)


def _without_jargon(error: Exception, file: str) -> str:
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
