"""Many sessions under one model, for compiled samplers.

Parameters are on the unbounded scale: the logistic of a coordinate is its share of its range.
"""

from collections.abc import Sequence

import numpy as np

from rlwm.models._engine.layout import CELL, STARTS_BLOCK, Floats
from rlwm.models._engine.likelihood import Problem, from_shares, run_lanes, session_total, total
from rlwm.models._engine.objective import derivatives
from rlwm.models._engine.problem import check, new_problem
from rlwm.models._engine.scale import scale_of
from rlwm.models._engine.simd import compiled, exp, inlined, load, store
from rlwm.models._engine.trial_arrays import TrialArrays
from rlwm.models.model import Model


class Bank:
    """`names` are the parameters of all sessions together, and `has` says which each one has.

    A capacity is continuous here.
    """

    def __init__(self, sessions: Sequence[TrialArrays], model: Model) -> None:
        for session in sessions:
            session.require_modelled()
        self.sessions, self.model = sessions, model
        cells = tuple(sorted({cell for session in sessions for cell in session.cells}))
        self.scale = scale_of(model, cells, continuous=True)
        self.names = list(self.scale.names)
        own = (model.parameter_names(session.set_sizes, session.conditions) for session in sessions)
        self.has = np.array([[name in names for name in self.names] for names in own], bool)

        rows = [session.rows_for(model) for session in sessions]
        self._edges = np.cumsum([0, *(len(arrays.trials) for arrays in rows)], dtype=np.int64)
        self._trials = np.concatenate([arrays.trials for arrays in rows])
        self._times = np.concatenate([arrays.times for arrays in rows])
        for session, start, stop in zip(sessions, self._edges, self._edges[1:], strict=False):
            places = np.array([cells.index(cell) for cell in session.cells], np.int32)
            self._trials[start:stop, CELL] = places[self._trials[start:stop, CELL]]
        self._lanes_part = np.zeros(len(sessions), bool)
        self.n_blocks = np.array(
            [arrays.trials[:, STARTS_BLOCK].sum() for arrays in rows], np.int64
        )

    def problem(self) -> Problem:
        """What the functions below take. Each thread needs its own, and they share the trials."""
        return new_problem(self.scale, self._trials, self._times, self._edges, self._lanes_part)

    def check(self, problem: Problem) -> None:
        """Raise an InputError if a lab's own code has failed, and so given NaN."""
        check(problem, self.scale, self.sessions)


@inlined
def _run(problem: Problem, session: int, x: Floats) -> None:
    for j in range(len(problem.values)):
        store(problem.values, j, 1.0 / (1.0 + exp(0.0 - load(x, j))))
    from_shares(problem)
    run_lanes(problem, np.int64(session), np.int64(0), np.bool_(False))


@compiled
def log_likelihood(problem: Problem, session: int, x: Floats, out: Floats) -> None:
    """Fill `out` (lanes,) for `x` (coordinates, lanes). Both must be contiguous."""
    _run(problem, session, x)
    store(out, 0, session_total(problem, np.int64(session)))


@compiled
def block_log_likelihoods(problem: Problem, session: int, x: Floats, out: Floats) -> None:
    """Fill `out` (blocks, lanes). A block's test trials count with it."""
    _run(problem, session, x)
    trials = problem.trials[problem.edges[session] : problem.edges[session + 1]]
    block, start = 0, np.int64(0)
    for stop in range(1, len(trials) + 1):
        if stop == len(trials) or trials[stop, STARTS_BLOCK]:
            store(out, block, total(problem.likelihoods, start, stop))
            block, start = block + 1, np.int64(stop)


@compiled
def information(problem: Problem, session: int, x: Floats, slope: Floats, curve: Floats) -> float:
    """The log likelihood at `x`. Fills its gradient, and the outer product of the trials' own."""
    nll = derivatives(problem, np.int64(session), x, 0.0, slope, curve)
    for j in range(len(slope)):
        slope[j] = -slope[j]
    return -nll
