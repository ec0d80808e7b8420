"""A design: every setting of the task, validated in one place.

The study form, the TOML file and the manual's table are all generated from these fields.
"""

import textwrap
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from rlwm.common.parsing import explain, parse_file, parse_toml
from rlwm.errors import InputError
from rlwm.task import presets
from rlwm.task.bonus import Bonus
from rlwm.task.feedback import MAX_CONDITIONS
from rlwm.task.feedback import Condition as Condition
from rlwm.task.feedback import FeedbackRule as FeedbackRule

DEFAULT_PRESET = presets.DEFAULT_PRESET
MAX_TOML_CHARACTERS = 1_000_000
# TOML has no null, so an absent limit is written as this word.
NONE = "none"
# Where these are not used, a design's file shows how they are written.
_EXAMPLES = {
    "feedback_rule": "{good_if_right = 0.8, good_if_wrong = 0.2}",
    "conditions": '[{name = "gain", points = [1, 0]}, {name = "loss", points = [0, -1]}]',
    "bonus": '{basis = "accuracy", rate = 0.02, cap = 2, currency = "GBP"}',
}


def _as_range(value: object) -> object:
    if isinstance(value, list | tuple):
        if len(value) not in (1, 2):
            raise ValueError("must be one duration, or the shortest and the longest")
        return (value[0], value[-1])
    return (value, value)


def _rising(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] > bounds[1]:
        raise ValueError("must give the shorter duration first")
    return bounds


Duration = Annotated[int, Field(ge=0, le=60_000)]
DurationRange = Annotated[
    tuple[Duration, Duration], BeforeValidator(_as_range), AfterValidator(_rising)
]
SetSize = Annotated[int, Field(ge=1, le=8)]


def _field(default: object, title: str, description: str, **limits: Any) -> Any:
    return Field(default, title=title, description=description, **limits)


