"""Brings signals to the listeners of a web process, on its event loop."""

import asyncio
import json
import logging
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import sqlalchemy as sa

from rlwm_lab.store.database import Database
from rlwm_lab.store.signals import CHANNEL, Signal, Topic, WaitingSignal, send_with_commit

log = logging.getLogger(__name__)

POLL_S = 0.5
_ANY_WAITING = sa.select(WaitingSignal.id).limit(1)


class Bus:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listeners: dict[Topic, list[Callable[[Any], None]]] = defaultdict(list)
        self._stopping = threading.Event()
        self._receiving = threading.Event()

    @contextmanager
    def listening(self, topic: Topic, listener: Callable[[Any], None]) -> Iterator[None]:
        """Call `listener` with the payload of each such signal. It must not block."""
        self._listeners[topic].append(listener)
        try:
            yield
        finally:
            self._listeners[topic].remove(listener)

    async def relay(self, topic: Topic, payload: Any) -> None:
        """Send a passing signal that belongs to no transaction and is stored nowhere."""
        if self._database.is_sqlite:
            self._deliver([(topic, payload)])
            return
        try:
            await asyncio.to_thread(self._notify, (topic, payload))
        except sa.exc.DBAPIError as error:
            log.warning("A %s signal was not relayed: %s", topic, error.orig)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._loop = asyncio.get_running_loop()
        if self._database.is_sqlite:
            self._database.deliver_here = self._hand_over
        # A thread, because psycopg's async connections do not run on Windows' default loop.
        thread = threading.Thread(target=self._receive, name="signals", daemon=True)
        thread.start()
        await asyncio.to_thread(self._receiving.wait, 10)  # a restore looks for our LISTEN
        try:
            yield
        finally:
            self._database.deliver_here = None
            self._stopping.set()
            await asyncio.to_thread(thread.join)

    def _notify(self, raised: Signal) -> None:
        with self._database.write() as db:
            send_with_commit(db, [raised])

    def _hand_over(self, signals: list[Signal]) -> None:
        self._loop.call_soon_threadsafe(self._deliver, signals)

    def _deliver(self, signals: list[Signal]) -> None:
        for topic, payload in signals:
            for listener in tuple(self._listeners[topic]):
                listener(payload)

    def _receive(self) -> None:
        receive = self._take_from_table if self._database.is_sqlite else self._listen
        while not self._stopping.is_set():
            try:
                receive()
            except Exception as error:
                log.warning("Signals are interrupted: %s", error)
                self._stopping.wait(1)

    def _take_from_table(self) -> None:
        self._receiving.set()
        while not self._stopping.wait(POLL_S):
            with self._database.glance() as connection:
                if not connection.execute(_ANY_WAITING).all():
                    continue
            with self._database.write() as db:
                taken = list(db.scalars(sa.delete(WaitingSignal).returning(WaitingSignal.signal)))
            self._hand_over(taken)

    def _listen(self) -> None:
        pooled = self._database.engine.raw_connection()
        connection: Any = pooled.driver_connection
        pooled.detach()
        with connection:
            connection.autocommit = True
            connection.execute(f"LISTEN {CHANNEL}")
            self._receiving.set()
            self._hand_over([(Topic.MISSED, None)])
            while not self._stopping.is_set():
                for notice in connection.notifies(timeout=POLL_S):
                    topic, payload = json.loads(notice.payload)
                    self._hand_over([(Topic(topic), payload)])
