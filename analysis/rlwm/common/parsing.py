"""Reading settings, and what is wrong with them in sentences that name the field and the cause."""

import difflib
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from rlwm.errors import InputError

Parsed = TypeVar("Parsed")


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    """The first problem of each field of `model`, for an `InputError`."""
    sentences: dict[object, str] = {}
    for problem in error.errors():
        sentences.setdefault(problem["loc"][:1], _sentence(problem, model))
    return "; ".join(sentences.values())


def reason(problem: Mapping[str, Any]) -> str:
    """The message of one of pydantic's problems, without the prefix that it gives our own."""
    message: str = problem["msg"]
    return message.removeprefix("Value error, ")


def _sentence(problem: Mapping[str, Any], model: type[BaseModel]) -> str:
    message = reason(problem)
    if not problem["loc"] or (
        problem["type"] == "value_error" and isinstance(problem["input"], dict)
    ):
        return message
    name = next(part for part in reversed(problem["loc"]) if isinstance(part, str))
    match problem["type"]:
        case "extra_forbidden":
            if len(problem["loc"]) > 1:
                return f"{name} is not a field of {problem['loc'][0]}"
            close = difflib.get_close_matches(name.lower(), model.model_fields, n=1)
            hint = f" (is it {close[0]}?)" if close else ""
            return f"{name} is not a field of a {model.__name__.lower()}{hint}"
        case "missing":
            return f"{name} is missing"
        case "too_short":
            return f"{name} needs at least {problem['ctx']['min_length']} entries"
        case "too_long":
            return f"{name} may have at most {problem['ctx']['max_length']} entries"
    for theirs, ours in (
        ("Input should", "must"),
        ("String should", "must"),
        ("valid tuple", "list"),
    ):
        message = message.replace(theirs, ours)
    given = "empty" if problem["input"] in (None, "") else f"{problem['input']!r:.60}"
    return f"{name} is {given}, but it {message.partition(', unable')[0]}"


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid TOML: {error}") from None


def parse_file(path: Path, parse: Callable[[str], Parsed], max_bytes: int) -> Parsed:
    """Parse a small text file, with its name in any `InputError`."""
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path.name} is over {max_bytes:,} bytes: is it the right file?")
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text; save it as UTF-8") from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
