"""How much of a study's data something has read."""

from pydantic import BaseModel


class Extent(BaseModel, frozen=True):
    """It is told by what was stored, and never by the time, which a wrong clock would change."""

    last_seqs: dict[int, list[int]] = {}  # by session id, the last record of each run
    learned: frozenset[int] = frozenset()  # the sessions that had finished learning

    def has(self, session_id: int, run: int, seq: int) -> bool:
        last_seqs = self.last_seqs.get(session_id, [])
        return run <= len(last_seqs) and seq <= last_seqs[run - 1]
