"""Writing in the lab book."""

from datetime import datetime

from sqlalchemy import func, insert, select

from rlwm.errors import InputError
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session

MAX_TEXT_CHARACTERS = 4000
# The later of a session's name being typed and being confirmed: a new name needs a new look.
IDENTITY_CHECK = (
    select(Entry.kind)
    .where(
        Entry.session_id == Session.id, Entry.kind.in_(("identity_stated", "identity_confirmed"))
    )
    .order_by(Entry.id.desc())
    .limit(1)
    .scalar_subquery()
)


def record(
    db: Db,
    session: Session,
    kind: str,
    detail: str = "",
    *,
    text: str = "",
    by: str | None = None,
    at: datetime | None = None,
) -> Entry:
    """Add an entry about a session, and show it to whoever is watching."""
    db.add(
        entry := Entry(
            time=at or now(),
            study_id=session.study_id,
            session_id=session.id,
            kind=kind,
            detail=detail,
            text=text,
            author=by,
        )
    )
    signal(db, Topic.SESSION, session.id)
    signal(db, Topic.LAB_BOOK, session.id)
    return entry


def record_for_running(db: Db, kind: str, details: dict[int, str]) -> list[int]:
    """Add an entry for each of these sessions that is running, all at once. Returns their ids."""
    running = select(Session.id, Session.study_id).filter_by(status="running")
    studies = dict(db.execute(running.where(Session.id.in_(details))).all()) if details else {}
    if studies:
        rows = [
            {"study_id": study_id, "session_id": id_, "kind": kind, "detail": details[id_]}
            for id_, study_id in studies.items()
        ]
        db.connection().execute(insert(Entry), rows)
        signal(db, Topic.LAB_BOOK, *studies)
    return list(studies)


def record_for_study(
    db: Db, study_id: int, kind: str, detail: str = "", *, text: str = "", by: str | None
) -> None:
    """Add an entry about no one session. It outlives any erasure."""
    db.add(Entry(study_id=study_id, kind=kind, detail=detail, text=text, author=by))


def count(db: Db, session: Session, kind: str) -> int:
    return db.scalar(select(func.count(Entry.id)).filter_by(session_id=session.id, kind=kind)) or 0


def words(text: str, what: str) -> str:
    """What a member of staff typed, fit to be kept."""
    text = text.replace("\0", "").strip()
    if not text:
        raise InputError(f"Write {what} first.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"That is too long: {what} may have {MAX_TEXT_CHARACTERS:,} characters.")
    return text


def add_note(db: Db, study_id: int, code: str, text: str, *, by: str) -> None:
    """About the session with that code, or without one about the study."""
    text, named = words(text, "a note"), func.lower(Session.participant) == func.lower(code)
    if not code:
        record_for_study(db, study_id, "note", text=text, by=by)
    elif session := db.scalar(select(Session).filter_by(study_id=study_id).where(named)):
        record(db, session, "note", text=text, by=by)
    else:
        raise InputError(f"This study has no participant {code[:40]}. Use a code, such as P001.")
