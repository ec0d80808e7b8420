"""A questionnaire: its items, and how their answers become scores."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Literal, Self

from pydantic import BaseModel

from rlwm.errors import InputError

MAX_QUESTIONNAIRES = 10
MAX_ITEMS = 200
MAX_OPTIONS = 11
MAX_SUBSCALES = 50
MAX_LINE_CHARACTERS = 1000
MAX_PROSE_CHARACTERS = 4000
LARGEST_ANSWER = 1e9
TOTAL, CHECKS_FAILED = "total", "checks_failed"

Answers = Mapping[str, float | None]


def require_name(name: str, of: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,19}", name):
        raise InputError(
            f'"{name:.40}" cannot be the name of {of}. Use up to 20 lower-case letters, digits '
            "and _, starting with a letter."
        )


def require_distinct(names: Iterable[object], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'Two {what} "{name}".')


class Part(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class Option(Part, frozen=True):
    """`value` is what is stored of the answer, and unless `score` says otherwise what it scores."""

    value: int
    label: str
    score: int | None = None
    is_scored: bool = True  # otherwise it counts as missing, as "Prefer not to say" does

    @property
    def points(self) -> int:
        return self.value if self.score is None else self.score


class Item(Part, frozen=True):
    """With a minimum and a maximum it asks for a number, and otherwise for a point of the scale."""

    name: str
    text: str
    subscales: tuple[str, ...] = ()
    reversed: bool = False
    expected: float | None = None  # makes it an attention check, which is in no score
    minimum: float | None = None
    maximum: float | None = None
    alerts: tuple[float, ...] = ()  # answers that staff must hear of at once

    @property
    def is_number(self) -> bool:
        return self.minimum is not None or self.maximum is not None


class Questionnaire(Part, frozen=True):
    name: str
    title: str = ""
    instructions: str = ""
    scale: tuple[Option, ...] = ()
    items: tuple[Item, ...]
    scoring: Literal["sum", "mean"] = "sum"
    may_skip: bool = False
    max_missing_percent: int = 20
    support: str = ""  # shown after an answer that raises an alert

    def bounds(self, item: Item) -> tuple[float, float]:
        if item.minimum is not None and item.maximum is not None:
            return item.minimum, item.maximum
        values = [option.value for option in self.scale if option.is_scored]
        return min(values), max(values)

    def accepts(self, item: Item, answer: float | None) -> bool:
        if answer is None:
            return self.may_skip
        if not item.is_number:
            return any(option.value == answer for option in self.scale)
        low, high = self.bounds(item)
        return low <= answer <= high

    def scales(self) -> dict[str, list[Item]]:
        """The items of each score. A number in no subscale is a score by itself."""
        scored = [item for item in self.items if item.expected is None]
        scales = {TOTAL: [item for item in scored if not item.is_number]}
        for item in scored:
            for name in item.subscales or ([item.name] if item.is_number else []):
                scales.setdefault(name, []).append(item)
        return {name: items for name, items in scales.items() if items}

    def keyed(self, items: list[Item], answers: Answers) -> list[float]:
        """What the answers score, but for the missing ones.

        On a reversed item, an answer scores as the one that is as far from the scale's other end.
        """
        scored = [option for option in self.scale if option.is_scored]
        is_falling = bool(scored) and scored[0].points > scored[-1].points
        scored.sort(key=lambda option: option.points, reverse=is_falling)
        places: dict[float, int] = {option.value: place for place, option in enumerate(scored)}
        keyed = []
        for item in items:
            if (answer := answers.get(item.name)) is None:
                continue
            if item.is_number:
                keyed.append(sum(self.bounds(item)) - answer if item.reversed else answer)
            elif (place := places.get(answer)) is not None:
                keyed.append(scored[-1 - place if item.reversed else place].points)
        return keyed

    @property
    def asks(self) -> Hashable:
        """What participants are asked. Versions that are equal in this differ in their keys."""
        items = frozenset((item.name, item.text, item.minimum, item.maximum) for item in self.items)
        return self.name, tuple(option.label or option.value for option in self.scale), items

    def with_key_of(self, other: Self) -> Self:
        """In its own words and with its own stored values, but scored as the other is."""
        pairs = list(zip(self.scale, other.scale, strict=True))
        our_value: dict[float | None, int] = {theirs.value: ours.value for ours, theirs in pairs}
        keys = {item.name: item for item in other.items}
        items = []
        for item in self.items:
            key = keys[item.name]
            expected = key.expected if key.is_number else our_value.get(key.expected)
            items.append(key.model_copy(update={"text": item.text, "expected": expected}))
        scale = [
            ours.model_copy(update={"score": theirs.points, "is_scored": theirs.is_scored})
            for ours, theirs in pairs
        ]
        rules = {"scoring": other.scoring, "max_missing_percent": other.max_missing_percent}
        return self.model_copy(update={"scale": tuple(scale), "items": tuple(items), **rules})

    def scores(self, answers: Answers) -> dict[str, float | None]:
        """A missing answer counts as the mean of the others, unless too many are missing."""
        scores: dict[str, float | None] = {}
        for name, items in self.scales().items():
            given, scores[name] = self.keyed(items, answers), None
            if given and 100 * (len(items) - len(given)) <= self.max_missing_percent * len(items):
                factor = len(items) if self.scoring == "sum" else 1
                scores[name] = round(sum(given) * factor / len(given), 6)
        if checks := [item for item in self.items if item.expected is not None]:
            failed = [
                answers[item.name] != item.expected for item in checks if item.name in answers
            ]
            scores[CHECKS_FAILED] = sum(failed) if failed else None
        return scores

    def meanings(self) -> dict[str, str]:
        """What each of `scores` holds."""
        meanings = {
            name: f"The {self.scoring} of the questionnaire {self.name}'s items "
            + ", ".join(item.name + (" (reversed)" if item.reversed else "") for item in items)
            + f". Empty if over {self.max_missing_percent}% of them are missing."
            for name, items in self.scales().items()
        }
        if any(item.expected is not None for item in self.items):
            meanings[CHECKS_FAILED] = f"Attention checks failed or skipped in {self.name}."
        return meanings

    def texts(self) -> dict[str, str]:
        """What participants read, by the keys under which a study can translate it."""
        texts = {part: getattr(self, part) for part in ("title", "instructions", "support")}
        texts |= {f"scale.{option.value}": option.label for option in self.scale}
        texts |= {f"item.{item.name}": item.text for item in self.items}
        return {f"question_{self.name}.{key}": text for key, text in texts.items() if text}

    def worded(self, own: Mapping[str, str]) -> Self:
        said = {key.partition(".")[2]: own.get(key, text) for key, text in self.texts().items()}.get
        scale = [o.model_copy(update={"label": said(f"scale.{o.value}", "")}) for o in self.scale]
        items = [item.model_copy(update={"text": said(f"item.{item.name}")}) for item in self.items]
        prose = {part: said(part, "") for part in ("title", "instructions", "support")}
        return self.model_copy(update={"scale": tuple(scale), "items": tuple(items), **prose})

    def check(self) -> None:
        """Raise `InputError` if a study may not ask this."""
        require_name(self.name, "a questionnaire")
        if not 1 <= len(self.items) <= MAX_ITEMS:
            raise InputError(f"A questionnaire has 1 to {MAX_ITEMS} items.")
        lines = [self.title, *(o.label for o in self.scale), *(item.text for item in self.items)]
        if (
            max(map(len, lines)) > MAX_LINE_CHARACTERS
            or max(len(self.instructions), len(self.support)) > MAX_PROSE_CHARACTERS
        ):
            raise InputError(
                f"A title, an item or a label has at most {MAX_LINE_CHARACTERS:,} characters, "
                f"and the other texts {MAX_PROSE_CHARACTERS:,}."
            )
        if not 0 <= self.max_missing_percent < 100:
            raise InputError("The share of answers that may be missing is from 0 to 99%.")
        needs_scale = self.scale or not all(item.is_number for item in self.items)
        if needs_scale and not 2 <= len(self.scale) <= MAX_OPTIONS:
            raise InputError(f"The scale needs 2 to {MAX_OPTIONS} answers, such as 0 = Never.")
        if needs_scale and sum(option.is_scored for option in self.scale) < 2:
            raise InputError("At least two of the scale's answers must be scored.")
        if any(
            max(abs(option.value), abs(option.points)) > LARGEST_ANSWER for option in self.scale
        ):
            raise InputError(f"The scale's values must be within ±{LARGEST_ANSWER:,.0f}.")
        require_distinct((option.value for option in self.scale), "answers have the value")
        require_distinct((item.name for item in self.items), "items have the name")
        subscales = {name for item in self.items for name in item.subscales}
        if len(subscales) > MAX_SUBSCALES:
            raise InputError(
                f"A questionnaire can have at most {MAX_SUBSCALES} subscales, "
                f"and {self.name} has {len(subscales):,}."
            )
        for item in self.items:
            self._check_item(item)
        alone = {item.name for item in self.items if item.is_number and not item.subscales}
        require_distinct([*subscales, *alone, TOTAL, CHECKS_FAILED], "scores would be named")

    def _check_item(self, item: Item) -> None:
        require_name(item.name, "an item")
        for name in item.subscales:
            require_name(name, "a subscale")
        require_distinct(item.subscales, f"subscales of the item {item.name} are")
        if not item.text.strip():
            raise InputError(f"The item {item.name} has no text.")
        if item.is_number and not (
            item.minimum is not None
            and item.maximum is not None
            and -LARGEST_ANSWER <= item.minimum < item.maximum <= LARGEST_ANSWER
        ):
            raise InputError(
                f"The item {item.name} needs both a min and a greater max, "
                f"within ±{LARGEST_ANSWER:,.0f}."
            )
        if item.expected is not None and (item.subscales or item.reversed):
            raise InputError(f"The item {item.name} is an attention check, so it is in no score.")
        if item.is_number and item.alerts:
            raise InputError(f"The item {item.name} asks for a number, which cannot alert.")
        for answer in (*item.alerts, item.expected):
            if answer is not None and not self.accepts(item, answer):
                raise InputError(f"The item {item.name} has no answer {answer:g}.")
