"""The checks that run on each learning trial as it arrives. Pure Python: no pandas or numpy."""

from bisect import insort
from dataclasses import dataclass, field
from math import inf

from rlwm.checks import rules
from rlwm.checks.careless import CARELESS_THRESHOLD, CREDIT, LATE_ITERATION, guessing_evidence

N_RECENT_RTS = 30
N_SLOWEST_RTS = 50
RTS_BEFORE_SLOW_RUN = 20


@dataclass
class LiveChecks:
    """One session's running checks. `vars(checks)` is small JSON that `LiveChecks(**…)` rebuilds.

    Attributes:
        miss_run: Misses since the last answer.
        rt_outlier_run: Answers in a row outside the RT bounds as they stood before the run.
            A fast right answer at set size 1 does not count: the picture was known in advance.
        same_key_run: Wrong presses in the current unbroken run of one key. Right ones do not
            count, because a learner repeats a key at set size 1 and where pictures share it.
        careless_cusum: The evidence for guessing over learning, in nats.
        careless_at_trial: The learning trial, from 1, at which that first reached the threshold.
    """

    n_trials: int = 0
    n_missed: int = 0
    n_correct: int = 0
    n_misleading: int = 0
    recent_rts_ms: list[int] = field(default_factory=list)
    miss_run: int = 0
    rt_outlier_run: int = 0
    same_key_run: int = 0
    careless_cusum: float = 0.0
    careless_at_trial: int | None = None

    # Working state, short in name because it is stored with every trial.
    rt_sums: list[float] = field(default_factory=lambda: [0, 0.0, 0.0])
    run_limit_ms: float | None = None
    n_fast: int = 0
    slowest: list[float] = field(default_factory=list)
    key: int | None = None
    block: int | None = None
    outcomes: dict[str, str] = field(default_factory=dict)

    @property
    def accuracy(self) -> float | None:
        """The share of trials that were right, a miss counting as wrong; None before the first."""
        return self.n_correct / self.n_trials if self.n_trials else None

    @property
    def rt_bounds_ms(self) -> tuple[float, float | None]:
        """RTs outside these are outliers. There is no upper bound before the second RT."""
        n, total, squares = self.rt_sums
        lower, upper = rules.rt_bounds_ms(int(n), total, squares)
        return lower, None if upper == inf else upper

    @property
    def n_rt_outliers(self) -> int:
        """Outliers by the bounds as they stand now; of the slow ones, up to 50 are counted."""
        upper = self.rt_bounds_ms[1] or inf
        return self.n_fast + sum(rt > upper for rt in self.slowest)

    def observe(
        self,
        *,
        block: int,
        set_size: int,
        stimulus: int,
        action: int | None,
        correct: bool | None,
        rt_ms: float | None,
        n_actions: int,
        feedback: int | None = None,
        careless_threshold: float = CARELESS_THRESHOLD,
    ) -> None:
        """Take in the next learning trial. `action`, `correct` and `rt_ms` are None on a miss.

        Without `feedback`, it is taken to have been true.
        """
        self.n_trials += 1
        if correct is None:
            self.n_missed += 1
            self.miss_run += 1
            return
        self.miss_run = 0
        self.n_correct += bool(correct)
        self.n_misleading += feedback == 1 - correct
        self.same_key_run = (self.same_key_run if action == self.key else 0) + (not correct)
        self.key = action
        if rt_ms is not None:
            self._follow_outlier_run(rt_ms, foreseeable=set_size == 1 and bool(correct))
            self._keep_rt(rt_ms)
        self._weigh_answer(block, set_size, str(stimulus), bool(correct), n_actions)
        if self.careless_at_trial is None and self.careless_cusum >= careless_threshold:
            self.careless_at_trial = self.n_trials

    def _follow_outlier_run(self, rt_ms: float, foreseeable: bool) -> None:
        # Slow answers widen the bounds, so a run judged by the current ones would hide itself.
        if not self.rt_outlier_run and self.rt_sums[0] >= RTS_BEFORE_SLOW_RUN:
            self.run_limit_ms = round(self.rt_bounds_ms[1] or inf, 1)
        too_fast = rt_ms < rules.FASTEST_RT_MS and not foreseeable
        too_slow = rt_ms > (self.run_limit_ms or inf)
        self.rt_outlier_run = self.rt_outlier_run + 1 if too_fast or too_slow else 0

    def _keep_rt(self, rt_ms: float) -> None:
        n, total, squares = self.rt_sums
        self.rt_sums = [n + 1, total + rt_ms, squares + rt_ms * rt_ms]
        self.recent_rts_ms = [*self.recent_rts_ms[1 - N_RECENT_RTS :], round(rt_ms)]
        if rt_ms < rules.FASTEST_RT_MS:
            self.n_fast += 1
        else:
            insort(self.slowest, round(rt_ms, 2))
            del self.slowest[:-N_SLOWEST_RTS]

    def _weigh_answer(
        self, block: int, set_size: int, stimulus: str, correct: bool, n_actions: int
    ) -> None:
        if block != self.block:
            self.block, self.outcomes = block, {}
        outcomes = self.outcomes.get(stimulus, "")
        late = len(outcomes) >= LATE_ITERATION - 1
        reliability = rules.reliability(self.n_misleading, self.n_trials - self.n_missed)
        evidence = guessing_evidence(set_size, outcomes[-2:], late, correct, n_actions, reliability)
        self.careless_cusum = max(-CREDIT, self.careless_cusum + evidence)
        self.outcomes[stimulus] = (outcomes + "01"[correct])[1 - LATE_ITERATION :]
