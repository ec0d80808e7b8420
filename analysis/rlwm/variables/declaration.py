"""A variable's declaration, as in a data dictionary, and the names that variables usually have."""

import math
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from rlwm.common.parsing import explain
from rlwm.common.words import listed, numbers_in, tidy
from rlwm.errors import InputError
from rlwm.variables.missing import is_marker

GROUP, VISIT = "group", "visit"
ALWAYS_CATEGORIES = (GROUP, VISIT, "condition")
USUAL = (GROUP, "age", "sex", "gender", "iq", "diagnosis", "handedness", "site", "education")
"""These describe a person, even in a table with a row for each visit."""

Value = float | str | None
"""A number, a level, or None where it is missing."""

_QUALTRICS = (
    "startdate enddate status ipaddress progress duration_in_seconds finished recordeddate "
    "responseid recipientlastname recipientfirstname locationlatitude locationlongitude "
    "distributionchannel userlanguage"
)
_PROLIFIC = (
    "submission_id status custom_study_tncs_accepted_at started_at completed_at reviewed_at "
    "archived_at time_taken completion_code total_approvals"
)


def column_name(heading: str) -> str:
    """A heading as a variable's name: `Age (years)` is `age_years`."""
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def of_software(headings: Iterable[str]) -> set[str]:
    """The headings of the columns that Qualtrics, Prolific or REDCap add to every export."""
    names = {heading: column_name(heading) for heading in headings}
    present = set(names.values())
    theirs = _QUALTRICS.split() if present & {"startdate", "responseid"} else []
    theirs += _PROLIFIC.split() if "submission_id" in present else []
    if "record_id" in present:
        theirs += filter(re.compile("redcap_.*|.*_(complete|timestamp)").fullmatch, present)
    return {heading for heading, name in names.items() if name in theirs}


