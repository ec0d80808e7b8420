"""A model's parameters as coordinates: their ranges, and the inputs that each one drives."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np

from rlwm.errors import InputError
from rlwm.models._engine.layout import CAPACITY, INPUTS, SHARED_INPUTS, Floats, Integers
from rlwm.models._engine.objective import EDGE, MARGIN
from rlwm.models._engine.simd import WIDTH
from rlwm.models.model import Model
from rlwm.models.parameters import RT_PARAMETERS

# A set size and a condition, or "" for none: what a parameter can be freed by.
Cell = tuple[int, str]
# An input that no parameter sets is 0, unless it has a default or follows another.
_DEFAULTS = {"capacity": np.inf, "wm_learning_rate": 1.0}
_FOLLOWS = {
    "negative_learning_rate": "learning_rate",
    "wm_negative_learning_rate": "wm_learning_rate",
}


def to_shares(points: Floats) -> Floats:
    """From the search scale to shares of each range, which are exactly 0 and 1 at the edges."""
    shares = (1 + 2 * MARGIN) / (1 + np.exp(-points)) - MARGIN
    return np.where(np.abs(points) >= EDGE - 1e-12, points > 0, shares)


def from_shares(shares: Floats) -> Floats:
    shares = np.clip(shares, 0, 1)
    return np.clip(np.log((shares + MARGIN) / (1 + MARGIN - shares)), -EDGE, EDGE)


def input_names(model: Model) -> tuple[str, ...]:
    if not model.own:
        return INPUTS
    # The search holds one input at whole values, so a lab's own integer takes capacity's place.
    integers = [name for name, parameter in model.own.parameters.items() if parameter.integer]
    shared = (*SHARED_INPUTS[:CAPACITY], *integers) if integers else SHARED_INPUTS
    return tuple(dict.fromkeys((*shared, *model.own.parameters)))


class Scale:
    """The map between a model's parameters and shares of their ranges.

    Of two parameters that keep an order, one is a share of the range that the other leaves it,
    which is its anchor. `lead` names one that must have no anchor, so that it can be held at a
    value. The model's integer is no coordinate, unless `continuous`.
    """

    def __init__(
        self, model: Model, cells: tuple[Cell, ...], lead: str = "", continuous: bool = False
    ) -> None:
        self.model, self.cells = model, cells
        sizes, conditions = (
            [size for size, _ in cells],
            [condition for _, condition in cells if condition],
        )
        if model.by_condition and len(conditions) < len(cells):
            raise InputError(f"Model {model.name} needs a condition for every block.")
        apart = "" if continuous else model.integer
        self.names = [name for name in model.parameter_names(sizes, conditions) if name != apart]
        if len(set(self.names)) < len(self.names):
            raise InputError(f"Model {model.name}: a condition gives two parameters one name.")
        known = [model.parameter(name) for name in self.names]
        self.ranges = np.array(
            [(parameter.low, parameter.high) for parameter in known], float
        ).reshape(-1, 2)
        self.typical = np.array([parameter.typical for parameter in known], float).reshape(-1, 2).T
        self.anchors = np.full(len(self.names), -1, np.int64)
        self.orders = model.orders(sizes, conditions)
        self.order = self._anchor(lead)
        typical = from_shares(self.typical_shares)
        self.typical_mean = typical.mean(axis=0)
        self.typical_sd = np.maximum(np.abs(typical[1] - typical[0]) / 3.92, 0.01)

    def _anchor(self, lead: str) -> Integers:
        at, fixed = {name: j for j, name in enumerate(self.names)}, self.model.fixed
        for greater, lesser in self.orders:
            if greater in fixed and lesser in at:
                self.ranges[at[lesser], 1] = fixed[greater]
            elif lesser in fixed and greater in at:
                self.ranges[at[greater], 0] = fixed[lesser]
        pairs = [
            (at[lesser], at[other]) for lesser, other in self.orders if {lesser, other} <= at.keys()
        ]
        order: list[int] = []
        for root in [*([at[lead]] if lead else []), *(j for j, _ in pairs), *at.values()]:
            reached = [] if root in order else [root]
            for j in reached:
                for pair in pairs:
                    other = sum(pair) - j
                    if j in pair and other not in reached:
                        reached.append(other)
                        self.anchors[other] = j
                        if other == pair[0]:
                            self.ranges[other] = self.ranges[other, ::-1].copy()
            order += reached
        return np.array(order, np.int64)

    @property
    def typical_shares(self) -> Floats:
        """(2, coordinates). A share is at its least where its anchor is at its most."""
        ends, anchored = self.typical, self.anchors >= 0
        far = np.where(anchored, ends[::-1, self.anchors], self.ranges[:, 1])
        spans = far - self.ranges[:, 0]
        shares = (ends - self.ranges[:, 0]) / np.where(spans == 0, 1, spans)
        return np.asarray(shares.clip(0, np.where(anchored & (spans > 0), 0.92, 1)))

    def from_shares(self, shares: Floats) -> Floats:
        starts = self.ranges[:, 0]
        values: Floats = starts + (self.ranges[:, 1] - starts) * shares
        for j in self.order[self.anchors[self.order] >= 0]:
            values[..., j] = starts[j] + (values[..., self.anchors[j]] - starts[j]) * shares[..., j]
        return values

    def shares(self, values: Floats) -> Floats:
        ends = np.where(self.anchors >= 0, values[..., self.anchors], self.ranges[:, 1])
        spans = ends - self.ranges[:, 0]
        return np.asarray((values - self.ranges[:, 0]) / np.where(spans == 0, 1, spans))

    def values(self, points: Floats) -> Floats:
        """From the search scale."""
        return self.from_shares(to_shares(points))

    def points(self, values: Floats) -> Floats:
        return from_shares(self.shares(values))

    @cached_property
    def wiring(self) -> tuple[Floats, Integers]:
        """Each input's constant, and in each cell the coordinate that drives it instead, or -1."""
        model, inputs = self.model, input_names(self.model)
        given = {} if model.own else {**_DEFAULTS, "beta": model.beta or 0.0}
        given |= {to: value for name, value in model.fixed.items() for to in model.targets(name)}
        constants = np.array([given.get(name, 0) for name in inputs], float)
        sources = np.full((len(self.cells), len(inputs)), -1, np.int64)
        for row, (size, condition) in zip(sources, self.cells, strict=True):
            names = model.parameter_names([size], [condition])
            for free, name in zip(model.free, names, strict=True):
                if name in self.names:
                    row[list(map(inputs.index, model.targets(free)))] = self.names.index(name)
        for name, leader in _FOLLOWS.items():
            if not model.own and not model.drives(name):
                i, j = inputs.index(name), inputs.index(leader)
                constants[i], sources[:, i] = constants[j], sources[:, j]
        return constants, sources

    def inputs(self, values: Mapping[str, float | Floats]) -> Floats:
        """(cells, inputs) for values by name. Arrays of values add their own axis."""
        constants, sources = self.wiring
        rows = np.array(np.broadcast_arrays(*(values[name] for name in self.names), *constants))
        return np.asarray(
            rows[np.where(sources >= 0, sources, len(self.names) + np.arange(len(constants)))]
        )

    @cached_property
    def timing(self) -> Integers:
        """The coordinates of `+rt`."""
        families = map(self.model.family_of, self.names)
        return np.flatnonzero([family in RT_PARAMETERS for family in families])

    @cached_property
    def weighing(self) -> Integers:
        """Capacity and reliance, which act only through one weight, so that one nudge serves."""
        pair = ("capacity", "wm_reliance")
        shared = not self.model.own and {*pair} <= {*self.names}
        return np.array([self.names.index(name) for name in pair if shared], np.int64)

    @cached_property
    def lanes(self) -> tuple[Integers, Integers, int]:
        """`groups`, `members` and `n_choice_groups` of a Problem.

        The recurrence's blocks are independent, so one lane can nudge a coordinate in each cell.
        A lab's own code may carry anything from block to block.
        """
        k, sources = len(self.names), self.wiring[1]
        acts = (sources[:, :, None] == np.arange(k)).any(axis=1) | bool(self.model.own)
        for j in self.order[::-1]:
            if self.anchors[j] >= 0:
                acts[:, self.anchors[j]] |= acts[:, j]
        groups, members = np.full(k, -WIDTH, np.int64), np.full((len(self.cells), k), -1, np.int64)
        choosing = np.setdiff1d(np.arange(k), [*self.timing, *self.weighing[:1]])
        for j in [*choosing, *self.timing]:
            groups[j] = (members[acts[:, j]] < 0).all(axis=0).argmax()
            members[acts[:, j], groups[j]] = j
        n_choice_groups = int(groups[choosing].max(initial=-1)) + 1
        return groups, members[:, : groups.max(initial=-1) + 1].copy(), n_choice_groups


@lru_cache(maxsize=256)
def scale_of(
    model: Model, cells: tuple[Cell, ...], lead: str = "", continuous: bool = False
) -> Scale:
    """A scale that is shared by all sessions with these cells, and so must not be changed."""
    return Scale(model, cells, lead, continuous)
