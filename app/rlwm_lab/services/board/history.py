"""A session's lab book entries and learning trials, each given once."""

from sqlalchemy import select

from rlwm_lab.domain.entry_kinds import detail_of, group_of, title_of
from rlwm_lab.services.board.rows import Fields
from rlwm_lab.store.database import Db
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Trial


class History:
    def __init__(self, session_id: int) -> None:
        self._session_id = session_id
        self._entries_sent: set[int] = set()
        self._trials_sent = 0

    def new_entries(self, db: Db) -> list[Fields]:
        # Not "after the last one": on PostgreSQL a lower id can be committed later.
        ids = set(db.scalars(select(Entry.id).filter_by(session_id=self._session_id)))
        if not (new := ids - self._entries_sent):
            return []
        self._entries_sent = ids
        since = select(Entry).filter_by(session_id=self._session_id).where(Entry.id >= min(new))
        return [
            _entry_fields(entry)
            for entry in db.scalars(since.order_by(Entry.id))
            if entry.id in new
        ]

    def new_trials(self, db: Db) -> list[Fields]:
        trials = (
            select(Trial.block, Trial.set_size, Trial.stimulus, Trial.correct, Trial.rt_ms)
            .filter_by(session_id=self._session_id, phase="learning")
            .order_by(Trial.block, Trial.trial)
            .offset(self._trials_sent)
        )
        new = [trial._asdict() for trial in db.execute(trials)]
        self._trials_sent += len(new)
        return new


def _entry_fields(entry: Entry) -> Fields:
    return {
        "id": entry.id,
        "time": entry.time,
        "kind": entry.kind,
        "title": title_of(entry.kind),
        "group": group_of(entry.kind, entry.author),
        "detail": detail_of(entry.detail),
        "text": entry.text,
        "author": entry.author,
    }
