"""What a check finds, and what the server answers to the check of websockets."""

from dataclasses import dataclass
from typing import Literal, Self

SOCKET_PATH, GREETING = "/healthz/socket", "ok"


@dataclass(frozen=True)
class Result:
    """A `note` is of something that is not set up, or cannot be judged yet. It is no failure."""

    name: str
    state: Literal["ok", "note", "failed"]
    finding: str
    advice: str = ""

    @classmethod
    def ok(cls, name: str, finding: str) -> Self:
        return cls(name, "ok", finding)

    @classmethod
    def note(cls, name: str, finding: str, advice: str = "") -> Self:
        return cls(name, "note", finding, advice)

    @classmethod
    def failed(cls, name: str, finding: str, advice: str) -> Self:
        return cls(name, "failed", finding, advice)
