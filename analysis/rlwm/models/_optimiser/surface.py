"""One session's likelihood under one model, as a surface to search."""

import numpy as np

from rlwm.models._engine.layout import CAPACITY, Floats, Integers
from rlwm.models._engine.objective import screen
from rlwm.models._engine.problem import check, new_problem
from rlwm.models._engine.scale import scale_of, to_shares
from rlwm.models._engine.trial_arrays import TrialArrays
from rlwm.models._optimiser.trust_region import Descents, descend
from rlwm.models.model import Model


class Surface:
    def __init__(self, session: TrialArrays, model: Model, lead: str = "") -> None:
        self.session, self.model = session, model
        self.scale = scale_of(model, session.cells, lead)
        self.k = len(self.scale.names)
        rows = session.rows_for(model)
        edges = np.array([0, len(rows.trials)], np.int64)
        self._problem = new_problem(self.scale, rows.trials, rows.times, edges, np.zeros(1, bool))
        self._work = np.zeros((5 + 2 * self.k, self.k))

    @property
    def capacities(self) -> list[float]:
        """The values to try for the model's integer, which in a built-in model is capacity.

        There, all from the largest set size up are alike.
        """
        if not self.model.integer:
            return [float(self.scale.wiring[0][CAPACITY])]
        largest = np.inf if self.model.own else max(self.session.set_sizes)
        offered = self.model.whole_values
        ample = [capacity for capacity in offered if capacity >= largest]
        return [float(capacity) for capacity in offered if capacity not in ample[1:]]

    def screen(self, points: Floats, capacity: float) -> Floats:
        """The NLL at each of (n, WIDTH) points."""
        nll = np.empty(points.shape[:2])
        screen(self._problem, to_shares(points).transpose(0, 2, 1).copy(), capacity, nll)
        check(self._problem, self.scale, [self.session])
        return nll

    def descend(
        self,
        points: Floats,
        capacities: Floats,
        tolerance: float,
        held: Integers | None = None,
        known: Descents | None = None,
        within: float = 0.0,
    ) -> Descents:
        """The local minimum below each point, after any `known`; see `trust_region.descend`."""
        n, k = points.shape
        descents = Descents(
            np.array(points, order="C"),
            np.array(capacities, np.float64),
            np.full(n, -1, np.int64) if held is None else held.astype(np.int64),
            np.zeros(n),
            np.zeros((n, k)),
            np.zeros((n, k, k)),
        )
        if known:
            descents = Descents._make(map(np.concatenate, zip(known, descents, strict=True)))
        descend(self._problem, descents, len(descents.costs) - n, tolerance, within, self._work)
        check(self._problem, self.scale, [self.session])
        return descents
