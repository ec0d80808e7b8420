"""What a study takes its participants through, apart from the task's design."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm_lab.domain.allocation import Allocation
from rlwm_lab.domain.questionnaires import MAX_QUESTIONNAIRES, Questionnaire, require_distinct
from rlwm_lab.domain.questions import Question
from rlwm_lab.domain.repeats import MAX_REPEATS, Repeat
from rlwm_lab.domain.steps import (
    STEPS,
    AnyStep,
    Debrief,
    GoNoGo,
    Learning,
    Own,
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
    repeats: tuple[Repeat, ...] = ()  # the visits after the first
    allocation: Allocation = Allocation()
    asks_identity: bool = True
    language: Language = "en"
    texts: dict[Language, dict[str, str]] = {}  # the lab's own wording, by text key
    consent_version: int = 1

    @property
    def is_supervised(self) -> bool:
        return any(step.needs_release for step in self.steps)

    @property
    def own_steps(self) -> list[Own]:
        return [step for step in self.steps if isinstance(step, Own)]

    def unsupervised(self) -> Self:
        steps = tuple(step.model_copy(update={"needs_release": False}) for step in self.steps)
        return self.model_copy(update={"steps": steps})

    @property
    def n_visits(self) -> int:
        return len(self.repeats) + 1

    def at_visit(self, visit: int) -> Self:
        """As a study of that one visit. One beyond those planned is like the last."""
        steps = tuple(
            step.model_copy(update={"visits": ()})
            for step in self.steps
            if step.is_at(min(visit, self.n_visits))
        )
        return self.model_copy(update={"steps": steps, "repeats": ()})

    def steps_for(self, design: Design) -> list[AnyStep]:
        """The steps of a first visit: consent first, and none that the design leaves empty."""
        steps = [step for step in self._filled(1) if step.is_in(design)]
        return steps if steps and isinstance(steps[0], Welcome) else [Welcome(), *steps]

    def _filled(self, visit: int) -> list[AnyStep]:
        steps = [step for step in self.steps if step.is_at(visit)]
        return [step.among(steps[:n], self.questionnaires) for n, step in enumerate(steps)]

    def asked(self) -> dict[str, Questionnaire]:
        """The questionnaires of its steps, by the label that begins their columns."""
        return {
            step.label: step.content
            for visit in range(1, self.n_visits + 1)
            for step in self._filled(visit)
            if isinstance(step, Survey) and step.content
        }

    def columns(self) -> dict[str, str]:
        """What it adds to the table of sessions besides its questions, with the meanings."""
        return dict(self._columns())

    def _columns(self) -> list[tuple[str, str]]:
        steps = (step for visit in range(1, self.n_visits + 1) for step in self._filled(visit))
        scores = dict.fromkeys(column for step in steps for column in step.columns())
        return [*self.allocation.columns(), *scores]

    def check(self) -> None:
        """Raise `InputError` if a study may not be given this. Stored ones open unchecked."""
        for what, parts, most in (
            ("steps", self.steps, MAX_STEPS),
            ("questions", self.questions, MAX_QUESTIONS),
            ("questionnaires", self.questionnaires, MAX_QUESTIONNAIRES),
            ("repeat visits", self.repeats, MAX_REPEATS),
        ):
            if len(parts) > most:
                raise InputError(f"A study can have at most {most} {what}.")
            for part in parts:
                part.check()
        self.allocation.check(self.n_visits)
        for kind in STEPS.values():
            if kind.is_required and not any(isinstance(step, kind) for step in self.steps):
                raise InputError(f"A study needs the step “{kind.description}”.")
        for step in self.steps:
            if lacking := [number for number in step.visits if not 1 <= number <= self.n_visits]:
                raise InputError(
                    f"The step “{step.description}” is set for visit {lacking[0]}, "
                    "which the study would not have."
                )
        for visit in range(1, self.n_visits + 1):
            _check_order(self._filled(visit), f" at visit {visit}" if self.repeats else "")
        asked = [question.name for question in self.questions]
        require_distinct(asked, "questions have the column name")
        require_distinct(
            (questionnaire.name for questionnaire in self.questionnaires),
            "questionnaires are named",
        )
        require_distinct([*asked, *(name for name, _ in self._columns())], "columns would be named")


def _check_order(steps: Sequence[Step], where: str) -> None:
    kinds = [type(step) for step in steps]
    if not any(step.is_task for step in steps):
        raise InputError(f"There would be nothing to do{where}. Give it a step.")
    if Welcome in kinds[1:] or Debrief in kinds[:-1]:
        raise InputError("Consent must be the first step, and the debrief the last.")
    for kind in STEPS.values():
        if kinds.count(kind) > 1 and not kind.may_repeat:
            raise InputError(f"The step “{kind.description}” can be there only once{where}.")
        if kind in kinds and kind.follows and kind.follows not in kinds[: kinds.index(kind)]:
            raise InputError(
                f"The {kind.name.lower()} must come after {kind.follows.name.lower()}{where}."
            )
    require_distinct((s.folder for s in steps if isinstance(s, Own)), f"steps{where} are")
    labels = [step.label for step in steps if isinstance(step, Survey)]
    require_distinct(labels, "questionnaire steps would have their answers under")
