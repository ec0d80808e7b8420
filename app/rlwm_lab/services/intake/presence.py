"""Who is connected. It is kept in the database, so that every web process sees the same."""

import asyncio
import logging
import math
import secrets
import time
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, insert, select, update

from rlwm_lab.concurrency import sleep_until, wait_for_or_until
from rlwm_lab.services.labbook import book
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.presence import Presence, Transport
from rlwm_lab.tables.sessions import Session

log = logging.getLogger(__name__)

SILENCE_S = 5.0
SPACING_S = 0.3
LOOK_EVERY_S = 1.0
# While trials flow, a heartbeat that says nothing new is written this seldom.
REFRESH_S = 5.0
# A round trip is news if it differs from the stored one by this much.
ROUND_TRIP_STEP_MS = 25

_KNOWN = (
    select(Session.id, Presence.online, Presence.heard_at)
    .outerjoin(Presence)
    .where(Session.id.in_(bindparam("ids")), Session.status != "declined")
    .order_by(Session.id)
)
_UPDATE = update(Presence).where(Presence.session_id == bindparam("of_session"))
_STALE = (
    select(Presence.session_id)
    .where(Presence.online, Presence.heard_at < bindparam("since"))
    .limit(1)
)


class Heard(NamedTuple):
    heard_at: datetime
    transport: Transport
    round_trip_ms: float | None


class PresenceKeeper:
    """Gathers signs of life and closed sockets, and writes them together when there is news."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._process = secrets.token_hex(4)
        self._unwritten: dict[int, Heard] = {}
        self._last_heard: dict[int, float] = {}
        self._written_round_trips: dict[int, float] = {}
        self._closed: set[int] = set()
        self._has_news = False
        self._stirred = asyncio.Event()

    def heard(
        self, session_id: int, transport: Transport, round_trip_ms: float | None, *, is_busy: bool
    ) -> None:
        """`is_busy`: records keep coming over the same socket, so no alert waits on this."""
        self._closed.discard(session_id)
        self._unwritten[session_id] = Heard(now(), transport, round_trip_ms)
        self._last_heard[session_id] = time.monotonic()
        step_ms = abs((round_trip_ms or 0) - self._written_round_trips.get(session_id, math.inf))
        if not is_busy or step_ms > ROUND_TRIP_STEP_MS:
            self._has_news = True
            self._stirred.set()

    def closed(self, session_id: int) -> None:
        self._closed.add(session_id)
        self._stirred.set()

    async def run(self) -> None:
        listening_since = refreshed_at = time.monotonic()
        while True:
            began = time.monotonic()
            first_silence = min(self._last_heard.values(), default=began) + SILENCE_S
            await wait_for_or_until(self._stirred, min(began + LOOK_EVERY_S, first_silence))
            await sleep_until(began + SPACING_S)
            self._stirred.clear()
            moment = time.monotonic()
            # Silence means nothing unless we were listening: not after a start or a stall of ours.
            if moment - began > SILENCE_S / 2:
                listening_since = moment
            is_attentive = moment - listening_since > SILENCE_S
            quiet = {id_ for id_, at in self._last_heard.items() if moment - at > SILENCE_S}
            lost = {"closed": self._closed, "silent": quiet if is_attentive else set()}
            is_refresh = moment - refreshed_at > REFRESH_S
            if not (self._has_news or is_refresh or any(lost.values())):
                continue
            heard = self._take_news(lost["closed"] | lost["silent"])
            refreshed_at = moment if is_refresh else refreshed_at
            try:
                await asyncio.to_thread(self._write, heard, lost, is_refresh and is_attentive)
            except Exception as error:
                log.warning("Connections were not noted: %s", error)
                self._written_round_trips.clear()
                listening_since = time.monotonic()

    def _take_news(self, lost: set[int]) -> dict[int, Heard]:
        heard, self._unwritten, self._closed, self._has_news = self._unwritten, {}, set(), False
        self._written_round_trips |= {id_: sign.round_trip_ms or 0 for id_, sign in heard.items()}
        for session_id in lost:
            self._last_heard.pop(session_id, None)
            self._written_round_trips.pop(session_id, None)
        return heard

    def _write(self, heard: dict[int, Heard], lost: dict[str, set[int]], look_around: bool) -> None:
        if heard or any(lost.values()):
            with self._database.write() as db:
                self._note_heard(db, heard)
                for how, ids in lost.items():
                    if ids:
                        ours = Presence.session_id.in_(ids) & (Presence.heard_by == self._process)
                        _note_lost(db, ours, how)
        if look_around:  # for those whose web process is gone
            since = now() - timedelta(seconds=SILENCE_S + REFRESH_S)
            with self._database.glance() as connection:
                found = connection.execute(_STALE, {"since": since}).all()
            if found:
                with self._database.write() as db:
                    _note_lost(db, Presence.heard_at < since, "silent")

    def _note_heard(self, db: Db, heard: dict[int, Heard]) -> None:
        connection = db.connection()
        new: list[dict[str, object]] = []
        changed: list[dict[str, object]] = []
        returned: dict[int, str] = {}
        known = connection.execute(_KNOWN, {"ids": list(heard)}).all()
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
            connection.execute(insert(Presence), new)
        if changed:
            connection.execute(_UPDATE, changed)
        signal(db, Topic.SESSION, *heard)


def _note_lost(db: Db, which: ColumnElement[bool], how: str) -> None:
    going = update(Presence).where(Presence.online, which).values(online=False)
    lost = db.connection().scalars(going.returning(Presence.session_id)).all()
    # Closing the page after the end is no incident.
    dropped = book.record_for_running(db, "connection_lost", dict.fromkeys(lost, how))
    counted = update(Presence).where(Presence.session_id.in_(dropped))
    db.connection().execute(counted.values(drops=Presence.drops + 1))
    signal(db, Topic.SESSION, *lost)
