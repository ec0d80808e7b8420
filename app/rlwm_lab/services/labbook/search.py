"""Finding entries, newest first."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Row, or_, select

from rlwm_lab.domain.alert_kinds import KINDS as ALERTS
from rlwm_lab.domain.entry_kinds import WORDS, Group, kinds_titled
from rlwm_lab.store.database import Db
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session

PAGE = 100
MAX_WORDS = 10


def search(
    db: Db, study_id: int, words: str, group: Group | None, before: int | None
) -> Sequence[Row[Entry, str]]:
    """Up to `PAGE` + 1 entries that hold every word, each with its participant's code."""
    found = (
        select(Entry, Session.participant)
        .outerjoin(Session)
        .where(Entry.study_id == study_id, *map(_holds, words.split()[:MAX_WORDS]))
    )
    if group:
        found = found.where(_is_in(group))
    if before:
        found = found.where(Entry.id < before)
    return db.execute(found.order_by(Entry.id.desc()).limit(PAGE + 1)).all()


def _holds(word: str) -> ColumnElement[bool]:
    columns = (Entry.kind, Entry.detail, Entry.text, Entry.author, Session.participant)
    # SQLite knows the letter case of ASCII only, so the usual spellings of the rest are tried.
    spellings = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
    matches = [
        one.icontains(spelling, autoescape=True) for one in columns for spelling in spellings
    ]
    return or_(Entry.kind.in_(kinds_titled(word)), *matches)


def _is_in(group: Group) -> ColumnElement[bool]:
    """`kinds.group_of` in SQL."""
    if group in ("chat", "note"):
        return Entry.kind.in_([kind for kind in WORDS if WORDS[kind] == group])
    if group == "alert":
        return Entry.kind.in_(ALERTS.keys() - WORDS.keys())
    by_staff = Entry.author.is_not(None)
    return Entry.kind.not_in([*WORDS, *ALERTS]) & (by_staff if group == "control" else ~by_staff)
