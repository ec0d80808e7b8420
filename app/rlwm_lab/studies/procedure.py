"""What a study takes its participants through, apart from the task's design."""

import math
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from rlwm.design import Design

Language = Literal["en", "pt_BR", "es"]
StepKind = Literal["welcome", "learning", "go_no_go", "outside", "test", "debrief"]

LANGUAGES: dict[Language, str] = {"en": "English", "pt_BR": "Brazilian Portuguese", "es": "Spanish"}


OLDEST = 120


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Step(Part):
    kind: StepKind
    needs_release: bool = False
    url: str | None = None  # of an outside task


class Question(Part):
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


class Procedure(Part):
    steps: tuple[Step, ...] = (
        Step(kind="welcome"),
        Step(kind="learning", needs_release=True),
        Step(kind="go_no_go", needs_release=True),
        Step(kind="test", needs_release=True),
        Step(kind="debrief"),
    )
    questions: tuple[Question, ...] = (
        Question(name="age", kind="number"),
        Question(name="sex", kind="choice", choices=("female", "male", "other", "not_said")),
    )
    asks_identity: bool = True
    language: Language = "en"
    texts: dict[Language, dict[str, str]] = {}  # the lab's own wording, by text key
    consent_version: int = 1

    @property
    def is_supervised(self) -> bool:
        return any(step.needs_release for step in self.steps)

    def unsupervised(self) -> Self:
        steps = tuple(step.model_copy(update={"needs_release": False}) for step in self.steps)
        return self.model_copy(update={"steps": steps})

    def steps_for(self, design: Design) -> list[Step]:
        """The steps that a session has: consent first, and none that the design leaves empty."""
        trials = {"go_no_go": design.go_no_go_trials, "test": design.test_passes}
        steps = [step for step in self.steps if trials.get(step.kind, 1)]
        return steps if steps[0].kind == "welcome" else [Step(kind="welcome"), *steps]
