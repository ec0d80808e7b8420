"""A lab's own step. A study keeps a copy of its definition, so its data outlasts its folder."""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, field_validator, model_validator

from rlwm.errors import InputError
from rlwm.plan import Plan
from rlwm_lab.domain.progress import Cells, Position, Progress
from rlwm_lab.domain.records import Measured, Refused, Word
from rlwm_lab.domain.steps.base import READING_MS, Player, Step, Taken, TrialTable
from rlwm_lab.domain.views import page

MAX_RECORDS = 5000
OUR_COLUMNS = ("trial", "rt_ms", "client_time_ms", "received_time_ms", "run", "seq")
_LABELS = ("participant", "person", "visit", "session_id")

# Short enough for a sheet of a workbook, with `step_` before it.
FolderName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,23}$")]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]


class Setting(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    label: Word
    default: float
    minimum: float
    maximum: float


class Column(BaseModel, frozen=True, extra="forbid"):
    """Text must match a `pattern`, because no export may hold free text."""

    kind: Literal["number", "boolean", "text"]
    meaning: Word
    pattern: str = ""

    @model_validator(mode="after")
    def _text_has_a_pattern(self) -> Self:
        if self.kind == "text" and not self.pattern:
            raise ValueError("a column of text needs a pattern")
        try:
            re.compile(self.pattern)
        except re.error as error:
            raise ValueError(f"its pattern is no regular expression: {error}") from None
        return self

    def allows(self, value: object) -> bool:
        if self.kind == "text" and isinstance(value, str):
            return re.fullmatch(self.pattern, value) is not None
        return value is None or type(value) is {"number": float, "boolean": bool}.get(self.kind)


class Definition(BaseModel, frozen=True, extra="forbid"):
    """The content of `step.toml`. `code` is a digest of `step.py`."""

    name: Word
    description: Word
    minutes: float = Field(default=1, ge=0, le=600)
    settings: dict[Name, Setting] = Field(default={}, max_length=20)
    columns: dict[Name, Column] = Field(default={}, max_length=50)
    scores: dict[Name, Word] = Field(default={}, max_length=50)
    texts: dict[Literal["en", "pt_BR", "es"], dict[Name, str]] = {}
    code: str = ""

    @field_validator("columns")
    @classmethod
    def _are_not_ours(cls, columns: dict[str, Column]) -> dict[str, Column]:
        if taken := columns.keys() & {*OUR_COLUMNS, *_LABELS}:
            raise ValueError(f"every record has a column {min(taken)} already")
        return columns


class OwnRecord(Measured):
    kind: Literal["own"]
    step: Word
    cells: dict[Word, bool | float | Word | None] = Field(max_length=50)


class Own(Step):
    kind: Literal["own"] = "own"
    folder: FolderName
    definition: Definition
    settings: dict[str, FiniteFloat] = Field(default={})

    may_repeat = True  # a study may have several, each once
    is_timed = False
    record = OwnRecord
    table = TrialTable("own_records", "", ())

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    def key(self) -> str:
        return self.folder

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.definition.name

    @property
    def description(self) -> str:  # type: ignore[override]
        return self.definition.description

    @property
    def reading_s(self) -> float:  # type: ignore[override]
        return 60 * self.definition.minutes

    def check(self) -> None:
        for name, setting in self.definition.settings.items():
            if not setting.minimum <= self.settings.get(name, setting.default) <= setting.maximum:
                limits = f"from {setting.minimum:g} to {setting.maximum:g}"
                raise InputError(f"In the step {self.name}, “{setting.label}” must be {limits}.")

    def setting(self, field: str) -> object:
        value = self.settings.get(field.removeprefix(f"{self.folder}."))
        return "" if value is None else f"{value:.15g}"

    def columns(self) -> list[tuple[str, str]]:
        return [(f"{self.folder}_{name}", text) for name, text in self.definition.scores.items()]

    def trials(self, plan: Plan, position: Position) -> tuple[int, int]:
        """Only the step's own page knows how many are to come."""
        done = position.own[self.folder].count if self.folder in position.own else 0
        return done, done

    def place(self, plan: Plan, position: Position) -> str:
        done, _ = self.trials(plan, position)
        return f"trial {done + 1}" if done else ""

    def take(self, record: Measured, plan: Plan, progress: Progress) -> Taken:
        done, _ = self.trials(plan, progress.position)
        if not isinstance(record, OwnRecord) or done == MAX_RECORDS:
            return super().take(record, plan, progress)
        if (record.step, record.trial) != (self.folder, done + 1):
            raise Refused(f"the next is record {done + 1} of the step {self.folder}")
        for name, value in record.cells.items():
            if not ((column := self.definition.columns.get(name)) and column.allows(value)):
                raise Refused(f"the step {self.folder} does not allow that value of {name:.40}")
        progress.position.own[self.folder] = Cells(done + 1, record.cells)
        stored = {"step", "trial", "cells", "rt_ms", "seq", "client_time_ms"}
        return Taken(record.model_dump(include=stored), missed=None)

    async def play(self, bot: Player) -> None:
        done, _ = self.trials(bot.plan, bot.position)
        for trial, cells in enumerate(bot.improvise(self.folder, self.settings)[done:], done + 1):
            await bot.before_trial()
            await bot.show(page("bot", step=self.folder), READING_MS)
            bot.add("own", step=self.folder, trial=trial, cells=cells, rt_ms=READING_MS)
