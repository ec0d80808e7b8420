"""What a study takes its participants through, apart from the task's design."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm_lab.domain.questionnaires import MAX_QUESTIONNAIRES, Questionnaire, require_distinct
from rlwm_lab.domain.questions import Question
from rlwm_lab.domain.steps import (
    STEPS,
    AnyStep,
    Debrief,
    GoNoGo,
    Learning,
    Retention,
    Step,
    Survey,
    Welcome,
)

Language = Literal["en", "pt_BR", "es"]
LANGUAGES: dict[Language, str] = {"en": "English", "pt_BR": "Brazilian Portuguese", "es": "Spanish"}


MAX_STEPS = 20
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
    questionnaires: tuple[Questionnaire, ...] = ()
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
        steps = self._filled([step for step in self.steps if step.is_in(design)])
        return steps if isinstance(steps[0], Welcome) else [Welcome(), *steps]

    def _filled(self, steps: Sequence[AnyStep]) -> list[AnyStep]:
        return [step.among(steps[:n], self.questionnaires) for n, step in enumerate(steps)]

    def asked(self) -> dict[str, Questionnaire]:
        """The questionnaires of its steps, by the label that begins their columns."""
        surveys = [step for step in self._filled(self.steps) if isinstance(step, Survey)]
        return {step.label: step.content for step in surveys if step.content}

    def columns(self) -> dict[str, str]:
        """What it adds to the table of sessions besides its questions, with the meanings."""
        return dict(self._columns())

    def _columns(self) -> list[tuple[str, str]]:
        return [
            (f"{label}_{name}", meaning)
            for label, content in self.asked().items()
            for name, meaning in content.meanings().items()
        ]

    def check(self) -> None:
        """Raise `InputError` if a study may not be given this. Stored ones open unchecked."""
        for part in (*self.steps, *self.questions, *self.questionnaires):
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
        if len(self.questionnaires) > MAX_QUESTIONNAIRES:
            raise InputError(f"A study can have at most {MAX_QUESTIONNAIRES} questionnaires.")
        asked = [question.name for question in self.questions]
        require_distinct(asked, "questions have the column name")
        require_distinct((one.name for one in self.questionnaires), "questionnaires are named")
        labels = [step.label for step in self._filled(self.steps) if isinstance(step, Survey)]
        require_distinct(labels, "questionnaire steps would have their answers under")
        require_distinct([*asked, *(name for name, _ in self._columns())], "columns would be named")
