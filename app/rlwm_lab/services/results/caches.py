"""What a study's analysis keeps of each session, for the next analysis and for exports."""

from collections.abc import Collection, Mapping

from sqlalchemy import bindparam, delete, func, insert, select

from rlwm_lab.services.jobs.queue import database_turns
from rlwm_lab.store.database import Database, Db
from rlwm_lab.tables.results import SessionCache
from rlwm_lab.tables.sessions import IN_DATA, Session

Entries = Mapping[tuple[int, str], bytes]  # by session id and name
_DROP = delete(SessionCache).where(
    *(key == bindparam(key.name) for key in SessionCache.__table__.primary_key)
)


def read(db: Db, kind: str, session_ids: Collection[int], name: str | None = None) -> Entries:
    found = select(SessionCache.session_id, SessionCache.name, SessionCache.packed)
    found = found.where(SessionCache.session_id.in_(session_ids), SessionCache.kind == kind)
    rows = db.execute(found.filter_by(name=name) if name else found)
    return {(session_id, its_name): packed for session_id, its_name, packed in rows}


def beginning_so(db: Db, kind: str, name: str, starts: Mapping[int, bytes]) -> set[int]:
    """The sessions whose entry begins as given, without reading the rest of it."""
    start = func.substr(SessionCache.packed, 1, max(map(len, starts.values()), default=0))
    found = select(SessionCache.session_id, start).filter_by(kind=kind, name=name)
    rows = db.execute(found.where(SessionCache.session_id.in_(starts)))
    return {session_id for session_id, its in rows if its == starts[session_id]}


def write(database: Database, kind: str, entries: Entries) -> None:
    """In short transactions, and not for whoever has left the data meanwhile."""
    for keys in database_turns(sorted(entries)):
        present = select(Session.id).where(Session.id.in_({id_ for id_, _ in keys}), IN_DATA)
        with database.write() as db:
            ids = set(db.scalars(present.order_by(Session.id).with_for_update(key_share=True)))
            if rows := [
                {"session_id": id_, "kind": kind, "name": name, "packed": entries[id_, name]}
                for id_, name in keys
                if id_ in ids
            ]:
                db.connection().execute(_DROP, rows)
                db.execute(insert(SessionCache), rows)
