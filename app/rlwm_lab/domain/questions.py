"""A question that a study asks after consent."""

import math
import re
from typing import Literal

from pydantic import BaseModel

from rlwm.errors import InputError

OLDEST = 120
MAX_CHOICES = 50
MAX_LABEL_CHARACTERS = 1000
MAX_CHOICE_CHARACTERS = 300
QUESTION_KINDS = {"number": "A number", "choice": "One of a list", "text": "Free text"}
# These have a wording of their own in every language.
BUILTIN_QUESTIONS = ("age", "sex")


class Question(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    name: str  # its column in the exports
    kind: Literal["number", "choice", "text"]
    label: str = ""  # if empty, the participant text `question_<name>`
    choices: tuple[str, ...] = ()
    required: bool = True
    minimum: float | None = None  # of a number
    maximum: float | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        """An age that has none of its own is at least 0, and in our wording at most 120."""
        is_age = self.name == "age"
        low, high = 0 if is_age else -math.inf, OLDEST if is_age and not self.label else math.inf
        return (
            low if self.minimum is None else self.minimum,
            high if self.maximum is None else self.maximum,
        )

    def accepts(self, answer: str) -> bool:
        if self.kind == "number":
            try:
                number = float(answer)
            except ValueError:
                return False
            return math.isfinite(number) and self.bounds[0] <= number <= self.bounds[1]
        return answer in self.choices if self.kind == "choice" else bool(answer.strip())

    @property
    def text_key(self) -> str:
        return f"question_{self.name}"

    def check(self) -> None:
        """Raise `InputError` if a study may not ask this."""
        name, choices = self.name, self.choices
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
            raise InputError(
                f'"{name:.50}" cannot be a column name. Use lower-case letters, digits and _, '
                "such as years_of_education."
            )
        if len(self.label) > MAX_LABEL_CHARACTERS or not (self.label or name in BUILTIN_QUESTIONS):
            raise InputError(
                f"{name} needs a question, of up to {MAX_LABEL_CHARACTERS:,} characters."
            )
        if self.kind == "choice" and not (
            2 <= len(choices) <= MAX_CHOICES and max(map(len, choices)) <= MAX_CHOICE_CHARACTERS
        ):
            raise InputError(
                f"{name} needs 2 to {MAX_CHOICES} choices, one a line, "
                f"each of up to {MAX_CHOICE_CHARACTERS} characters."
            )
        if self.bounds[0] >= self.bounds[1]:
            raise InputError(f"The least answer to {name} must be below the greatest.")
