"""What the learning and test steps share: a picture, and one of the keys."""

from typing import Any, Literal, NamedTuple

from pydantic import model_validator

from rlwm.plan import Block, Plan
from rlwm.task.feedback import Outcome
from rlwm_lab.domain.progress import Position, Progress
from rlwm_lab.domain.records import Count, Measured, Phase, Refused
from rlwm_lab.domain.steps.base import Player, Step, Taken, TrialTable
from rlwm_lab.domain.views import Scene, View, as_seen_on

# The least for which a replay shows a key pressed, where the screen changed at once.
PRESS_MS = 100


class TrialRecord(Measured):
    kind: Literal["trial"]
    phase: Phase
    block: Count
    stimulus: Count
    action: Count | None

    @model_validator(mode="after")
    def _answer_has_a_time(self) -> "TrialRecord":
        if (self.action is None) != (self.rt_ms is None):
            raise ValueError("action and rt_ms must both be given, or neither")
        return self


class PlannedTrial(NamedTuple):
    phase: Phase
    block: Block
    trial: int
    stimulus: int

    @property
    def picture(self) -> str:
        return self.block.pictures[self.stimulus - 1]

    @property
    def correct_action(self) -> int:
        return self.block.correct_actions[self.stimulus - 1]

    def outcome(self, action: int | None) -> Outcome | None:
        """A miss brings none, and neither does the test phase."""
        if action is None or self.phase == "test":
            return None
        return self.block.outcome(self.trial - 1, action == self.correct_action)


class PictureStep(Step):
    record = TrialRecord
    table = TrialTable(
        "trials",
        "trials",
        (
            "phase",
            "block",
            "trial",
            "set_size",
            "stimulus",
            "correct_action",
            "action",
            "correct",
            "rt_ms",
        ),
    )

    def next_trial(self, plan: Plan, position: Position) -> PlannedTrial | None:
        raise NotImplementedError

    def pass_trial(self, position: Position, planned: PlannedTrial, correct: bool) -> None:
        raise NotImplementedError

    def take(self, record: Measured, plan: Plan, progress: Progress) -> Taken:
        if not isinstance(record, TrialRecord):
            return super().take(record, plan, progress)
        planned = self.next_trial(plan, progress.position)
        sent = (record.phase, record.block, record.trial, record.stimulus)
        due = planned and (planned.phase, planned.block.number, planned.trial, planned.stimulus)
        if planned is None or sent != due:
            name = "{} block {}, trial {}, stimulus {}".format
            expected = f"the next is {name(*due)}" if due else "this step has no more"
            raise Refused(f"{name(*sent)} is not the next trial of the plan; {expected}")
        n_actions = plan.design.n_actions
        if record.action is not None and not 1 <= record.action <= n_actions:
            raise Refused(f"action is {record.action}, but it must be from 1 to {n_actions}")
        correct = None if record.action is None else record.action == planned.correct_action
        self.pass_trial(progress.position, planned, bool(correct))
        row = record.model_dump(exclude={"kind"})
        row.update(
            set_size=planned.block.set_size, correct_action=planned.correct_action, correct=correct
        )
        row["feedback"], row["points"] = planned.outcome(record.action) or (None, None)
        return Taken(row, missed=correct is None)

    @classmethod
    def replay(cls, plan: Plan, trial: Any) -> Scene:
        design = plan.design
        block = plan.blocks[0] if trial.phase == "practice" else plan.learning[trial.block - 1]
        planned = PlannedTrial(trial.phase, block, trial.trial, trial.stimulus)
        picture = {"kind": "stimulus", "picture": planned.picture}
        outcome = planned.outcome(trial.action)
        frames: list[tuple[View, float]] = [
            ({"kind": "fixation"}, trial.fixation_ms or design.fixation_ms[0]),
            (picture, trial.rt_ms or design.deadline_ms or 0),
            (picture | {"pressed": trial.action}, max(trial.feedback_delay_ms or 0, PRESS_MS)),
        ]
        if trial.phase != "test" or trial.action is None:
            shown_ms = trial.feedback_ms or design.feedback_ms[0]
            frames.append((feedback_view(planned, trial.action), shown_ms))
        frames = [(as_seen_on(trial.device, view, cls.answers), ms) for view, ms in frames]
        where = f"Block {trial.block}" if trial.phase == "learning" else trial.phase.capitalize()
        answer = "missed"
        if trial.action is not None:
            is_touch, verdict = trial.device == "touch", "right" if trial.correct else "wrong"
            key = f"button {trial.action}" if is_touch else design.keys[trial.action - 1].upper()
            answer = f"{key} after {trial.rt_ms:.0f} ms, {verdict}"
            if outcome and outcome.feedback != trial.correct:
                answer += ", with misleading feedback"
        return Scene(label=f"{where}, trial {trial.trial}: {answer}", frames=frames)

    async def play_trial(self, bot: Player, planned: PlannedTrial) -> None:
        design, is_test = bot.plan.design, planned.phase == "test"
        chosen, rt_ms = bot.choose(planned.picture, planned.block, is_test=is_test)
        missed = design.deadline_ms is not None and rt_ms > design.deadline_ms
        action = None if missed else chosen
        await bot.show({"kind": "fixation"}, design.fixation_ms)
        await bot.show(
            {"kind": "stimulus", "picture": planned.picture},
            min(rt_ms, design.deadline_ms or rt_ms),
        )
        bot.add(
            "trial",
            phase=planned.phase,
            block=planned.block.number,
            trial=planned.trial,
            stimulus=planned.stimulus,
            action=action,
            rt_ms=None if missed else rt_ms,
        )
        self.pass_trial(bot.position, planned, action == planned.correct_action)
        if outcome := planned.outcome(action):
            bot.learn(planned.picture, chosen, outcome.feedback)
        if not is_test:
            await bot.show(feedback_view(planned, action), design.feedback_ms)


def feedback_view(planned: PlannedTrial, action: int | None) -> View:
    view: View = {"kind": "feedback", "feedback": "miss", "pressed": action}
    if action is None and planned.phase != "test" and (points := planned.block.rule.points):
        view["points"] = points[1]
    if outcome := planned.outcome(action):
        view["feedback"] = "correct" if outcome.feedback else "wrong"
        if outcome.points is not None:
            view["points"] = outcome.points
    return view
