"""How much of a study's data something has read."""

from pydantic import BaseModel


class Extent(BaseModel, frozen=True):
    """It is told by what was stored, and never by the time, which a wrong clock would change."""

    last_seqs: dict[int, list[int]] = {}  # by session id, the last record of each run
    learned: frozenset[int] = frozenset()  # the sessions that had finished learning