class Design(BaseModel):
    """The task's figures. The defaults are those of Weydmann et al. (2023).

    A `(low, high)` duration is drawn afresh for each trial, by the browser, which records it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    set_sizes: tuple[SetSize, ...] = _field(
        (3, 3, 3, 3, 3, 3, 3, 6, 6, 6, 6, 6, 6, 3),
        "Set sizes",
        "One number for each block, from 1 to 8. Above 6 needs your own pictures.",
        min_length=1,
        max_length=60,
    )
    block_order: Literal["shuffle_middle", "shuffle_all", "as_listed"] = _field(
        "shuffle_middle",
        "Block order",
        "Shuffle all blocks but the first and last, shuffle all, or keep the order listed.",
    )
    presentations: int = _field(
        9,
        "Presentations",
        "How often each picture is shown; the least, where blocks end on performance.",
        ge=1,
        le=50,
    )
    max_presentations: int | None = _field(
        None,
        "Most presentations",
        "If set, a block goes on up to this many, until every picture has been learned.",
        ge=2,
        le=50,
    )
    stop_correct: int = _field(
        3, "Learned: right answers", "Right answers that make a picture learned.", ge=1, le=50
    )
    stop_window: int = _field(
        4, "Learned: out of the last", "The picture's latest showings that count.", ge=1, le=50
    )

    keys: tuple[str, ...] = _field(
        ("c", "b", "m"),
        "Response keys",
        "Two to four keys, from left to right, each one character.",
        min_length=2,
        max_length=4,
    )
    preview_ms: Duration = _field(
        2000, "Preview", "The least time for which a block's pictures are shown together."
    )
    fixation_ms: DurationRange = _field((500, 500), "Fixation", "The cross before each picture.")
    deadline_ms: int | None = _field(
        None, "Deadline", "If set, a slower answer is a miss.", ge=100, le=60_000
    )
    feedback_delay_ms: DurationRange = _field(
        (0, 0), "Feedback delay", "The wait between the key press and the feedback."
    )
    feedback_ms: DurationRange = _field((1000, 1000), "Feedback", "How long feedback is shown.")
    feedback_tones: bool = _field(
        False, "Feedback tones", "A rising tone for good feedback, a falling one for bad."
    )

    practice_trials: int = _field(
        24,
        "Practice trials",
        "The length of practice; the most, where it ends on performance. 0 leaves it out.",
        ge=0,
        le=200,
    )
    practice_set_size: SetSize = _field(
        6, "Practice pictures", "They come from a category that no block uses."
    )
    practice_min_trials: int | None = _field(
        None,
        "Fewest practice trials",
        "If set, practice ends from this trial on, as soon as it has been passed.",
        ge=1,
        le=200,
    )
    practice_stop_correct: int = _field(
        8, "Passed: right answers", "Right answers that pass practice.", ge=1, le=200
    )
    practice_stop_window: int = _field(
        10, "Passed: out of the last", "The latest practice trials that count.", ge=1, le=200
    )

    test_passes: int = _field(
        4,
        "Test passes",
        "How often each picture returns, without feedback. 0 leaves the test phase out.",
        ge=0,
        le=20,
    )
    test_skips_first_and_last: bool = _field(
        True,
        "Skip the first and last block",
        "Leaves their pictures out of the test, against primacy and recency effects.",
    )

    go_no_go_trials: int = _field(
        200, "Go/no-go trials", "Trials without feedback. 0 leaves the task out.", ge=0, le=2000
    )
    go_no_go_practice_trials: int = _field(
        12, "Go/no-go practice trials", "Trials with feedback, which come first.", ge=0, le=200
    )
    go_share: float = _field(
        0.75, "Share of go trials", "The rest ask for no response.", ge=0.05, le=0.95
    )
    go_no_go_stimulus_ms: int = _field(
        500, "Shape", "How long the shape is shown.", ge=50, le=60_000
    )
    go_no_go_deadline_ms: int = _field(
        1000, "Response window", "Counted from the shape's onset.", ge=100, le=60_000
    )
    go_no_go_blank_ms: DurationRange = _field(
        (800, 1200), "Blank", "The empty screen after each shape."
    )

    responses: Literal["keys", "touch", "either"] = _field(
        "keys",
        "Responses",
        "Keys on a computer, touch on a tablet, or either. Phones are always turned away.",
    )
    for_children: bool = _field(
        False,
        "For children",
        "Asks for a guardian's consent and the child's assent, and uses simpler instructions.",
    )

    feedback_rule: FeedbackRule = _field(
        FeedbackRule(), "Feedback rule", "What follows an answer, where there are no conditions."
    )
    conditions: tuple[Condition, ...] = _field(
        (),
        "Conditions",
        "Kinds of block, each with its own feedback rule and picture categories.",
        max_length=MAX_CONDITIONS,
    )
    bonus: Bonus | None = _field(None, "Bonus", "Money for points or for accuracy.")

    @field_validator("keys")
    @classmethod
    def _distinct_characters(cls, keys: tuple[str, ...]) -> tuple[str, ...]:
        keys = tuple(key.lower() for key in keys)
        if any(len(key) != 1 or key.isspace() or not key.isprintable() for key in keys):
            raise ValueError("must be single characters, such as c, b and m")
        if len(set(keys)) < len(keys):
            raise ValueError("must differ from each other")
        return keys

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_presentations is not None:
            self._ordered("presentations", "max_presentations")
            self._ordered("stop_correct", "stop_window")
            self._ordered("stop_window", "max_presentations")
        if self.practice_trials:
            self._ordered("practice_set_size", "practice_trials")
        if self.practice_trials and self.practice_min_trials is not None:
            self._ordered("practice_min_trials", "practice_trials")
            self._ordered("practice_stop_correct", "practice_stop_window")
            self._ordered("practice_stop_window", "practice_trials")
        if self.feedback_ms[0] < 50:
            raise ValueError("feedback_ms must be at least 50, or nobody could learn from it")
        if self.test_passes and self.test_skips_first_and_last and len(self.set_sizes) < 3:
            raise ValueError(
                "test_skips_first_and_last leaves nothing to test with fewer than three blocks; "
                "turn it off, or set test_passes to 0"
            )
        if self.go_no_go_deadline_ms > self.go_no_go_stimulus_ms + self.go_no_go_blank_ms[0]:
            raise ValueError(
                "go_no_go_deadline_ms must end before the next shape: it may be at most "
                "go_no_go_stimulus_ms plus the shortest go_no_go_blank_ms"
            )
        return self

    @model_validator(mode="after")
    def _consistent_rewards(self) -> Self:
        if self.bonus and self.bonus.basis == "points":
            if not (points := [rule.points for rule in self.rules if rule.points]):
                raise ValueError("a bonus for points needs feedback that gives points")
            if not self.bonus.start and max(good for good, _ in points) <= 0:
                raise ValueError("a bonus needs a starting amount where points can only be lost")
        if self.conditions and not self.feedback_rule.is_plain:
            raise ValueError("feedback_rule must be left out where conditions have their own rules")
        for first, other in combinations(self.conditions, 2):
            if first.name == other.name:
                raise ValueError(f'two of the conditions are named "{first.name}"')
            ours, theirs = set(first.categories), set(other.categories)
            if ours & theirs and ours != theirs:
                raise ValueError(
                    f'{first.name} and {other.name} both have "{min(ours & theirs)}", but two '
                    "conditions must share all their categories or none"
                )
        return self

    def _ordered(self, smaller: str, larger: str) -> None:
        low, high = getattr(self, smaller), getattr(self, larger)
        if low > high:
            raise ValueError(f"{smaller} is {low}, but it may not exceed {larger}, which is {high}")

    @property
    def n_actions(self) -> int:
        return len(self.keys)

    @property
    def condition_names(self) -> tuple[str, ...]:
        return tuple(condition.name for condition in self.conditions)

    @property
    def rules(self) -> tuple[FeedbackRule, ...]:
        """The feedback rules in force: one for each condition, or else the design's own."""
        return tuple(condition.rule for condition in self.conditions) or (self.feedback_rule,)

    @property
    def learning_trials(self) -> tuple[int, int]:
        """The fewest and the most trials of the learning phase."""
        pictures = sum(self.set_sizes)
        most = self.max_presentations or self.presentations
        return pictures * self.presentations, pictures * most

    @property
    def category_sizes(self) -> list[int]:
        """The number of pictures that each block, and then practice, takes from its category."""
        return [*self.set_sizes, *([self.practice_set_size] if self.practice_trials else [])]

    def changed(self, /, **changes: object) -> "Design":
        """A copy with some fields changed, validated. Raises `InputError`."""
        try:
            return Design.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            raise InputError(explain(error, Design)) from None

    def to_mapping(self) -> dict[str, Any]:
        """The fields as TOML can hold them; `from_mapping` reads them back."""
        fields = self.model_dump(mode="json")
        brief = self.model_dump(mode="json", exclude_defaults=True)
        fields["feedback_rule"] = brief.get("feedback_rule", {})
        fields["conditions"] = [
            {"name": condition["name"]} | condition for condition in brief.get("conditions", [])
        ]
        return {name: NONE if value is None else value for name, value in fields.items()}

    @staticmethod
    def from_mapping(fields: Mapping[str, object]) -> "Design":
        """The design of a TOML table: its `preset`, or the default, with the fields it changes."""
        changes = {name: None if value == NONE else value for name, value in fields.items()}
        preset = changes.pop("preset", DEFAULT_PRESET)
        if not isinstance(preset, str) or preset not in PRESETS:
            raise InputError(f'preset is "{preset}", but it must be one of {", ".join(PRESETS)}')
        return PRESETS[preset].changed(**changes)

    def to_toml(self) -> str:
        """Every field, each under a comment that explains it."""
        entries = []
        for name, value in self.to_mapping().items():
            field = Design.model_fields[name]
            comment = textwrap.wrap(f"{field.title}. {field.description}", 86)
            entry = f"{name} = {toml_value(value)}"
            if name in _EXAMPLES and getattr(self, name) == field.default:
                entry = f"# {name} = {_EXAMPLES[name]}"
            entries.append("\n".join([*(f"# {line}" for line in comment), entry]))
        return "\n\n".join(entries) + "\n"

    @staticmethod
    def from_toml(text: str) -> "Design":
        """Read a design file, or the `[design]` table of an export's settings."""
        if len(text) > MAX_TOML_CHARACTERS:
            raise InputError(f"a design may have at most {MAX_TOML_CHARACTERS:,} characters")
        fields = parse_toml(text)
        table = fields.get("design")
        return Design.from_mapping(table if isinstance(table, dict) else fields)


def toml_value(value: object) -> str:
    """A field's value on one line; tomli-w would give each item of a list a line of its own."""
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name} = {toml_value(item)}' for name, item in value.items())}}}"
    return tomli_w.dumps({"x": value}).removeprefix("x = ").strip()


PRESETS: Mapping[str, Design] = {
    name: Design.model_validate(changes) for name, changes in presets.CHANGES.items()
}


def load_design(preset_or_path: str | Path) -> Design:
    """A preset by its name, or the design in a TOML file.

    Parameters
    ----------
    preset_or_path : str or Path
        A name in `PRESETS`, or a path.

    Returns
    -------
    Design
        The checked design.

    Examples
    --------
    >>> from rlwm.design import load_design
    >>> load_design("short").set_sizes
    (3, 6, 3)
    """
    if isinstance(preset_or_path, str) and preset_or_path in PRESETS:
        return PRESETS[preset_or_path]
    path = Path(preset_or_path)
    if not path.is_file():
        raise InputError(f'"{path}" is neither a file nor a preset ({", ".join(PRESETS)})')
    return parse_file(path, Design.from_toml, MAX_TOML_CHARACTERS)
