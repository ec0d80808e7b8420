"""The set sizes and presentations that measure one parameter best in a given time.

Blocks are independent given the parameters, so each kind of block is simulated once, and a design's
information is the sum of its blocks'. That ranks thousands of designs in a second. It flatters all
of them a little, so the one chosen is then simulated like any other.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from rlwm.design import Design
from rlwm.models._engine.bank import Bank, information
from rlwm.models._engine.layout import Floats
from rlwm.models._engine.trial_arrays import sessions
from rlwm.models.model import Model
from rlwm.models.planning._precision import minutes_of, people_of
from rlwm.models.planning.question import Question
from rlwm.models.population import draw_people, to_unbounded
from rlwm.models.simulation import simulate
from rlwm.task.pictures import BUILTIN_CATEGORIES

SET_SIZES = (2, 3, 4, 5, 6)
PRESENTATIONS = (5, 8, 12, 18)
# Each block takes a category of pictures, and so does practice.
MOST_BLOCKS = len(BUILTIN_CATEGORIES) - 1
_PEOPLE, _BLOCKS = 60, 3

Blocks = tuple[int, ...]


def propose(question: Question, model: Model, parameter: str, minutes: float) -> Design | None:
    """The question's design, with other blocks of at least two set sizes, if any fit in time."""
    base = question.design
    own, conditions = tuple(sorted(set(base.set_sizes))), base.condition_names
    # A model with a parameter for each set size would become another model without one of them.
    is_tied = model.parameter_names(own, conditions) != model.parameter_names((1,), conditions)
    sizes = own if is_tied else tuple(sorted({*SET_SIZES, *own}))
    found = []
    for presentations in PRESENTATIONS:
        search = _Search(question, model, parameter, sizes, presentations, minutes, is_tied)
        if blocks := search.best():
            found.append((search.error(blocks), presentations, search.design(blocks)))
    return min(found)[2].changed() if found else None


def arranged(blocks: Counter[int]) -> Blocks:
    """With the smallest set size first and last, as in the published designs."""
    first, *others = sorted(blocks.elements())
    return (first, *others[1:], *others[:1])


class _Search:
    def __init__(
        self,
        question: Question,
        model: Model,
        parameter: str,
        sizes: Blocks,
        presentations: int,
        minutes: float,
        needs_all: bool,
    ) -> None:
        self._model, self._sizes, self._minutes = model, sizes, minutes
        self._least_sizes = len(sizes) if needs_all else 2
        self._base = question.design.changed(presentations=presentations, max_presentations=None)
        self._fewest = max(3, len(sizes) * needs_all, 2 * len(self._base.conditions))
        n_blocks = _BLOCKS * max(1, len(self._base.conditions))
        every = self._base.changed(set_sizes=sizes * n_blocks, test_skips_first_and_last=False)
        people = people_of(question, model, every)
        self._j = people.parameters.index(parameter)
        self._precision = np.linalg.inv(people.covariance)
        names, seed = list(people.parameters), question.seed + 1
        truth = draw_people(
            model, _PEOPLE, people, set_sizes=sizes, conditions=every.condition_names, seed=seed
        )
        trials = simulate(model, truth, design=every, seed=seed)
        points = to_unbounded(model, truth)[names].to_numpy()
        banks = (Bank(list(sessions(trials[trials["set_size"] == n])), model) for n in sizes)
        self._curves = np.array([_curves(bank, names, points) for bank in banks]) / n_blocks

    def design(self, counts: Blocks) -> Design:
        sizes = arranged(Counter(dict(zip(self._sizes, counts, strict=True))))
        return self._base.model_copy(update={"set_sizes": sizes})

    def error(self, counts: Blocks) -> float:
        """The variance that one person leaves in the parameter's mean."""
        prior = self._precision
        left = np.linalg.inv(prior + np.tensordot(counts, self._curves, 1)).mean(axis=0)
        return float(np.linalg.inv(prior - prior @ left @ prior)[self._j, self._j])

    def best(self) -> Blocks | None:
        best = min(filter(self._is_allowed, self._starts()), key=self.error, default=None)
        while best:
            near = filter(self._is_allowed, self._neighbours(best))
            if (better := min([best, *near], key=self.error)) == best:
                break
            best = better
        return best

    def _is_allowed(self, counts: Blocks) -> bool:
        return (
            min(counts) >= 0
            and sum(map(bool, counts)) >= self._least_sizes
            and self._fewest <= sum(counts) <= MOST_BLOCKS
            and minutes_of(self.design(counts), self._model) <= self._minutes + 1e-9
        )

    def _starts(self) -> Iterator[Blocks]:
        """Every mix of two set sizes that leaves no time for another block."""
        k = len(self._sizes)
        least = int(self._least_sizes == k)
        yield (max(1, -(-self._fewest // k)),) * k
        for (a, b), first in product(combinations(range(k), 2), range(1, MOST_BLOCKS)):
            for second in range(MOST_BLOCKS - first, 0, -1):
                counts = tuple({a: first, b: second}.get(i, least) for i in range(k))
                if self._is_allowed(counts):
                    yield counts
                    break

    def _neighbours(self, counts: Blocks) -> Iterator[Blocks]:
        places = range(len(counts))
        for out, into, n_out, n_in in product(places, places, (0, 1, 2), (1, 2)):
            yield tuple(n - n_out * (i == out) + n_in * (i == into) for i, n in enumerate(counts))


def _curves(bank: Bank, names: list[str], points: Floats) -> Floats:
    """(people, k, k): each one's information at their true values."""
    own, problem = [names.index(name) for name in bank.names], bank.problem()
    curves = np.zeros((len(points), len(names), len(names)))
    slope, curve = np.empty(len(own)), np.empty((len(own), len(own)))
    for person, point in enumerate(points):
        information(problem, person, point[own], slope, curve)
        curves[person][np.ix_(own, own)] = curve
    bank.check(problem)
    return curves
