"""How a bot answers."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random

from rlwm.plan import Block
from rlwm_lab.services.bots.incidents import Incident


@dataclass(frozen=True)
class Behaviour:
    """To plant an effect, give some bots or some condition another `forgetfulness` than 1."""

    learns: bool = True
    forgetfulness: float = 1.0
    by_condition: Mapping[str, float] = field(default_factory=dict)  # a further factor on it
    span: float = math.inf  # trials after which a newly learned key is as likely lost as kept
    median_rt_ms: float = 520
    lapse_rate: float = 0.015  # trials on which attention wanders for seconds
    drop_rate: float = 0.0  # trials at which the connection drops
    name: str = "Bot"  # what it states as its identity
    prefers_touch: bool = False  # in a study that allows either
    incidents: tuple[Incident, ...] = ()


BEHAVIOURS = {
    "learner": Behaviour(),
    "random": Behaviour(learns=False),
    "slow": Behaviour(median_rt_ms=1500, lapse_rate=0.06),
    "flaky": Behaviour(drop_rate=0.03),
}


class Mind:
    """Keeps to keys that got good feedback, the better the smaller the set and the more of it.

    It is a stand-in that gives human-looking curves, and deliberately none of the fitted models.
    """

    def __init__(self, behaviour: Behaviour, rng: Random, n_actions: int) -> None:
        self._behaviour = behaviour
        self._rng = rng
        self._actions = range(1, n_actions + 1)
        self._forgetfulness = rng.uniform(0.04, 0.1) * behaviour.forgetfulness
        # For each picture and key, its good feedback less its bad.
        self._tallies: dict[str, Counter[int]] = defaultdict(Counter)
        self._n_trials = 0
        self._last_seen: dict[str, int] = {}

    def answer(self, picture: str, block: Block, *, is_test: bool) -> tuple[int, float]:
        """The action, and its RT in ms."""
        tally, set_size = self._tallies[picture], block.set_size
        best = max(tally[key] for key in self._actions)
        factor = self._behaviour.by_condition.get(block.condition or "", 1)
        forgets = 0.3 if is_test else factor * self._forgetfulness * set_size / max(best, 1)
        self._n_trials += 1
        delay = self._n_trials - self._last_seen.get(picture, self._n_trials)
        self._last_seen[picture] = self._n_trials
        if not is_test:
            forgets += delay**4 / (delay**4 + self._behaviour.span**4) * 0.85 ** max(best - 1, 0)
        if not self._behaviour.learns or self._rng.random() < 0.03 + forgets:
            action = self._rng.choice(self._actions)
        else:
            action = self._rng.choice([key for key in self._actions if tally[key] == best])
        return action, self.rt_ms(math.exp(0.07 * (set_size - 2) - 0.025 * min(max(best, 0), 8)))

    def learn(self, picture: str, action: int, feedback: int) -> None:
        self._tallies[picture][action] += 1 if feedback else -1

    def presses(self, go: bool) -> bool:
        if not self._behaviour.learns:
            return self._rng.random() < 0.5
        return self._rng.random() < (0.98 if go else 0.2)

    def rt_ms(self, difficulty: float) -> float:
        rt_ms = self._behaviour.median_rt_ms * difficulty * self._rng.lognormvariate(0, 0.22)
        if self._rng.random() < self._behaviour.lapse_rate:
            rt_ms += self._rng.uniform(1000, 3000)
        return round(rt_ms, 1)
