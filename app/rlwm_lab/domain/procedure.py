"""What a study takes its participants through, apart from the task's design."""

from collections import Counter
from typing import Literal, Self

from pydantic import BaseModel

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm_lab.domain.questions import Question
from rlwm_lab.domain.steps import (
    STEPS,
    AnyStep,
    Debrief,
    GoNoGo,
    Learning,
    Retention,
    Step,
    Welcome,
)

Language = Literal["en", "pt_BR", "es"]
LANGUAGES: dict[Language, str] = {"en": "English", "pt_BR": "Brazilian Portuguese", "es": "Spanish"}


MAX_STEPS = 12
MAX_QUESTIONS = 50


class Procedure(BaseModel, frozen=True, extra="forbid"):
    steps: tuple[AnyStep, ...] = (
        Welcome(),
        Learning(needs_release=True),
        GoNoGo(needs_release=True),
        Retention(needs_release=True),
        Debrief(),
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

    def steps_for(self, design: Design) -> list[AnyStep]:
        """The steps that a session has: consent first, and none that the design leaves empty."""
        steps = [step for step in self.steps if step.is_in(design)]
        return steps if isinstance(steps[0], Welcome) else [Welcome(), *steps]

    def check(self) -> None:
        """Raise `InputError` if a study may not be given this. Stored ones open unchecked."""
        for part in (*self.steps, *self.questions):
            part.check()
        kinds: list[type[Step]] = [type(step) for step in self.steps]
        for kind in STEPS.values():
            if kind.is_required and kind not in kinds:
                raise InputError(f"A study needs the step “{kind.description}”.")
            if kinds.count(kind) > 1 and not kind.may_repeat:
                raise InputError(f"The step “{kind.description}” can be there only once.")
            if kind in kinds and kind.follows and kind.follows not in kinds[: kinds.index(kind)]:
                raise InputError(
                    f"The {kind.name.lower()} must come after {kind.follows.name.lower()}."
                )
        if len(self.steps) > MAX_STEPS:
            raise InputError(f"A study can have at most {MAX_STEPS} steps.")
        if len(self.questions) > MAX_QUESTIONS:
            raise InputError(f"A study can ask at most {MAX_QUESTIONS} questions.")
        for name, count in Counter(question.name for question in self.questions).items():
            if count > 1:
                raise InputError(f'Two questions have the column name "{name}".')
