"""A connection is one socket or one HTTP request of a participant. Both speak the same messages."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy.exc import OperationalError

from rlwm_lab.concurrency import wait_for_or_until
from rlwm_lab.domain import protocol as p
from rlwm_lab.domain.records import first_problem
from rlwm_lab.services.intake import links
from rlwm_lab.services.intake.batches import Batch, Receipt, SessionGone
from rlwm_lab.services.intake.group_commit import GroupCommit, NotStored
from rlwm_lab.services.intake.presence import PresenceKeeper
from rlwm_lab.services.intake.state import state_of
from rlwm_lab.store import clock
from rlwm_lab.store.bus import Bus
from rlwm_lab.store.database import Database
from rlwm_lab.store.signals import Topic
from rlwm_lab.tables.presence import Transport
from rlwm_lab.tables.sessions import GuestLink, Session

GONE = p.Problem(code="gone", message="This link is not valid, or its session has been erased.")
RETRY = p.Problem(code="retry", message="The server cannot store anything just now.")
MAX_ROUND_TRIP_MS = 60_000
BUSY_S = 3.0
PINGS_TOGETHER = 32
EARLY_S = 0.005  # a timer can fire a little early


class Holder(NamedTuple):
    """Whom a token stands for."""

    session_id: int
    guest: GuestLink | None

    def owns(self, run: int) -> bool:
        return self.guest is None or run in self.guest.runs


class Connections:
    """The connections that are open in this process, and what they share."""

    def __init__(self, database: Database, bus: Bus) -> None:
        self.database = database
        self.bus = bus
        self.commits = GroupCommit(database)
        self.presence = PresenceKeeper(database)
        self._open: dict[int, set[Connection]] = {}

    async def run(self) -> None:
        with (
            self.bus.listening(Topic.CONTROL, self._state_changed),
            self.bus.listening(Topic.MISSED, lambda _: self._state_changed(list(self._open))),
            self.bus.listening(Topic.WATCH, self._watched),
        ):
            await asyncio.gather(self.commits.run(), self.presence.run())

    def next_ping(self) -> float:
        """Pings leave in small groups, since waking the process costs more than sending one."""
        step_s = p.PING_S / (len(self._open) // PINGS_TOGETHER + 1)
        return (time.monotonic() + p.PING_S + EARLY_S) // step_s * step_s

    def holder_of(self, token: str) -> Holder | p.Problem:
        try:
            with self.database.read() as db:
                session, guest = links.find(db, token)
        except OperationalError:
            return RETRY
        return Holder(session.id, guest) if session else GONE

    @contextmanager
    def open(self, holder: Holder, transport: Transport) -> Iterator["Connection"]:
        connection, session_id = Connection(self, holder, transport), holder.session_id
        connections = self._open.setdefault(session_id, set())
        connections.add(connection)
        try:
            yield connection
        finally:
            connections.remove(connection)
            if not connections:
                del self._open[session_id]
            if (
                transport == "socket"
                and connection.is_current
                and not any(x.is_current for x in connections)
            ):
                self.presence.closed(session_id)

    def _state_changed(self, session_ids: list[int]) -> None:
        for connection in self._open_for(session_ids):
            connection.state_is_stale = True
            connection.news.set()

    def _watched(self, session_ids: list[int]) -> None:
        for connection in self._open_for(session_ids):
            connection.is_watched = True
            connection.news.set()

    def _open_for(self, session_ids: list[int]) -> list["Connection"]:
        return [
            connection
            for session_id in session_ids
            for connection in self._open.get(session_id, ())
        ]


class Connection:
    def __init__(self, connections: Connections, holder: Holder, transport: Transport) -> None:
        self._all = connections
        self._holder = holder
        self._session_id = holder.session_id
        self._transport = transport
        self._run = 0  # the browser's, as it has told us
        self._session_run = 0
        self._state_version: str | None = None
        self._round_trip_ms: float | None = None
        self._next_ping = connections.next_ping()
        self._is_storing = False
        self._busy_until = 0.0
        self._reading = asyncio.Lock()
        self.news = asyncio.Event()
        self.state_is_stale = False
        self.is_watched = False

    @property
    def is_current(self) -> bool:
        """A browser that has been replaced may still upload, but it is not the participant."""
        return self._run > 0 and self._run == self._session_run and self._holder.owns(self._run)

    async def answer(self, text: str | bytes) -> list[p.ToBrowser]:
        """Act on one message from the browser, and give the replies."""
        try:
            message = p.FROM_BROWSER.validate_json(text)
        except ValidationError as error:
            return [p.Problem(code="malformed", message=first_problem(error))]
        match message:
            case p.Records():
                return [await self._store(message)]
            case p.Hello():
                self._run, self._state_version = message.run, None
                replies = [*await self._changed_state(), self._ping()]
                self._note_alive()
                return replies
            case p.Pong():
                return await self._pong(message)
            case p.Screen():
                return await self._relay(message)

    async def next_news(self) -> list[p.ToBrowser]:
        """Wait until there is something to tell, or a ping is due."""
        await wait_for_or_until(self.news, self._next_ping)
        news = [self._ping()] if time.monotonic() + EARLY_S >= self._next_ping else []
        self.news.clear()
        if self._is_storing:  # their pong waits behind our own commit, which is no silence
            self._note_alive()
        if self.state_is_stale:
            news = await self._changed_state() + news
        if self.is_watched:
            self.is_watched = False
            news.append(p.Watch())
        return news

    async def _store(self, message: p.Records) -> p.ToBrowser:
        if not self._holder.owns(message.run):
            return p.Problem(code="malformed", message=f"run {message.run} is another link's")
        offset_ms = 0 if message.sent_ms is None else clock.seconds() * 1000 - message.sent_ms
        by_guest = self._holder.guest is not None
        batch = Batch(self._session_id, message.run, message.records, offset_ms, by_guest)
        self._is_storing, self._busy_until = True, time.monotonic() + BUSY_S
        outcome = await self._all.commits.store(batch)
        self._is_storing = False
        match outcome:
            case Receipt():
                refused = [p.Refusal(seq=seq, reason=why) for seq, why in outcome.refused.items()]
                return p.Ack(
                    run=message.run,
                    first=message.records[0].seq,
                    stored=outcome.stored,
                    refused=refused,
                )
            case SessionGone():
                return GONE
            case NotStored():
                return RETRY
            case _:
                return p.Problem(code="malformed", message=str(outcome))

    async def _pong(self, pong: p.Pong) -> list[p.ToBrowser]:
        round_trip_ms = clock.seconds() * 1000 - pong.sent_ms
        if 0 <= round_trip_ms <= MAX_ROUND_TRIP_MS:
            self._round_trip_ms = round(round_trip_ms, 1)
        if self._transport == "socket":
            self._note_alive()
            return []
        self._run, self._state_version = pong.run, pong.state_version
        news = await self._changed_state()
        self._note_alive()
        news = news or await self.next_news()
        return [*(entry for entry in news if not isinstance(entry, p.Ping)), self._ping()]

    async def _relay(self, screen: p.Screen) -> list[p.ToBrowser]:
        if len(json.dumps(screen.view, ensure_ascii=False).encode()) > p.MAX_SCREEN_BYTES:
            message = f"a screen may have at most {p.MAX_SCREEN_BYTES:,} bytes"
            return [p.Problem(code="malformed", message=message)]
        if self._holder.guest is None or self._holder.guest.runs:
            await self._all.bus.relay(Topic.SCREEN, [self._session_id, screen.view])
        return []

    def _note_alive(self) -> None:
        if self.is_current:
            is_busy = time.monotonic() < self._busy_until
            self._all.presence.heard(
                self._session_id, self._transport, self._round_trip_ms, is_busy=is_busy
            )

    def _ping(self) -> p.ToBrowser:
        self._next_ping = self._all.next_ping()
        return p.Ping(sent_ms=clock.seconds() * 1000, round_trip_ms=self._round_trip_ms)

    async def _changed_state(self) -> list[p.ToBrowser]:
        # One read at a time, so that an older state cannot overtake a newer one.
        async with self._reading:
            self.state_is_stale = False
            try:
                state = await asyncio.to_thread(self._read_state)
            except OperationalError:
                self.state_is_stale = True  # tried again with the next ping
                return []
        if state is None:
            return [GONE]
        self._session_run = state.run
        known, self._state_version = self._state_version, state.version
        return [] if state.version == known else [state]

    def _read_state(self) -> p.State | None:
        with self._all.database.read() as db:
            session = db.get(Session, self._session_id)
            if session is None:
                return None
            guest = self._holder.guest
            return state_of(db, session, guest and (db.get(GuestLink, guest.token) or guest))
