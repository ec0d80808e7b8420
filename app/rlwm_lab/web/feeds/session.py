"""One session's feed: its row, and with it its lab book, its trials and its screen."""

import asyncio
from collections import deque

from fastapi import WebSocket

from rlwm_lab.concurrency import Duty
from rlwm_lab.services.board.history import History
from rlwm_lab.services.board.rows import Fields
from rlwm_lab.services.board.table import BoardTable, News
from rlwm_lab.store.database import Db
from rlwm_lab.store.signals import Topic
from rlwm_lab.web.dependencies import Lab
from rlwm_lab.web.feeds.board import Feed

WATCH_SPACING_S = 0.5
SCREENS_KEPT = 10


class SessionFeed(Feed):
    """Adds `entries` and `trials`, each sent once, and messages that hold only a `screen`.

    The page says something every few seconds while its mirror can be seen, and only then is the
    participant's browser asked for screens.
    """

    def __init__(self, socket: WebSocket, lab: Lab, session_id: int, *, mirrors: bool) -> None:
        super().__init__(socket, lab, BoardTable.of_session(socket.state.staff, session_id))
        self._session_id = session_id
        self._mirrors = mirrors
        self._history = History(session_id)
        self._screens: deque[Fields] = deque(maxlen=SCREENS_KEPT)
        self._has_screen = asyncio.Event()

    def _duties(self) -> list[Duty]:
        return [*super()._duties(), *([self._mirror()] if self._mirrors else [])]

    def _note(self, pile: set[int], ids: list[int]) -> None:
        if self._session_id in ids:
            super()._note(pile, [self._session_id])

    def _read(self, db: Db, news: News) -> Fields:
        message = super()._read(db, news)
        if (news.everything or news.noted) and (entries := self._history.new_entries(db)):
            message["entries"] = entries
        if (news.everything or news.moved) and (trials := self._history.new_trials(db)):
            message["trials"] = trials
        return message

    def _is_brief(self, news: News) -> bool:
        return False  # its trials are read too

    async def _heard_from_page(self) -> None:
        await self._lab.bus.relay(Topic.WATCH, [self._session_id])
        await asyncio.sleep(WATCH_SPACING_S)

    async def _mirror(self) -> None:
        with self._lab.bus.listening(Topic.SCREEN, self._note_screen):
            while await self._has_screen.wait():
                self._has_screen.clear()
                while self._screens:
                    await self._send({"screen": self._screens.popleft()})

    def _note_screen(self, payload: tuple[int, Fields]) -> None:
        session_id, view = payload
        if session_id == self._session_id:
            self._screens.append(view)
            self._has_screen.set()
