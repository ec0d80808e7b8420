"""Everything that a run of the analysis depends on, and what has changed since one was made."""

from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel

from rlwm.common.words import counted, listing

PLAN, SETTINGS = "the analysis plan", "the settings"


class SessionInputs(NamedTuple):
    """`outcome` is empty until learning is finished, and then names the session's state and fit."""

    outcome: str
    position: str
    excluded: bool
    variables: str  # a digest of its values


@dataclass(frozen=True)
class Changes:
    """`decided` make a run wrong. The others only make it old."""

    decided: list[str]
    n_finished: int
    n_under_way: int

    def __bool__(self) -> bool:
        return bool(self.decided or self.n_finished or self.n_under_way)

    @property
    def affect_results(self) -> bool:
        return bool(self.decided or self.n_finished)

    def in_words(self) -> str:
        parts = [f"there has been a change of {listing(self.decided)}"] if self.decided else []
        if self.n_finished:
            parts.append(f"the data of {counted(self.n_finished, 'session')} came in")
        if self.n_under_way:
            parts.append(f"{counted(self.n_under_way, 'unfinished session')} went on")
        return f"Since then, {listing(parts)}." if parts else ""


class Inputs(BaseModel, frozen=True):
    """Invitations that nobody has opened are not among them, as they change no result."""

    choices: dict[str, str]  # a digest of each, by its name in a message
    sessions: dict[int, SessionInputs]

    def since(self, old: "Inputs") -> Changes:
        decided = [name for name, digest in self.choices.items() if old.choices.get(name) != digest]
        pairs = [(self.sessions.get(id_), before) for id_, before in old.sessions.items()]
        if any(now is None or now.excluded != before.excluded for now, before in pairs):
            decided.append("who is excluded")
        if any(now and now.variables != before.variables for now, before in pairs):
            decided.append("the covariates")
        n_finished = n_under_way = 0
        for id_, now in self.sessions.items():
            before = old.sessions.get(id_)
            if now.outcome != (before.outcome if before else ""):
                n_finished += 1
            elif before is None or now.position != before.position:
                n_under_way += 1
        return Changes(decided, n_finished, n_under_way)
