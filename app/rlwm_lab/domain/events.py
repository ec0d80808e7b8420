"""What has happened in a session."""

from typing import NamedTuple


class Event(NamedTuple):
    """As in the lab book: `detail` is the program's words, and `text` a person's."""

    kind: str
    detail: str = ""
    text: str = ""
