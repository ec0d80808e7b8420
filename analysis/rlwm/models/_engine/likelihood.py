"""The seam: each trial's likelihood under any model, for eight parameter vectors at once."""

from typing import Any, NamedTuple

import numpy as np

from rlwm.models._engine.layout import Flags, Floats, Integers, Mechanisms, Trials
from rlwm.models._engine.response_times import add_times
from rlwm.models._engine.simd import (
    WIDTH,
    Lanes,
    any_negative,
    call_at,
    call_with,
    compiled,
    helper,
    inlined,
    load,
    log,
    spread,
    store,
)

_RESCALE_BELOW = 1e-120


class Problem(NamedTuple):
    """Sessions under one model, with room to work in. Not for sharing by threads."""

    trials: Trials  # of all sessions, one after another
    times: Floats
    edges: Integers  # (sessions + 1,): the row at which each session starts
    mechanisms: Mechanisms
    constants: Floats  # (inputs,): the value of each input that no parameter drives
    sources: Integers  # (cells, inputs): the coordinate that drives each input, or -1
    ranges: Floats  # (coordinates, 2): the values at shares of 0 and 1
    anchors: Integers  # (coordinates,): a coordinate whose value replaces that at 1, or -1
    order: Integers  # the coordinates, each after its anchor
    groups: Integers  # (coordinates,): those of one group act in different cells, and share a lane
    members: Integers  # (cells, groups): the coordinate of each group that acts there, or -1
    n_choice_groups: int  # the groups after these act on response times alone
    weighing: Integers  # the coordinates of capacity and reliance, if they share a lane
    set_sizes: Integers  # (cells,)
    values: Floats  # (coordinates, lanes)
    inputs: Floats  # (cells, inputs, lanes)
    choices: Floats  # (passes, trials, lanes): the likelihoods before `+rt`
    likelihoods: Floats  # (passes, trials, lanes)
    moments: Floats  # (cells, passes * lanes, passes * lanes)
    failure: Floats  # where a lab's own code failed: 1 + the session, then the coordinates' values
    lanes_part: Flags  # (sessions,): whether that code must run one lane at a time
    no_draws: Floats
    no_latents: Floats


@compiled
def play(
    trials: Trials,
    times: Floats,
    mechanisms: Mechanisms,
    inputs: Floats,
    lanes_alike: bool,
    choices: Floats,
    likelihoods: Floats,
    draws: Floats,
    latents: Floats,
    lanes_part: Flags,
) -> int:
    """Fill `likelihoods` as `run` does, for any model. Gives a lane that failed, or -1."""
    failed, of_choices = -1, choices if mechanisms.rt else likelihoods
    if mechanisms.address:
        arrays = (trials, times, inputs, of_choices, draws, latents, lanes_part)
        sizes = (len(trials), len(inputs), len(draws), len(latents))
        failed = call_at(mechanisms.address, arrays, sizes)
    elif len(trials):
        given = (trials, times, mechanisms, inputs, lanes_alike, of_choices, draws, latents)
        call_with(mechanisms.recurrence, given)
    if mechanisms.rt:
        add_times(trials, times, inputs, choices, likelihoods, draws)
    return failed


@inlined
def from_shares(problem: Problem) -> None:
    """Turn `problem.values` from shares of their ranges into natural units."""
    values, ranges, anchors = problem.values, problem.ranges, problem.anchors
    for n in range(len(values)):
        j = problem.order[n]
        end = load(values, anchors[j]) if anchors[j] >= 0 else spread(ranges[j, 1])
        store(values, j, ranges[j, 0] + (end - ranges[j, 0]) * load(values, j))


@inlined
def _set_inputs(problem: Problem) -> None:
    values, (n_cells, n_inputs) = problem.values, problem.sources.shape
    for cell in range(n_cells):
        for i in range(n_inputs):
            j = problem.sources[cell, i]
            value = load(values, j) if j >= 0 else spread(problem.constants[i])
            store(problem.inputs, cell * n_inputs + i, value)


@helper
def run_lanes(problem: Problem, session: Any, n_pass: Any, lanes_alike: Any) -> None:
    """Fill one pass of `problem.likelihoods` for `problem.values`.

    Callers pass numpy scalars, since numba would compile everything again for each literal.
    """
    _set_inputs(problem)
    start, stop = problem.edges[session], problem.edges[session + 1]
    trials, times = problem.trials[start:stop], problem.times[start:stop]
    inputs, choices, likelihoods = (
        problem.inputs,
        problem.choices[n_pass],
        problem.likelihoods[n_pass],
    )
    draws, latents = problem.no_draws, problem.no_latents
    if n_pass * WIDTH > problem.n_choice_groups:
        for t in range(len(trials)):
            store(choices, t, spread(problem.choices[0, t, 0]))
        add_times(trials, times, inputs, choices, likelihoods, draws)
        return
    mechanisms, lanes_part = problem.mechanisms, problem.lanes_part[session:]
    lane = play(
        trials,
        times,
        mechanisms,
        inputs,
        lanes_alike,
        choices,
        likelihoods,
        draws,
        latents,
        lanes_part,
    )
    if lane >= 0 and not problem.failure[0]:
        problem.failure[0] = 1 + session
        for j in range(len(problem.values)):
            problem.failure[1 + j] = problem.values[j, lane]


@helper
def total(likelihoods: Floats, start: Any, stop: Any) -> Lanes:
    """The log likelihood of these rows, with a logarithm only when a product would underflow."""
    summed, product = spread(0.0), spread(1.0)
    for t in range(start, stop):
        product *= load(likelihoods, t)
        if any_negative(product - _RESCALE_BELOW):
            summed, product = summed + log(product), spread(1.0)
    return summed + log(product)


@inlined
def session_total(problem: Problem, session: Any) -> Lanes:
    n_trials = problem.edges[session + 1] - problem.edges[session]
    return total(problem.likelihoods, np.int64(0), n_trials)
