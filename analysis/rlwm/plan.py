"""A session's plan: its block order, pictures, sequences, keys and feedback, drawn from a seed."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, permutations
from random import Random
from typing import Literal

from pydantic import BaseModel, ConfigDict

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.task.feedback import ByAnswer, FeedbackRule, Outcome, draw_conditions, draw_feedback
from rlwm.task.pictures import BUILTIN_CATEGORIES, Categories, draw_pictures, require_enough
from rlwm.task.sequences import draw_sequence


class StopRule(BaseModel):
    """A block ends once it has had `minimum` trials, `correct` of the last `window` right.

    With `per_stimulus`, that must hold for the trials of every stimulus by itself.
    """

    model_config = ConfigDict(frozen=True)

    minimum: int
    correct: int
    window: int
    per_stimulus: bool

    def is_met(self, outcomes: Sequence[bool]) -> bool:
        return len(outcomes) >= self.minimum and sum(outcomes[-self.window :]) >= self.correct


class Block(BaseModel):
    """Stimulus `s` (from 1) is `pictures[s - 1]`, and its right key `correct_actions[s - 1]`.

    `feedback` and `points` hold, for each trial, what follows a wrong answer and a right one.
    """

    model_config = ConfigDict(frozen=True)

    phase: Literal["practice", "learning"]
    number: int
    category: str
    pictures: list[str]
    correct_actions: list[int]
    sequence: list[int]
    stop: StopRule | None
    condition: str | None = None
    rule: FeedbackRule = FeedbackRule()
    feedback: ByAnswer | None = None
    points: ByAnswer | None = None

    @property
    def set_size(self) -> int:
        return len(self.pictures)

    def outcome(self, index: int, correct: bool) -> Outcome:
        """What an answer on the trial `index`, from 0, brings."""
        side = int(correct)
        return Outcome(
            self.feedback[index][side] if self.feedback else side,
            self.points[index][side] if self.points else None,
        )

    def is_over(self, outcomes: Sequence[bool]) -> bool:
        """Whether the block ends after these trials: True where right, False where not."""
        if len(outcomes) >= len(self.sequence):
            return True
        if self.stop is None:
            return False
        if not self.stop.per_stimulus:
            return self.stop.is_met(outcomes)
        if len(outcomes) < self.stop.minimum * self.set_size:
            return False
        histories: list[list[bool]] = [[] for _ in self.pictures]
        for stimulus, outcome in zip(self.sequence, outcomes, strict=False):
            histories[stimulus - 1].append(outcome)
        return all(map(self.stop.is_met, histories))


class Plan(BaseModel):
    """`test` holds (block number, stimulus) for each trial. In go/no-go, True is a go trial."""

    model_config = ConfigDict(frozen=True)

    design: Design
    seed: int
    practice: Block | None
    learning: list[Block]
    test: list[tuple[int, int]]
    go_no_go_practice: list[bool]
    go_no_go: list[bool]
    condition: str | None = None
    """The condition of the whole session, where it does not vary by block."""

    @property
    def blocks(self) -> list[Block]:
        """Practice, if there is any, and then the learning blocks."""
        return [self.practice, *self.learning] if self.practice else self.learning

    @property
    def pictures(self) -> list[str]:
        return [picture for block in self.blocks for picture in block.pictures]


def draw_plan(
    design: Design,
    seed: int,
    categories: Categories | None = None,
    seen: Collection[str] = (),
    *,
    condition: str | None = None,
    order: Sequence[str] | None = None,
) -> Plan:
    """Draw a plan; the same arguments always give the same one.

    `categories` maps names to picture ids, and defaults to the built-in ones. Pictures in `seen`
    are used only where unseen ones have run out. Raises `InputError` if there are too few.

    Parameters
    ----------
    design : Design
        The design.
    seed : int
        The same seed gives the same result.
    categories : Categories, optional
        Picture ids by category.
    seen : Collection[str], optional
        The ids of pictures that the person has seen.
    condition : str, optional
        One of the design's conditions, for every block. Otherwise they vary by block.
    order : Sequence[str], optional
        All the conditions, in the order in which blocks first have them. By default,
        consecutive seeds take the orders in turn.

    Returns
    -------
    Plan
        Blocks, pictures, keys, sequences and feedback.

    Examples
    --------
    >>> import rlwm
    >>> from rlwm.plan import draw_plan
    >>> draw_plan(rlwm.Design(), seed=1) == draw_plan(rlwm.Design(), seed=1)
    True
    """
    rng = Random(seed)
    set_sizes = _draw_block_order(rng, design)
    practice_size = design.category_sizes[len(set_sizes) :]
    if categories is None:
        categories = BUILTIN_CATEGORIES
    names = _draw_conditions(design, seed, set_sizes, condition, order)
    # Practice prepares for the first block, and so has its condition.
    names += names[: len(practice_size)]
    sizes = set_sizes + practice_size
    drawn: dict[int, tuple[str, list[str]]] = {}
    for sharing, pool in _pools(design, categories):
        places = [place for place, name in enumerate(names) if name in sharing]
        pictures = draw_pictures(rng, [sizes[place] for place in places], pool, seen)
        drawn |= dict(zip(places, pictures, strict=True))

    def block(phase: Literal["practice", "learning"], number: int, place: int) -> Block:
        plain = _draw_block(rng, design, phase, number, *drawn[place])
        return _with_feedback(plain, design, names[place], seed)

    practice = block("practice", 1, len(set_sizes)) if practice_size else None
    learning = [block("learning", place + 1, place) for place in range(len(set_sizes))]
    go_no_go_practice = design.go_no_go_practice_trials if design.go_no_go_trials else 0
    return Plan(
        design=design,
        seed=seed,
        practice=practice,
        learning=learning,
        test=_draw_test(rng, design, learning),
        go_no_go_practice=_draw_go_no_go(rng, go_no_go_practice, design.go_share),
        go_no_go=_draw_go_no_go(rng, design.go_no_go_trials, design.go_share),
        condition=condition,
    )


def require_pictures(design: Design, categories: Categories, whole_session: bool = False) -> None:
    """Raise `InputError` unless every plan of the design can have its pictures.

    Parameters
    ----------
    design : Design
        The design.
    categories : Categories
        Picture ids by category.
    whole_session : bool, default False
        Whether a session has one condition throughout.
    """
    for sharing, pool in _pools(design, categories):
        sizes = design.category_sizes[len(design.set_sizes) :]
        for size, n_blocks in Counter(design.set_sizes).items():
            each, spare = divmod(n_blocks, len(design.rules))
            most = each * len(sharing) + min(spare, len(sharing))
            sizes += [size] * (n_blocks if whole_session else most)
        try:
            require_enough(sizes, pool)
        except InputError as error:
            if len(pool) == len(categories):
                raise
            raise InputError(f"In {' and '.join(map(str, sharing))}: {error}") from None


def _pools(design: Design, categories: Categories) -> list[tuple[list[str | None], Categories]]:
    """The conditions that draw from the same categories, and those categories."""
    sharing: dict[frozenset[str], list[str | None]] = {}
    for condition in design.conditions:
        sharing.setdefault(frozenset(condition.categories), []).append(condition.name)
        if unknown := set(condition.categories) - set(categories):
            raise InputError(
                f'The condition {condition.name} names the category "{min(unknown)}", which is not '
                f"among the pictures: {', '.join(sorted(categories))}."
            )
    unnamed = set(categories).difference(*sharing)
    return [
        (names, {name: categories[name] for name in own or unnamed})
        for own, names in sharing.items()
    ] or [([None], categories)]


def _draw_conditions(
    design: Design,
    seed: int,
    set_sizes: list[int],
    condition: str | None,
    order: Sequence[str] | None,
) -> list[str | None]:
    names = design.condition_names
    known = ", ".join(names) or "it has none"
    if condition is not None and order is not None:
        raise InputError("Give one condition for the session or an order for its blocks, not both.")
    if condition is not None and condition not in names:
        raise InputError(f'"{condition}" is not a condition of the design ({known}).')
    if order is not None and sorted(order) != sorted(names):
        raise InputError(f"An order must name each of the design's conditions once ({known}).")
    if condition or not names:
        return [condition] * len(set_sizes)
    if order is None:
        turn, first = divmod(seed % math.factorial(len(names)), len(names))
        rest = permutations(names[:first] + names[first + 1 :])
        order = (names[first], *next(islice(rest, turn, None)))
    return [*draw_conditions(Random(f"{seed} conditions"), set_sizes, order)]


def _with_feedback(block: Block, design: Design, condition: str | None, seed: int) -> Block:
    rule = design.rules[design.condition_names.index(condition) if condition else 0]
    if rule.is_plain and not condition:
        return block
    # A stream of its own, so that a seed gives the same pictures and keys under any rule.
    rng = Random(f"{seed} {block.phase} {block.number}")
    feedback, points = draw_feedback(rng, rule, block.sequence)
    changes = {"condition": condition, "rule": rule, "feedback": feedback, "points": points}
    return block.model_copy(update=changes)


def draw_correct_actions(rng: Random, set_size: int, n_actions: int) -> list[int]:
    """Keys are shared and may go unused, so that elimination helps little, but none dominates."""
    most = set_size
    if set_size >= 3:
        most = math.ceil(set_size / 2) if n_actions >= 3 else set_size - 1
    while True:
        actions = rng.choices(range(1, n_actions + 1), k=set_size)
        if max(map(actions.count, actions)) <= most:
            return actions


def _draw_block_order(rng: Random, design: Design) -> list[int]:
    sizes = list(design.set_sizes)
    if design.block_order != "as_listed":
        part = slice(1, -1) if design.block_order == "shuffle_middle" else slice(None)
        sizes[part] = rng.sample(sizes[part], len(sizes[part]))
    return sizes


def _draw_block(
    rng: Random,
    design: Design,
    phase: Literal["practice", "learning"],
    number: int,
    category: str,
    pictures: list[str],
) -> Block:
    set_size = len(pictures)
    if phase == "practice":
        n_trials, stop = design.practice_trials, _practice_stop(design)
    else:
        n_trials = set_size * (design.max_presentations or design.presentations)
        stop = _learning_stop(design)
    return Block(
        phase=phase,
        number=number,
        category=category,
        pictures=pictures,
        correct_actions=draw_correct_actions(rng, set_size, design.n_actions),
        sequence=draw_sequence(rng, set_size, n_trials),
        stop=stop,
    )


def _practice_stop(design: Design) -> StopRule | None:
    if design.practice_min_trials is None:
        return None
    return StopRule(
        minimum=design.practice_min_trials,
        correct=design.practice_stop_correct,
        window=design.practice_stop_window,
        per_stimulus=False,
    )


def _learning_stop(design: Design) -> StopRule | None:
    if design.max_presentations is None:
        return None
    return StopRule(
        minimum=design.presentations,
        correct=design.stop_correct,
        window=design.stop_window,
        per_stimulus=True,
    )


def _draw_test(rng: Random, design: Design, learning: list[Block]) -> list[tuple[int, int]]:
    blocks = learning[1:-1] if design.test_skips_first_and_last else learning
    items = [(block.number, s) for block in blocks for s in range(1, block.set_size + 1)]
    return [item for _ in range(design.test_passes) for item in rng.sample(items, len(items))]


def _draw_go_no_go(rng: Random, n_trials: int, go_share: float) -> list[bool]:
    n_go = round(n_trials * go_share)
    if n_trials > 1:
        # Both error rates need at least one trial of their kind.
        n_go = min(max(n_go, 1), n_trials - 1)
    trials = [True] * n_go + [False] * (n_trials - n_go)
    rng.shuffle(trials)
    return trials
