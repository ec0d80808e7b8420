"""A participant's endpoints. The token in the link is their only credential."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, WebSocket, WebSocketDisconnect

from rlwm_lab.concurrency import until_one_ends
from rlwm_lab.domain import protocol as p
from rlwm_lab.errors import NotFound
from rlwm_lab.services.intake import links
from rlwm_lab.services.intake.connections import GONE, Connection
from rlwm_lab.services.intake.rate import TOO_FAST, MessageRate
from rlwm_lab.services.intake.state import state_of
from rlwm_lab.services.sessions import lifecycle
from rlwm_lab.web.dependencies import TheLab, Transaction

router = APIRouter(prefix="/p/{token}")

ABANDONED_S = 20


@router.post("/begin")
def begin(
    token: str, db: Transaction, after: Annotated[int, Query(ge=0, le=lifecycle.MAX_RUNS)] = 0
) -> p.Begun:
    session, guest = links.find(db, token, lock=True)
    if session is None:
        raise NotFound(GONE.message)
    try:
        snapshot, guest = links.begin(db, session, guest, after)
    except links.InUse as refusal:
        raise HTTPException(409, str(refusal)) from None
    return p.Begun(
        run=session.run,
        script=snapshot,
        position=session.progress.position,
        consented=session.consent_version is not None,
        state=state_of(db, session, guest, snapshot),
    )


@router.post("/messages")
async def exchange(token: str, request: Request, lab: TheLab) -> list[p.ToBrowser]:
    """One message and its replies, for networks that block sockets."""
    found = await asyncio.to_thread(lab.connections.holder_of, token)
    if isinstance(found, p.Problem):
        return [found]
    with lab.connections.open(found, "http") as connection:
        return await connection.answer(await request.body())


@router.websocket("/socket")
async def connect(token: str, socket: WebSocket, lab: TheLab) -> None:
    found = await asyncio.to_thread(lab.connections.holder_of, token)
    with suppress(WebSocketDisconnect):
        await socket.accept()
        if isinstance(found, p.Problem):
            await _send(socket, [found])
            await socket.close()
            return
        with lab.connections.open(found, "socket") as connection:
            await _Conversation(socket, connection).run()


async def _send(socket: WebSocket, messages: Iterable[p.ToBrowser]) -> None:
    for message in messages:
        await socket.send_text(message.model_dump_json())


class _Conversation:
    """Answers a socket's messages and tells it the news, until either side stops."""

    def __init__(self, socket: WebSocket, connection: Connection) -> None:
        self._socket = socket
        self._connection = connection
        self._heard_at = time.monotonic()

    async def run(self) -> None:
        # Sending on a socket that has just closed raises RuntimeError.
        with suppress(RuntimeError):
            await until_one_ends(self._answer(), self._tell())

    async def _answer(self) -> None:
        rate = MessageRate()
        while (frame := await self._socket.receive())["type"] == "websocket.receive":
            self._heard_at = time.monotonic()
            if not rate.allows():
                await _send(self._socket, [p.Problem(code="retry", message=TOO_FAST)])
                return
            text = frame.get("text") or frame.get("bytes") or ""
            await _send(self._socket, await self._connection.answer(text))

    async def _tell(self) -> None:
        while time.monotonic() - self._heard_at < ABANDONED_S:
            await _send(self._socket, await self._connection.next_news())
