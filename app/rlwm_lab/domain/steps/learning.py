"""Instructions, practice and the learning blocks."""

from statistics import fmean
from typing import Literal

from rlwm.plan import Plan
from rlwm_lab.domain.events import Event
from rlwm_lab.domain.progress import Position, Progress
from rlwm_lab.domain.records import Measured
from rlwm_lab.domain.steps.base import READING_MS, Player, Taken
from rlwm_lab.domain.steps.picture_trials import PictureStep, PlannedTrial
from rlwm_lab.domain.views import page

BETWEEN_BLOCKS_MS = 8000  # a guess
_OBSERVED = ("block", "set_size", "stimulus", "action", "correct", "feedback", "rt_ms")


class Learning(PictureStep):
    kind: Literal["learning"] = "learning"

    name = "Learning"
    description = "Instructions, practice and learning"
    is_required = True
    reading_s = 90

    def trials(self, plan: Plan, position: Position) -> tuple[int, int]:
        """A block that may end early counts at its longest."""
        lengths = [len(block.sequence) for block in plan.blocks]
        return sum(lengths[: position.block]) + len(position.outcomes), sum(lengths)

    def trial_ms(self, plan: Plan, rt_ms: float) -> float:
        design = plan.design
        between_blocks_ms = len(plan.blocks) * (design.preview_ms + BETWEEN_BLOCKS_MS)
        waits_ms = sum(
            map(fmean, (design.fixation_ms, design.feedback_delay_ms, design.feedback_ms))
        )
        return waits_ms + rt_ms + between_blocks_ms / self.trials(plan, Position())[1]

    def place(self, plan: Plan, position: Position) -> str:
        number, n_blocks = position.block + (not plan.practice), len(plan.learning)
        return f"Block {min(number, n_blocks)} of {n_blocks}" if number else "Practice"

    def next_trial(self, plan: Plan, position: Position) -> PlannedTrial | None:
        if position.block >= len(blocks := plan.blocks):
            return None
        block, done = blocks[position.block], len(position.outcomes)
        return PlannedTrial(block.phase, block, done + 1, block.sequence[done])

    def pass_trial(self, position: Position, planned: PlannedTrial, correct: bool) -> None:
        position.outcomes.append(correct)
        if planned.block.is_over(position.outcomes):
            position.block += 1
            position.outcomes = []

    def take(self, record: Measured, plan: Plan, progress: Progress) -> Taken:
        taken = super().take(record, plan, progress)
        if taken.row["phase"] == "practice":
            return taken
        rule = plan.learning[taken.row["block"] - 1].rule
        if rule.points:
            # Otherwise not answering would be a way to lose nothing.
            progress.points += rule.points[1] if taken.missed else taken.row["points"]
        observed = {name: taken.row[name] for name in _OBSERVED}
        progress.checks.observe(**observed, n_actions=plan.design.n_actions)
        is_last = progress.position.block == len(plan.blocks)
        return Taken(taken.row, taken.missed, True, [Event("learning_finished")] if is_last else ())

    async def play(self, bot: Player) -> None:
        await bot.show(page("instructions"), READING_MS)
        while planned := self.next_trial(bot.plan, bot.position):
            await bot.before_trial(self.trials(bot.plan, bot.position)[0])
            await self.play_trial(bot, planned)
