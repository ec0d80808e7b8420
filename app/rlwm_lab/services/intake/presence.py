"""Who is connected. It is kept in the database, so that every web process sees the same."""

import asyncio
import logging
import secrets
import time
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, insert, select, update

from rlwm_lab.services.labbook import book
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.presence import Presence, Transport
from rlwm_lab.tables.sessions import Session

log = logging.getLogger(__name__)

SILENCE_S = 5.0
TICK_S = 0.3


class Heard(NamedTuple):
    heard_at: datetime
    transport: Transport
    round_trip_ms: float | None


class PresenceKeeper:
    """Gathers signs of life and closed sockets, and writes them together a few times a second."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._process = secrets.token_hex(4)
        self._heard: dict[int, Heard] = {}
        self._closed: set[int] = set()

    def heard(self, session_id: int, transport: Transport, round_trip_ms: float | None) -> None:
        self._closed.discard(session_id)
        self._heard[session_id] = Heard(now(), transport, round_trip_ms)

    def closed(self, session_id: int) -> None:
        self._closed.add(session_id)

    async def run(self) -> None:
        listening_since = time.monotonic()
        while True:
            began = time.monotonic()
            await asyncio.sleep(TICK_S)
            heard, closed, self._heard, self._closed = self._heard, self._closed, {}, set()
            # Silence means nothing unless we were listening: not after a start or a stall of ours.
            if time.monotonic() - began > SILENCE_S / 2:
                listening_since = time.monotonic()
            attentive = time.monotonic() - listening_since > SILENCE_S
            silent_since = now() - timedelta(seconds=SILENCE_S) if attentive else None
            try:
                await asyncio.to_thread(self._write, heard, closed, silent_since)
            except Exception as error:
                log.warning("Connections were not noted: %s", error)
                listening_since = time.monotonic()

    def _write(
        self, heard: dict[int, Heard], closed: set[int], silent_since: datetime | None
    ) -> None:
        if heard or closed:
            with self._database.write() as db:
                self._note_heard(db, heard)
                if closed:
                    ours = Presence.session_id.in_(closed) & (Presence.heard_by == self._process)
                    _note_lost(db, ours, "closed")
        if silent_since:
            silent = Presence.heard_at < silent_since
            with self._database.read() as db:
                found = db.scalar(select(Presence.session_id).where(Presence.online, silent))
            if found:
                with self._database.write() as db:
                    _note_lost(db, silent, "silent")

    def _note_heard(self, db: Db, heard: dict[int, Heard]) -> None:
        known = db.execute(
            select(Session.id, Presence.online, Presence.heard_at)
            .outerjoin(Presence)
            .where(Session.id.in_(heard), Session.status != "declined")
            .order_by(Session.id)
        ).all()
        new: list[dict[str, object]] = []
        changed: list[dict[str, object]] = []
        returned: dict[int, str] = {}
        for session_id, online, last_heard_at in known:
            row = heard[session_id]._asdict() | {"online": True, "heard_by": self._process}
            if online is None:
                new.append(row | {"session_id": session_id})
                continue
            changed.append(row | {"of_session": session_id})
            if not online:
                away_s = (heard[session_id].heard_at - last_heard_at).total_seconds()
                returned[session_id] = f"after {away_s:.0f} s"
        book.record_for_running(db, "connection_restored", returned)
        if new:
            db.connection().execute(insert(Presence), new)
        if changed:
            this_session = Presence.session_id == bindparam("of_session")
            db.connection().execute(update(Presence).where(this_session), changed)
        signal(db, Topic.SESSION, *heard)


def _note_lost(db: Db, which: ColumnElement[bool], how: str) -> None:
    going = update(Presence).where(Presence.online, which).values(online=False)
    lost = db.connection().scalars(going.returning(Presence.session_id)).all()
    # Closing the page after the end is no incident.
    dropped = book.record_for_running(db, "connection_lost", dict.fromkeys(lost, how))
    counted = update(Presence).where(Presence.session_id.in_(dropped))
    db.connection().execute(counted.values(drops=Presence.drops + 1))
    signal(db, Topic.SESSION, *lost)