def as_level(text: str) -> str:
    """One spelling for a level: without stray spaces, and with 3.0 as 3."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", tidy(text))


def in_order(levels: Iterable[str]) -> list[str]:
    """By number if all are whole numbers, and else by the alphabet."""
    ordered = sorted(levels, key=lambda level: (level.casefold(), level))
    return sorted(ordered, key=int) if all(map(str.isdecimal, ordered)) else ordered


def value_text(value: Value) -> str:
    return f"{value:.15g}" if isinstance(value, float) else value or ""


_Text = Annotated[str, Field(max_length=300), AfterValidator(as_level)]


class Variable(BaseModel):
    """What a column means. Whatever is left out is proposed from its values.

    Attributes:
        name: Its column in tables and its name in a formula.
        label: What the report prints instead of the name.
        kind: `number` or `category`. Once this is stated, no value is doubted for looking like a
            code for missing.
        unit, minimum, maximum: Of a number. A value outside the range is refused.
        levels: Of a category, in order. Any other value is refused; without levels, none is.
            Those of `visit` are the names of visit 1, 2 and so on.
        level_labels: What the report prints instead of a level. A cell may hold either.
        reference: The level that the others are compared with. By default, the first.
        missing: Codes for a missing value, besides an empty cell and markers such as NA.
        of: `person` or `visit`. Only a person's value is inherited by their other visits.
        exported: On a server, whether a PI has let it into analyses and downloads.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    name: Annotated[str, AfterValidator(column_name)]
    label: _Text = ""
    kind: Literal["number", "category"] | None = None
    unit: _Text = ""
    minimum: float | None = None
    maximum: float | None = None
    levels: tuple[_Text, ...] = ()
    level_labels: dict[_Text, _Text] = {}
    reference: _Text = ""
    missing: tuple[_Text, ...] = ()
    of: Literal["person", "visit"] | None = None
    exported: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        spelled = [text.casefold() for text in (*self.levels, *self.missing)]
        if twice := [text for text in spelled if spelled.count(text) > 1]:
            raise ValueError(f'{self.name} has "{twice[0]}" twice among its levels and codes')
        if self.bounds[0] > self.bounds[1]:
            raise ValueError(f"the minimum of {self.name} is above its maximum")
        if self.kind == "number" and (self.levels or self.name in ALWAYS_CATEGORIES):
            raise ValueError(f"{self.name} is a category, so it cannot be a number")
        if self.name == GROUP and self.of == "visit":
            raise ValueError("a group is a person's. Give what differs by visit another name")
        return self

    def changed(self, **changes: Any) -> Self:
        """A checked copy with these fields."""
        try:
            return self.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            raise InputError(explain(error, Variable)) from None

    def with_levels(self, labels: Iterable[str]) -> Self:
        """With those that it lacks. Levels that were in alphabetical order stay so."""
        new = {label.casefold(): label for label in labels if label.casefold() not in self._levels}
        levels = [*self.levels, *in_order(new.values())]
        is_sorted = list(self.levels) == in_order(self.levels)
        return self.changed(levels=in_order(levels) if is_sorted else levels)

    def as_kind(self, kind: object, **changes: Any) -> Self:
        """With these changes, and without the fields that only the other kind has."""
        none: dict[str, Any] = {"minimum": None, "maximum": None, "unit": ""}
        if kind == "number":
            none = {"levels": (), "level_labels": {}, "reference": ""}
        return self.changed(**changes | none, kind=kind)

    def as_category(self, reference: str) -> Self:
        """A column for which a reference level is named is a category, even if it holds numbers."""
        if self.kind == "number":
            return self.as_kind("category")
        return self if self.kind or self.levels else self.changed(reference=reference)

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.minimum is None else self.minimum,
            math.inf if self.maximum is None else self.maximum,
        )

    @cached_property
    def _levels(self) -> dict[str, str]:
        labelled = {label.casefold(): level for level, label in self.level_labels.items()}
        return labelled | {level.casefold(): level for level in self.levels}

    def is_missing(self, text: str) -> bool:
        """A level is never missing, even if it is NA or a minus sign."""
        spelled = as_level(text).casefold()
        is_code = spelled in map(str.casefold, self.missing)
        return is_code or (is_marker(text) and spelled not in self._levels)

    def value(self, text: str, number: float | None = None) -> Value:
        """What a cell holds. `number` is its reading in the light of the rest of its column.

        An `InputError` has the end of the sentence 'age is "4o", but ...'.
        """
        if self.is_missing(text):
            return None
        if level := self._levels.get(as_level(text).casefold()):
            return level
        if re.fullmatch(r"#[A-Z/0]+[!?]", text.strip()):
            raise InputError("that is a spreadsheet's error")
        if self.kind != "number":
            if self.levels:
                raise InputError(f"its levels are {listed(list(self.levels), 12)}")
            return as_level(text)
        number = numbers_in([text.strip()])[0] if number is None else number
        if not math.isfinite(number):
            raise InputError("it must be a number or empty")
        if number in numbers_in(self.missing):
            return None
        if not self.bounds[0] <= number <= self.bounds[1]:
            raise InputError(f"it must be {self.range_in_words()}")
        return number

    def range_in_words(self) -> str:
        low, high = map(value_text, (self.minimum, self.maximum))
        if low and high:
            return f"from {low} to {high}"
        return f"at least {low}" if low else f"at most {high}" if high else ""

    def in_words(self) -> str:
        """Such as `a number from 0 to 120, in years; of the person; missing if 999`."""
        if self.kind == "number":
            kind = f"a number {self.range_in_words()}".strip()
            kind += f", in {self.unit}" if self.unit else ""
        else:
            named = [
                f"{level} = {self.level_labels[level]}" if level in self.level_labels else level
                for level in self.levels
            ]
            kind = f"a category ({listed(named, 50, 300)})" if named else "a category"
            kind += f", compared with {self.reference}" if self.reference else ""
        parts = [kind, "of the visit" if self.of == "visit" else "of the person"]
        return "; ".join(parts + [f"missing if {code}" for code in self.missing])
