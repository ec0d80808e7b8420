"""How far a session has come. It is stored with every record, so no process need remember it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rlwm.checks.live import LiveChecks
from rlwm.plan import Block, Plan
from rlwm_lab.sessions.records import Phase
from rlwm_lab.studies.procedure import StepKind


class PlannedTrial(NamedTuple):
    phase: Phase
    block: Block
    trial: int
    stimulus: int

    @property
    def correct_action(self) -> int:
        return self.block.correct_actions[self.stimulus - 1]


class PlannedGoNoGo(NamedTuple):
    phase: str
    trial: int
    go: bool


@dataclass
class Position:
    """A place in the plan. A browser that takes a session over starts from the server's."""

    block: int = 0  # blocks finished, the practice block among them
    outcomes: list[bool] = field(default_factory=list)  # so far in the present block
    go_no_go: int = 0  # trials done, practice included
    test: int = 0

    def next_trial(self, plan: Plan, step: StepKind) -> PlannedTrial | None:
        if step == "learning" and self.block < len(blocks := plan.blocks):
            block, done = blocks[self.block], len(self.outcomes)
            return PlannedTrial(block.phase, block, done + 1, block.sequence[done])
        if step == "test" and self.test < len(plan.test):
            number, stimulus = plan.test[self.test]
            return PlannedTrial("test", plan.learning[number - 1], self.test + 1, stimulus)
        return None

    def next_go_no_go(self, plan: Plan, step: StepKind) -> PlannedGoNoGo | None:
        in_main = self.go_no_go - len(plan.go_no_go_practice)
        if step != "go_no_go" or in_main >= len(plan.go_no_go):
            return None
        if in_main < 0:
            return PlannedGoNoGo(
                "practice", self.go_no_go + 1, plan.go_no_go_practice[self.go_no_go]
            )
        return PlannedGoNoGo("main", in_main + 1, plan.go_no_go[in_main])

    def pass_trial(self, planned: PlannedTrial, correct: bool) -> None:
        if planned.phase == "test":
            self.test += 1
            return
        self.outcomes.append(correct)
        if planned.block.is_over(self.outcomes):
            self.block += 1
            self.outcomes = []

    def trials_in(self, plan: Plan, step: StepKind) -> tuple[int, int]:
        """Trials behind us and in all. A block that may end early counts at its longest."""
        if step == "learning":
            lengths = [len(block.sequence) for block in plan.blocks]
            return sum(lengths[: self.block]) + len(self.outcomes), sum(lengths)
        if step == "go_no_go":
            return self.go_no_go, len(plan.go_no_go_practice) + len(plan.go_no_go)
        return (self.test, len(plan.test)) if step == "test" else (0, 0)


@dataclass
class Progress:
    stored: list[int] = field(default_factory=list)  # the last `seq` held of each run
    position: Position = field(default_factory=Position)
    checks: LiveChecks = field(default_factory=LiveChecks)
    step_started: bool = False
    on_break: bool = False
    focused: bool = True
    fullscreen: bool = False
    alerting: list[str] = field(default_factory=list)  # the alerts that its trials are raising now

    is_holding: bool = False  # the browser has really paused
    # Ids in the lab book: staff's last order or message, the last to reach the browser, and the
    # last message that it has shown.
    ordered: int = 0
    delivered: int = 0
    shown: int = 0

    def start_afresh(self) -> None:
        """A page that has just loaded has the focus, and is neither in fullscreen nor a break."""
        self.focused, self.fullscreen, self.on_break = True, False, False
        self.is_holding = False
