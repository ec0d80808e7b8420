"""How a bot answers."""

import math
from collections import defaultdict
from dataclasses import dataclass
from random import Random

from rlwm_lab.services.bots.incidents import Incident


@dataclass(frozen=True)
class Behaviour:
    learns: bool = True
    median_rt_ms: float = 520
    lapse_rate: float = 0.015  # trials on which attention wanders for seconds
    drop_rate: float = 0.0  # trials at which the connection drops
    name: str = "Bot"  # what it states as its identity
    incidents: tuple[Incident, ...] = ()


BEHAVIOURS = {
    "learner": Behaviour(),
    "random": Behaviour(learns=False),
    "slow": Behaviour(median_rt_ms=1500, lapse_rate=0.06),
    "flaky": Behaviour(drop_rate=0.03),
}


class Mind:
    """Remembers right keys, the better the smaller the set and the more often they were right.

    It is a stand-in that gives human-looking curves, and deliberately none of the fitted models.
    """

    def __init__(self, behaviour: Behaviour, rng: Random, n_actions: int) -> None:
        self._behaviour = behaviour
        self._rng = rng
        self._actions = range(1, n_actions + 1)
        self._forgetfulness = rng.uniform(0.04, 0.1)
        self._times_right: dict[str, int] = defaultdict(int)
        self._wrong_keys: dict[str, set[int]] = defaultdict(set)

    def answer(
        self, picture: str, set_size: int, right: int, *, is_test: bool
    ) -> tuple[int, float]:
        """The action, and its RT in ms."""
        times_right = self._times_right[picture]
        forgets = self._forgetfulness * set_size / max(times_right, 1)
        if is_test:
            forgets = 0.3
        if not self._behaviour.learns or self._rng.random() < 0.03 + forgets:
            action = self._rng.choice(self._actions)
        elif times_right:
            action = right
        else:
            untried = [key for key in self._actions if key not in self._wrong_keys[picture]]
            action = self._rng.choice(untried)
        if action == right:
            self._times_right[picture] += 1
        else:
            self._wrong_keys[picture].add(action)
        return action, self.rt_ms(math.exp(0.07 * (set_size - 2) - 0.025 * min(times_right, 8)))

    def presses(self, go: bool) -> bool:
        if not self._behaviour.learns:
            return self._rng.random() < 0.5
        return self._rng.random() < (0.98 if go else 0.2)

    def rt_ms(self, difficulty: float) -> float:
        rt_ms = self._behaviour.median_rt_ms * difficulty * self._rng.lognormvariate(0, 0.22)
        if self._rng.random() < self._behaviour.lapse_rate:
            rt_ms += self._rng.uniform(1000, 3000)
        return round(rt_ms, 1)
