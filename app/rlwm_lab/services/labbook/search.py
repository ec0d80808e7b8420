"""Finding entries, newest first."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from sqlalchemy import ColumnElement, Row, select

from rlwm.common.words import fold
from rlwm_lab.domain.alert_kinds import KINDS as ALERTS
from rlwm_lab.domain.entry_kinds import WORDS, Group, detail_of, title_of
from rlwm_lab.store.database import Db
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session

PAGE = 100
MAX_WORDS = 10


def search(
    db: Db, study_id: int, words: str, group: Group | None, before: int | None
) -> Sequence[Row[Entry, str]]:
    """Up to `PAGE` + 1 entries that hold every word, each with its participant's code."""
    found = select(Entry, Session.participant).outerjoin(Session).order_by(Entry.id.desc())
    found = found.where(Entry.study_id == study_id)
    if group:
        found = found.where(_is_in(group))
    if before:
        found = found.where(Entry.id < before)
    if wanted := [fold(word) or word for word in words.split()[:MAX_WORDS]]:
        # Not in SQL, which knows neither the words that a row shows nor letters without accents.
        columns = (Entry.kind, Entry.detail, Entry.text, Entry.author, Session.participant)
        streamed = found.with_only_columns(Entry.id, *columns).execution_options(yield_per=2000)
        with db.connection().execute(streamed) as rows:
            ids = (row.id for row in rows if _holds(wanted, row.kind, row.detail, *row[3:]))
            found = found.where(Entry.id.in_(list(islice(ids, PAGE + 1))))
    return db.execute(found.limit(PAGE + 1)).all()


def _holds(wanted: list[str], kind: str, detail: str, *others: str | None) -> bool:
    said = (f"{fold(other)} {other}" for other in others if other)
    text = " ".join([_about(kind, detail), *said])
    return all(word in text for word in wanted)


@lru_cache(4096)
def _about(kind: str, detail: str) -> str:
    return " ".join([*map(fold, (kind, title_of(kind), detail, detail_of(detail))), detail])


def _is_in(group: Group) -> ColumnElement[bool]:
    """`kinds.group_of` in SQL."""
    if group in ("chat", "note"):
        return Entry.kind.in_([kind for kind in WORDS if WORDS[kind] == group])
    if group == "alert":
        return Entry.kind.in_(ALERTS.keys() - WORDS.keys())
    by_staff = Entry.author.is_not(None)
    return Entry.kind.not_in([*WORDS, *ALERTS]) & (by_staff if group == "control" else ~by_staff)
