"""The go/no-go task: space for one shape, and nothing for the other."""

from statistics import fmean
from typing import Any, Literal, NamedTuple

from rlwm.design import Design
from rlwm.plan import Plan
from rlwm_lab.domain.progress import Position, Progress
from rlwm_lab.domain.records import Measured, Refused
from rlwm_lab.domain.steps.base import Player, Step, Taken, TrialTable
from rlwm_lab.domain.views import Scene, View, as_seen_on


class GoNoGoRecord(Measured):
    """`rt_ms` is empty if the key was not pressed."""

    kind: Literal["go_no_go"]
    phase: Literal["practice", "main"]


class Planned(NamedTuple):
    phase: str
    trial: int
    go: bool


class GoNoGo(Step):
    kind: Literal["go_no_go"] = "go_no_go"

    name = "Go/no-go"
    description = "Go/no-go task"
    record = GoNoGoRecord
    answers = "space"
    table = TrialTable("go_no_go_trials", "go_no_go", ("phase", "trial", "go", "pressed", "rt_ms"))

    def is_in(self, design: Design) -> bool:
        return design.go_no_go_trials > 0

    def trials(self, plan: Plan, position: Position) -> tuple[int, int]:
        return position.go_no_go, len(plan.go_no_go_practice) + len(plan.go_no_go)

    def trial_ms(self, plan: Plan, rt_ms: float) -> float:
        return plan.design.go_no_go_stimulus_ms + fmean(plan.design.go_no_go_blank_ms)

    def next_trial(self, plan: Plan, position: Position) -> Planned | None:
        in_main = position.go_no_go - len(plan.go_no_go_practice)
        if in_main < 0:
            return Planned(
                "practice", position.go_no_go + 1, plan.go_no_go_practice[position.go_no_go]
            )
        return (
            Planned("main", in_main + 1, plan.go_no_go[in_main])
            if in_main < len(plan.go_no_go)
            else None
        )

    def take(self, record: Measured, plan: Plan, progress: Progress) -> Taken:
        if not isinstance(record, GoNoGoRecord):
            return super().take(record, plan, progress)
        planned = self.next_trial(plan, progress.position)
        if planned is None or (record.phase, record.trial) != (planned.phase, planned.trial):
            raise Refused(
                f"go/no-go {record.phase} trial {record.trial} is not the next of the plan"
            )
        progress.position.go_no_go += 1
        pressed = record.rt_ms is not None
        row = record.model_dump(exclude={"kind"}) | {"go": planned.go, "pressed": pressed}
        return Taken(row, missed=not pressed if planned.go else None)

    @classmethod
    def replay(cls, plan: Plan, trial: Any) -> Scene:
        design = plan.design
        shape = {"kind": "shape", "shape": "go" if trial.go else "no_go"}
        blank = {"kind": "blank", "pressed": "space" if trial.pressed else None}
        frames: list[tuple[View, float]] = [
            (shape, trial.stimulus_ms or design.go_no_go_stimulus_ms),
            (blank, design.go_no_go_blank_ms[0]),
        ]
        frames = [(as_seen_on(trial.device, view, cls.answers), ms) for view, ms in frames]
        where = "Go/no-go practice" if trial.phase == "practice" else "Go/no-go"
        answer = f"pressed after {trial.rt_ms:.0f} ms" if trial.pressed else "not pressed"
        due = "go" if trial.go else "no-go"
        return Scene(label=f"{where}, trial {trial.trial}: {due}, {answer}", frames=frames)

    async def play(self, bot: Player) -> None:
        await super().play(bot)
        design = bot.plan.design
        while planned := self.next_trial(bot.plan, bot.position):
            await bot.before_trial()
            rt_ms = bot.react(planned.go)
            pressed = rt_ms is not None and rt_ms <= design.go_no_go_deadline_ms
            shape = {"kind": "shape", "shape": "go" if planned.go else "no_go"}
            await bot.show(shape, design.go_no_go_stimulus_ms)
            await bot.show(
                {"kind": "blank", "pressed": "space" if pressed else None}, design.go_no_go_blank_ms
            )
            bot.add(
                "go_no_go",
                phase=planned.phase,
                trial=planned.trial,
                rt_ms=rt_ms if pressed else None,
            )
            bot.position.go_no_go += 1
