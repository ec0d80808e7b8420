"""Conditions between people and between visits, and drawing them in shuffled blocks."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from pydantic import ValidationError

from rlwm.common.parsing import reason
from rlwm.common.words import listing
from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.task.feedback import Condition
from rlwm_lab.domain.questionnaires import Part, require_distinct

MAX_ARMS = 8
# A shuffled block has each arm this often. With one, the last of every block could be foretold.
ARM_REPEATS = 2
COLUMNS = {
    "arm": "The arm that the server assigned the person to.",
    "visit_condition": "The condition of this visit.",
    "visit_order": "The conditions of the person's visits, in order.",
    "first_condition": "The condition of the person's first block.",
}

Order = tuple[str, ...]
Option = TypeVar("Option", bound=Hashable)


class Drawn(NamedTuple):
    """What one person is assigned to. `blocks` orders the conditions that vary by block."""

    arm: str = ""
    visits: Order = ()
    blocks: Order = ()

    def at(self, visit: int) -> str:
        return self.visits[visit - 1] if visit <= len(self.visits) else ""

    def cells(self, visit: int) -> dict[str, str]:
        values = (self.arm, self.at(visit), "-".join(self.visits), "".join(self.blocks[:1]))
        return {name: value for name, value in zip(COLUMNS, values, strict=True) if value}


class Allocation(Part, frozen=True):
    """Names that are the design's conditions set the task. Others are labels, as of a drug."""

    arms: Order = ()
    visit_conditions: Order = ()
    by_group: bool = False
    is_hidden: bool = False  # from experimenters

    def columns(self) -> list[tuple[str, str]]:
        names = ["arm"] if self.arms else []
        names += ["visit_condition", "visit_order"] if self.visit_conditions else []
        return [(name, COLUMNS[name]) for name in names]

    def levels(self) -> dict[str, list[str]]:
        """The values that each of `columns` can have."""
        every = ["-".join(order) for order in orders(self.visit_conditions)]
        values = dict(zip(COLUMNS, (self.arms, self.visit_conditions, every), strict=False))
        return {name: list(values[name]) for name, _ in self.columns()}

    def sets_task(self, design: Design) -> bool:
        """Whether a session has one of the design's conditions throughout."""
        tied = 0
        for names in (self.arms, self.visit_conditions):
            others = [name for name in names if name not in design.condition_names]
            if 0 < len(others) < len(names):
                raise InputError(
                    f"Of {', '.join(names)}, either all or none must be conditions of the design, "
                    f"and {others[0]} is not."
                )
            tied += bool(names and not others)
        if tied > 1:
            raise InputError("The design's conditions can vary by arm or by visit, but not both.")
        return bool(tied)

    def roles(self, design: Design) -> list[str]:
        """For the arms and for the conditions by visit, a sentence on what their names do."""
        sentences = []
        for what, names in (("arms", self.arms), ("conditions by visit", self.visit_conditions)):
            if not names:
                continue
            if set(names) <= set(design.condition_names):
                role = "set the task: a session has that condition in every block."
            else:
                role = "only label the data, and leave the task as it is."
                if design.conditions and not self.sets_task(design):
                    role += f" The design's {listing(design.condition_names)} vary by block."
            sentences.append(f"The {what} {listing(names)} {role}")
        return sentences

    def require_conditions_kept(self, before: Design, after: Design) -> None:
        """An arm whose condition is gone would go on as a label, with everyone's task alike."""
        for what, names in (("an arm", self.arms), ("a visit", self.visit_conditions)):
            for name in names:
                if name in before.condition_names and name not in after.condition_names:
                    raise InputError(
                        f'The condition "{name}" sets the task of {what}, and this design lacks '
                        "it. Keep it, or first take it out under Arms and orders."
                    )

    def draw(self, rng: Random, design: Design, others: Sequence[Drawn]) -> Drawn:
        """`others` hold a place in the same stratum. Orders are balanced within each arm."""
        arm = _next(rng, self.arms or [""], (other.arm for other in others), ARM_REPEATS)
        others = [other for other in others if other.arm == arm]
        visits = _next(rng, orders(self.visit_conditions), (other.visits for other in others))
        by_block = () if self.sets_task(design) else design.condition_names
        had = (other.blocks for other in others if other.visits == visits)
        return Drawn(arm, visits, _next(rng, orders(by_block), had))

    def check(self, n_visits: int) -> None:
        if len(self.arms) == 1 or len(self.arms) > MAX_ARMS:
            raise InputError(f"A study has 2 to {MAX_ARMS} arms, or none.")
        if self.visit_conditions and not 1 < len(self.visit_conditions) == n_visits:
            raise InputError(
                "Conditions by visit need repeat visits, and one condition for each visit. The "
                f"study would have {len(self.visit_conditions)} for {n_visits}."
            )
        for name in (*self.arms, *self.visit_conditions):
            try:
                if Condition(name=name).name != name:
                    raise InputError(f'The name "{name:.40}" must be in lower case.')
            except ValidationError as error:
                raise InputError(f'The name "{name:.40}" {reason(error.errors()[0])}.') from None
        require_distinct(self.arms, "arms are named")
        require_distinct(self.visit_conditions, "visits have the condition")


def orders(names: Sequence[str]) -> list[Order]:
    """A Williams square: each name is in each place, and follows each other, equally often."""
    n = len(names)
    first = [(place + 1) // 2 * (1 if place % 2 else -1) for place in range(n)]
    rows = [tuple(names[(place + shift) % n] for place in first) for shift in range(n)]
    return list(dict.fromkeys(rows + [row[::-1] for row in rows])) or [()]


def _next(
    rng: Random, options: Sequence[Option], held: Iterable[Option], repeats: int = 1
) -> Option:
    """One of the places still open in the earliest block that has any, as a dropout's has."""
    counts = Counter(held)
    full = (min(counts[option] for option in options) // repeats + 1) * repeats
    return rng.choices(options, [max(full - counts[option], 0) for option in options])[0]
