"""The design as a form, generated from its fields."""

import re
from dataclasses import dataclass
from typing import Any, Literal, get_origin

from starlette.datastructures import FormData

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm_lab.web.forms import fields, reward_form

Kind = Literal["switch", "choice", "range", "list", "number"]

# Each section runs from the field named here to the next section's.
SECTIONS = {
    "set_sizes": "Blocks",
    "keys": "Trials",
    "practice_trials": "Practice",
    "test_passes": "Test phase",
    "go_no_go_trials": "Go/no-go",
    "responses": "Tablets and children",
}
CHOICES = {
    "block_order": {
        "shuffle_middle": "Shuffle all but first and last",
        "shuffle_all": "Shuffle all",
        "as_listed": "As listed",
    },
    "responses": {"keys": "Keys on a computer", "touch": "Touch on a tablet", "either": "Either"},
}
_PLAIN = {n: f for n, f in Design.model_fields.items() if n not in reward_form.FIELDS}
_TITLES = {name: field.title for name, field in _PLAIN.items()} | reward_form.TITLES
_FIELD_NAME = re.compile(rf"\b({'|'.join(_TITLES)})\b")


@dataclass(frozen=True)
class Input:
    name: str
    title: str | None
    description: str | None
    kind: Kind
    value: Any
    optional: bool


def sections(design: Design) -> dict[str, list[Input]]:
    found: dict[str, list[Input]] = {}
    for name, field in _PLAIN.items():
        if name in SECTIONS:
            inputs = found[SECTIONS[name]] = []
        value, optional = getattr(design, name), field.default is None
        inputs.append(Input(name, field.title, field.description, _kind(name), value, optional))
    return found


def read(form: FormData) -> Design:
    """The design of the form, or of the TOML posted in its place."""
    if "toml" in form:
        return Design.from_toml(fields.text(form, "toml").removeprefix("\ufeff"))
    try:
        plain = {name: _value(form, name) for name in _PLAIN}
        plain["responses"] = plain["responses"] or "keys"  # a page from before there was a choice
        return Design().changed(**plain, **reward_form.read(form))
    except InputError as error:
        by_title = _FIELD_NAME.sub(lambda m: f"“{_TITLES[m[0]]}”", str(error))
        raise InputError(by_title) from None


def _kind(name: str) -> Kind:
    field = Design.model_fields[name]
    if isinstance(field.default, tuple):
        return "range" if name.endswith("_ms") else "list"
    if get_origin(field.annotation) is Literal:
        return "choice"
    return "switch" if field.annotation is bool else "number"


def _value(form: FormData, name: str) -> object:
    typed = fields.text(form, name)
    match _kind(name):
        case "switch":
            return name in form
        case "range":
            return [bound for bound in fields.texts(form, name) if bound]
        case "list":
            # A comma that stands alone is the comma key.
            return [item for word in typed.split() for item in re.findall(r"^,$|[^,]+", word)]
    return typed or None
