"""A study's steps and questions, read from their form. Their own types check them."""

import re
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from starlette.datastructures import FormData

from rlwm.common.parsing import reason
from rlwm.errors import InputError
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.questions import Question
from rlwm_lab.domain.repeats import Repeat
from rlwm_lab.domain.steps import STEPS, Debrief, Own, Step, Welcome
from rlwm_lab.services.studies.own_steps import Installed
from rlwm_lab.services.studies.wording import IfReworded
from rlwm_lab.web.forms import fields

Part = TypeVar("Part", bound=BaseModel)


class Setting(NamedTuple):
    field: FieldInfo
    kinds: list[str]
    choices: list[str] | None


def tasks(procedure: Procedure, installed: Installed) -> dict[str, type[Step] | Own]:
    """The kinds of step that this study can choose from. It keeps one whose folder is gone."""
    built_in = {
        kind: step
        for kind, step in STEPS.items()
        if step.is_task and all(step.choices(procedure.questionnaires).values())
    }
    return {**built_in, **{step.folder: step for step in procedure.own_steps}, **installed.steps}


def settings(procedure: Procedure, installed: Installed) -> dict[str, Setting]:
    """Every row of the form has every kind's settings, and shows those of its own."""
    found: dict[str, Setting] = {}
    for kind, step in tasks(procedure, installed).items():
        if isinstance(step, Own):
            for name, own in step.definition.settings.items():
                limits = f"From {own.minimum:g} to {own.maximum:g}. Empty for {own.default:g}."
                field = FieldInfo(title=own.label, description=limits)
                found[f"{kind}.{name}"] = Setting(field, [kind], None)
            continue
        choices = step.choices(procedure.questionnaires)
        for name, field in step.model_fields.items():
            if field.title:
                found.setdefault(name, Setting(field, [], choices.get(name))).kinds.append(kind)
    return found


def read_steps(form: FormData, procedure: Procedure, installed: Installed) -> tuple[Step, ...]:
    """The welcome, the steps of the form's rows, and the debrief."""
    middle, kinds = list[Step](), tasks(procedure, installed)
    # A lab's own step, whose settings have a dot, may have been installed since the form was sent.
    names = [
        name for name in settings(procedure, installed) if "." not in name or f"step_{name}" in form
    ]
    rows = fields.rows(form, *(f"step_{x}" for x in ("kind", "start", *names)))
    visits = iter(fields.texts(form, "step_visits"))
    for kind, start, *values in rows:
        if kind not in kinds:
            raise InputError(f"A step must be one of {', '.join(kinds)}.")
        given = {name: value for name, value in zip(names, values, strict=True) if value}
        shared = {"needs_release": start == "release", "visits": _visits(next(visits, ""))}
        if isinstance(step := kinds[kind], Own):
            chosen = {
                name: given.get(f"{kind}.{name}", setting.default)
                for name, setting in step.definition.settings.items()
            }
            own = {"folder": kind, "definition": step.definition, "settings": chosen}
            middle.append(made(Own, name=step.name, **shared, **own))
        else:
            middle.append(made(step, **shared, **given))
    debrief = Debrief(needs_release=fields.text(form, "debrief_start") == "release")
    return (Welcome(), *middle, debrief)


def _visits(typed: str) -> list[int]:
    if not re.fullmatch(r"(\d{1,3}([\s,;]+|$))*", typed):
        raise InputError(
            f'"{typed:.40}" is no list of visits. Write it as 1, 3, or leave it empty.'
        )
    return sorted(set(map(int, re.findall(r"\d+", typed))))


def if_reworded(form: FormData) -> IfReworded:
    chosen: dict[str, IfReworded] = {"keep": "keep", "delete": "delete"}
    return chosen.get(fields.text(form, "if_reworded"), "ask")


def read_repeats(form: FormData) -> tuple[Repeat, ...]:
    return tuple(
        made(Repeat, earliest_days=earliest, latest_days=latest or None)
        for earliest, latest in fields.rows(form, "earliest_days", "latest_days")
    )


def read_questions(form: FormData) -> tuple[Question, ...]:
    names = ("name", "label", "kind", "choices", "required")
    rows = fields.rows(form, *(f"question_{name}" for name in names))
    bounds = iter(fields.rows(form, "question_minimum", "question_maximum"))
    return tuple(_question(*row, *next(bounds, ("", ""))) for row in rows)


def _question(*row: str) -> Question:
    name, label, kind, lines, required, minimum, maximum = row
    own: dict[str, object] = {}
    if kind == "choice":
        own = {"choices": list(dict.fromkeys(filter(None, map(str.strip, lines.splitlines()))))}
    elif kind == "number":
        own = {"minimum": minimum or None, "maximum": maximum or None}
    return made(Question, name=name, label=label, kind=kind, required=required == "yes", **own)


def made(part: type[Part], **values: object) -> Part:
    try:
        return part.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{values.get('name', 'A row')}, {problem['loc'][0]}: {reason(problem)}"
        ) from None
