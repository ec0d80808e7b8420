"""A study's steps and questions, read from their form and checked."""

import re
from collections import Counter
from contextlib import suppress

from pydantic import ValidationError
from starlette.datastructures import FormData

from rlwm.errors import InputError
from rlwm_lab.studies import forms
from rlwm_lab.studies.procedure import Question, Step, StepKind
from rlwm_lab.studies.summary import STEP_DESCRIPTIONS

MAX_STEPS = 12
MAX_QUESTIONS = 50
MAX_CHOICES = 50
MAX_LABEL_CHARACTERS = 1000
MAX_CHOICE_CHARACTERS = 300
MIDDLE_STEPS: tuple[StepKind, ...] = ("learning", "go_no_go", "outside", "test")
QUESTION_KINDS = {"number": "A number", "choice": "One of a list", "text": "Free text"}
# These have a wording of their own in every language.
BUILTIN_QUESTIONS = ("age", "sex")


def read_steps(form: FormData) -> tuple[Step, ...]:
    """The welcome, the steps of the form's rows, and the debrief."""
    middle = [_step(*row) for row in forms.rows(form, "step_kind", "step_start", "step_url")]
    kinds = [step.kind for step in middle]
    if "learning" not in kinds:
        raise InputError(f"A study needs the step “{STEP_DESCRIPTIONS['learning']}”.")
    for kind, count in Counter(kinds).items():
        if count > 1 and kind != "outside":
            raise InputError(f"The step “{STEP_DESCRIPTIONS[kind]}” can be there only once.")
    if "test" in kinds[: kinds.index("learning")]:
        raise InputError("The test phase must come after learning.")
    if len(middle) + 2 > MAX_STEPS:
        raise InputError(f"A study can have at most {MAX_STEPS} steps.")
    debrief = Step(kind="debrief", needs_release=forms.text(form, "debrief_start") == "release")
    return (Step(kind="welcome"), *middle, debrief)


def read_questions(form: FormData) -> tuple[Question, ...]:
    fields = ("name", "label", "kind", "choices", "required")
    questions = [_question(*row) for row in forms.rows(form, *(f"question_{f}" for f in fields))]
    for index, bounds in enumerate(
        forms.rows(form, "question_minimum", "question_maximum")[: len(questions)]
    ):
        questions[index] = _bounded(questions[index], *bounds)
    if len(questions) > MAX_QUESTIONS:
        raise InputError(f"A study can ask at most {MAX_QUESTIONS} questions.")
    for name, count in Counter(question.name for question in questions).items():
        if count > 1:
            raise InputError(f'Two questions have the column name "{name}".')
    return tuple(questions)


def _step(kind: str, start: str, url: str) -> Step:
    if kind not in MIDDLE_STEPS:
        raise InputError(f"A step must be one of {', '.join(MIDDLE_STEPS)}.")
    address = forms.web_address(url, "The link to an outside task") if kind == "outside" else None
    return Step.model_validate({"kind": kind, "needs_release": start == "release", "url": address})


def _question(name: str, label: str, kind: str, choices: str, required: str) -> Question:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise InputError(
            f'"{name:.50}" cannot be a column name. Use lower-case letters, digits and _, '
            "such as years_of_education."
        )
    if kind not in QUESTION_KINDS:
        raise InputError(f"The answer to {name} must be one of {', '.join(QUESTION_KINDS)}.")
    if len(label) > MAX_LABEL_CHARACTERS or not (label or name in BUILTIN_QUESTIONS):
        raise InputError(f"{name} needs a question, of up to {MAX_LABEL_CHARACTERS:,} characters.")
    return Question.model_validate(
        {
            "name": name,
            "label": label,
            "kind": kind,
            "choices": _choices(name, choices) if kind == "choice" else (),
            "required": required == "yes",
        }
    )


def _bounded(question: Question, minimum: str, maximum: str) -> Question:
    if question.kind != "number":
        return question
    with suppress(ValidationError):
        bounded = Question.model_validate(
            dict(question) | {"minimum": minimum or None, "maximum": maximum or None}
        )
        if bounded.bounds[0] < bounded.bounds[1]:
            return bounded
    raise InputError(f"The least answer to {question.name} must be a number below the greatest.")


def _choices(name: str, lines: str) -> list[str]:
    choices = list(dict.fromkeys(filter(None, map(str.strip, lines.splitlines()))))
    if not 2 <= len(choices) <= MAX_CHOICES or max(map(len, choices)) > MAX_CHOICE_CHARACTERS:
        raise InputError(
            f"{name} needs 2 to {MAX_CHOICES} choices, one a line, "
            f"each of up to {MAX_CHOICE_CHARACTERS} characters."
        )
    return choices
