"""Keeps a staff page up to date over its socket. Signals pile up while it reads, and merge."""

import asyncio
import time
from contextlib import suppress

from fastapi import WebSocket, WebSocketDisconnect
from pydantic_core import to_json

from rlwm_lab.concurrency import Duty, sleep_until, until_one_ends
from rlwm_lab.logs import log_outage
from rlwm_lab.services.board.rows import Fields
from rlwm_lab.services.board.table import BoardTable, News
from rlwm_lab.store import clock
from rlwm_lab.store.database import Db, OperationalError
from rlwm_lab.store.signals import Topic
from rlwm_lab.web.access import while_allowed
from rlwm_lab.web.dependencies import Lab

BEAT_S = 2.0  # the page takes a longer silence for a lost connection
RELIST_S = 600
# Up to this many rows a key press shows at once. Beyond it reads are further apart, and cheaper.
PROMPT_ROWS = 250
SHORTEST_SPACING_S = 0.02
LONGEST_SPACING_S = 0.4
BRIEF_ROWS = 250


class Feed:
    """Sends `{time_ms, rows, gone}`. The first message holds every field of every row."""

    def __init__(self, socket: WebSocket, lab: Lab, table: BoardTable) -> None:
        self._socket = socket
        self._lab = lab
        self._table = table
        self._news = News(everything=True)
        self._stirred = asyncio.Event()
        self._beat_due = 0.0

    async def run(self) -> None:
        bus = self._lab.bus
        await self._socket.accept()
        with (
            bus.listening(Topic.SESSION, lambda ids: self._note(self._news.moved, ids)),
            bus.listening(Topic.LAB_BOOK, lambda ids: self._note(self._news.noted, ids)),
            bus.listening(Topic.RESULTS, self._note_jobs),
            bus.listening(Topic.MISSED, self._note_missed),
        ):
            async with while_allowed(self._socket):
                await self._serve()

    async def _serve(self) -> None:
        try:
            # Sending on a socket that has just closed raises RuntimeError.
            with suppress(WebSocketDisconnect, RuntimeError):
                await until_one_ends(*self._duties())
        except OperationalError as error:  # the page says so, and connects again
            log_outage(error)

    def _duties(self) -> list[Duty]:
        return [self._tell(), self._beat(), self._listen()]

    def _read(self, db: Db, news: News) -> Fields:
        return _message(*self._table.update(db, news))

    def _is_brief(self, news: News) -> bool:
        """Whether the event loop reads these itself, which costs less than calling a thread."""
        is_few = self._lab.database.is_sqlite and len(news.moved) <= BRIEF_ROWS
        return is_few and self._table.has_only_moved(news)

    async def _heard_from_page(self) -> None:
        """A board has nothing to say."""

    async def _send(self, message: Fields) -> None:
        await self._socket.send_text(to_json(message).decode())

    def _note(self, pile: set[int], ids: list[int]) -> None:
        if ours := set(ids) - self._table.outside:
            pile |= ours
            self._stirred.set()

    def _note_jobs(self, _study_ids: list[int]) -> None:
        self._news.jobs = True
        self._stirred.set()

    def _note_missed(self, _nothing: None) -> None:
        self._news.everything = True
        self._stirred.set()

    async def _listen(self) -> None:
        while (await self._socket.receive())["type"] == "websocket.receive":
            await self._heard_from_page()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(max(self._beat_due - time.monotonic(), BEAT_S / 10))
            if time.monotonic() >= self._beat_due:
                self._stirred.set()

    async def _tell(self) -> None:
        listed_at = time.monotonic()
        while True:
            began = time.monotonic()
            self._stirred.clear()
            news, self._news = self._news, News()
            if began - listed_at > RELIST_S:
                news.everything, listed_at = True, began
            if self._is_brief(news):
                with self._lab.database.glance() as connection:
                    message = _message(*self._table.follow(connection, news.moved))
            else:
                message = await asyncio.to_thread(self._read_now, news)
            if message or began >= self._beat_due:
                await self._send(message | {"time_ms": clock.seconds() * 1000})
                self._beat_due = began + BEAT_S
            await self._stirred.wait()
            await sleep_until(began + spacing_s(len(self._table)))

    def _read_now(self, news: News) -> Fields:
        with self._lab.database.read() as db:
            return self._read(db, news)


def _message(changed: list[Fields], gone: set[int]) -> Fields:
    return {"rows": changed, "gone": gone} if changed or gone else {}


def spacing_s(n_rows: int) -> float:
    crowding = max(1.0, n_rows / PROMPT_ROWS)
    return min(SHORTEST_SPACING_S * crowding**3, LONGEST_SPACING_S)
