"""No form undoes what a colleague has saved since its page was opened.

A form holds `{{ seen(value) }}` for what it shows, and its route calls `require_unchanged` with the
same value as it is now.
"""

import json

from fastapi import HTTPException
from markupsafe import Markup
from pydantic import BaseModel
from starlette.datastructures import FormData

from rlwm_lab.tokens import digest

CHANGED = (
    "Someone has changed this since you opened the page, so nothing was saved. "
    "Copy anything that you have typed, and reload the page to see it as it is now."
)


def seen(*values: object) -> Markup:
    marks = " ".join(map(_fingerprint, values))
    return Markup('<input type="hidden" name="seen" value="{}">').format(marks)


def require_unchanged(form: FormData, *values: object) -> None:
    """Call it with the row locked. A script that has seen no page is not held to one."""
    marks = {mark for field in form.getlist("seen") for mark in str(field).split()}
    if "seen" in form and not set(map(_fingerprint, values)) <= marks:
        raise HTTPException(409, CHANGED)


def _fingerprint(value: object) -> str:
    return digest(json.dumps(value, sort_keys=True, default=_plain))[:16]


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump()
    return sorted(value) if isinstance(value, frozenset) else str(value)
