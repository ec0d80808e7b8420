"""Views, as `static/task/views.js` defines them, for whatever shows or plays a session."""

from typing import Any

from pydantic import BaseModel

View = dict[str, Any]


class Scene(BaseModel):
    """One trial of a replay: each view with its duration in ms."""

    label: str
    frames: list[tuple[View, float]]


def page(name: str, **details: object) -> View:
    return {"kind": "page", "page": name, **details}
