"""The options that declare variables, and so settle a doubt about a covariate."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from rlwm.common.words import comma_separated
from rlwm.errors import InputError
from rlwm.variables import VISIT, Variable, column_name

Change = tuple[str, dict[str, object]]  # a variable's name, and fields of its declaration

_OPTIONS = {
    "missing": ("NAME=CODE,CODE", "Codes for a missing value, as in age=999."),
    "range": ("NAME=LOW:HIGH", "That a covariate is a number, and its valid range."),
    "levels": ("NAME=A,B", "That a covariate is a category, and its levels, the reference first."),
    "of-person": ("NAME", "That a covariate is the person's, so that their visits inherit it."),
}


def declaring_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass the command what they say as `changes`."""

    @functools.wraps(command)
    def with_changes(**others: Any) -> None:
        given = {option: others.pop(option.replace("-", "_")) for option in _OPTIONS}
        command(changes=list(_changes(given)), **others)

    for option, (metavar, meaning) in reversed(_OPTIONS.items()):
        click.option(f"--{option}", metavar=metavar, multiple=True, help=meaning)(with_changes)
    return with_changes


def _changes(given: dict[str, Sequence[str]]) -> Iterator[Change]:
    if visits := comma_separated(click.get_current_context().params["visits"]):
        yield VISIT, {"levels": visits}
    for name in given.pop("of-person"):
        yield name, {"of": "person"}
    for option, texts in given.items():
        for text in texts:
            name, equals, value = text.partition("=")
            low, colon, high = value.partition(":")
            if not equals or (option == "range" and not colon):
                raise InputError(f'--{option} "{text}" must be {_OPTIONS[option][0]}.')
            if option == "range":
                yield name, {"kind": "number", "minimum": low or None, "maximum": high or None}
            elif option == "levels":
                yield name, {"kind": "category", "levels": comma_separated(value)}
            else:
                yield name, {"missing": comma_separated(value)}


def declared(variables: Sequence[Variable], changes: Sequence[Change]) -> tuple[Variable, ...]:
    """Those of the settings, with the options' changes. Codes for missing add up."""
    found = {variable.name: variable for variable in variables}
    for heading, fields in changes:
        before = found.get(column_name(heading)) or Variable(name=heading)
        if isinstance(codes := fields.get("missing"), list):
            fields = {"missing": list(dict.fromkeys([*before.missing, *codes]))}
        found[before.name] = before.changed(**fields)
    return tuple(found.values())
