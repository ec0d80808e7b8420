"""Feedback rules and conditions: what follows a right or a wrong answer, and in which blocks."""

import re
from collections.abc import Sequence
from random import Random
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

MAX_CONDITIONS = 8

Share = Annotated[float, Field(ge=0, le=1)]
Points = Annotated[int, Field(ge=-1000, le=1000)]
# For each trial of a block: after a wrong answer, and after a right one.
ByAnswer = list[tuple[int, int]]


class Outcome(NamedTuple):
    """What an answer brings: `feedback` is 1 if it is the good one, and 0 if the bad one."""

    feedback: int
    points: int | None


class FeedbackRule(BaseModel):
    """By default, feedback says truly whether the key was right."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    good_if_right: Share = Field(
        default=1.0,
        title="Good feedback if right",
        description="The share of right answers that get the good feedback.",
    )
    good_if_wrong: Share = Field(
        default=0.0,
        title="Good feedback if wrong",
        description="The share of wrong answers that get it.",
    )
    points: tuple[Points, Points] | None = Field(
        default=None,
        title="Points",
        description="Shown in place of words: those of the good feedback, then of the bad.",
    )
    double_shares: tuple[Share, ...] = Field(
        default=(),
        title="Double points",
        description="How often good feedback pays double. Each picture gets one of these shares.",
        max_length=8,
    )

    @field_validator("points", mode="before")
    @classmethod
    def _two_or_none(cls, points: object) -> object:
        if points in ("none", [], (), None):
            return None
        if not isinstance(points, list | tuple) or len(points) != 2:
            raise ValueError("must be two numbers, for good and for bad feedback, such as 1 and 0")
        return points

    @model_validator(mode="after")
    def _can_be_learned(self) -> Self:
        if self.good_if_right <= self.good_if_wrong:
            raise ValueError("good_if_right must exceed good_if_wrong, or nobody could learn")
        if self.points and self.points[0] <= self.points[1]:
            raise ValueError("points must be higher for good feedback, which comes first")
        if self.double_shares and not (self.points and self.points[0] > 0):
            raise ValueError("double_shares needs points above 0 for good feedback")
        return self

    @property
    def reliability(self) -> float:
        """1 where feedback always tells right from wrong, and near 0 where it hardly does."""
        return self.good_if_right - self.good_if_wrong

    @property
    def is_reliable(self) -> bool:
        return self.reliability == 1

    @property
    def is_plain(self) -> bool:
        return self.is_reliable and self.points is None


class Condition(FeedbackRule):
    """A kind of block, with its feedback rule and perhaps picture categories of its own."""

    name: str = Field(title="Name", description="As the data will have it, such as gain.")
    categories: tuple[str, ...] = Field(
        default=(),
        title="Picture categories",
        description="If none are named, its blocks take those that no condition names.",
        max_length=200,
    )

    @field_validator("name")
    @classmethod
    def _fits_a_column_name(cls, name: str) -> str:
        # A parameter that differs by condition is NAME_CONDITION, beside NAME_3 and NAME_low.
        if not re.fullmatch("[a-z][a-z0-9_]{0,29}", name := name.strip().lower()):
            raise ValueError("must be a letter and then up to 29 letters, digits or underscores")
        if name in ("low", "high"):
            raise ValueError(f"would clash with the ends of intervals; try {name}_load or the like")
        if name in ("na", "nan", "null", "none", "undefined", "true", "false"):
            raise ValueError("would not be read as a name from a CSV file")
        return name

    @property
    def rule(self) -> FeedbackRule:
        return FeedbackRule(**self.model_dump(include=set(FeedbackRule.model_fields)))


def draw_conditions(rng: Random, set_sizes: Sequence[int], order: Sequence[str]) -> list[str]:
    """Each block's condition: even within each set size and over all, first met in `order`."""
    blocks = rng.sample(range(len(set_sizes)), len(set_sizes))
    sizes = rng.sample(sorted(set(set_sizes)), len(set(set_sizes)))
    blocks.sort(key=lambda block: sizes.index(set_sizes[block]))
    dealt = [blocks.index(block) % len(order) for block in range(len(blocks))]
    names = dict(zip(dict.fromkeys(dealt), order, strict=False))
    return [names[hand] for hand in dealt]


def draw_feedback(
    rng: Random, rule: FeedbackRule, sequence: Sequence[int]
) -> tuple[ByAnswer | None, ByAnswer | None]:
    """A block's feedback, unless it is always true, and its points, if it has any."""
    stimuli = sorted(set(sequence))
    showings = [
        [t for t, shown in enumerate(sequence) if shown == stimulus] for stimulus in stimuli
    ]
    good = [_choose(rng, showings, share) for share in (rule.good_if_wrong, rule.good_if_right)]
    trials = range(len(sequence))
    feedback = (
        None if rule.is_reliable else [(int(t in good[0]), int(t in good[1])) for t in trials]
    )
    if rule.points is None:
        return feedback, None
    high, low = rule.points
    paid = [[high if t in chosen else low for t in trials] for chosen in good]
    if rule.double_shares:
        shares = rng.sample(rule.double_shares, len(rule.double_shares))
        for turn, own in enumerate(rng.sample(showings, len(showings))):
            for chosen, points in zip(good, paid, strict=True):
                won = [t for t in own if t in chosen]
                for trial in _choose(rng, [won], shares[turn % len(shares)]):
                    points[trial] *= 2
    return feedback, list(zip(paid[0], paid[1], strict=True))


def _choose(rng: Random, groups: list[list[int]], share: float) -> set[int]:
    """That share of all trials, and of each group's, as nearly as whole numbers allow."""
    groups = rng.sample(groups, len(groups))
    counts = [int(share * len(group)) for group in groups]
    spare = round(share * sum(map(len, groups))) - sum(counts)
    neediest = sorted(range(len(groups)), key=lambda g: counts[g] - share * len(groups[g]))
    for group in neediest[:spare]:
        counts[group] += 1
    return {t for group, n in zip(groups, counts, strict=True) for t in rng.sample(group, n)}
