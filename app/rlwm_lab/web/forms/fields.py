"""Reading the fields of a posted form."""

from collections.abc import Iterable

from starlette.datastructures import FormData

from rlwm.errors import InputError
from rlwm_lab.domain.procedure import LANGUAGES, Language


def texts(form: FormData, name: str) -> list[str]:
    """Every text posted under a name. Browsers send line breaks as CR LF."""
    values = [value for value in form.getlist(name) if isinstance(value, str)]
    return [value.replace("\r\n", "\n").replace("\0", "").strip() for value in values]


def text(form: FormData, name: str) -> str:
    return next(iter(texts(form, name)), "")


def cells(form: FormData, names: Iterable[str]) -> dict[str, str]:
    return {name: text(form, name) for name in names}


def rows(form: FormData, *names: str) -> list[tuple[str, ...]]:
    """The rows of a list in which each row has one field of each name."""
    columns = [texts(form, name) for name in names]
    if len(set(map(len, columns))) > 1:
        raise InputError("The form arrived incomplete. Reload the page and try again.")
    return list(zip(*columns, strict=True))


def language(form: FormData) -> Language | None:
    chosen = text(form, "language")
    if chosen and chosen not in LANGUAGES:
        raise InputError(f"The language must be one of {', '.join(LANGUAGES)}.")
    return next((code for code in LANGUAGES if code == chosen), None)
