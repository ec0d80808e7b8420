"""Views, as `static/task/views.js` defines them, for whatever shows or plays a session."""

from typing import Any

from pydantic import BaseModel

View = dict[str, Any]


class Scene(BaseModel):
    """One trial of a replay: each view with its duration in ms."""

    label: str
    frames: list[tuple[View, float]]


def as_seen_on(device: str, view: View, answers: str) -> View:
    """A tablet has its own wording, and in trials buttons for the "keys" or for "space"."""
    if device != "touch":
        return view
    return view | {"device": device} | ({} if view["kind"] == "page" else {"pad": answers})


def page(name: str, **details: object) -> View:
    return {"kind": "page", "page": name, **details}
