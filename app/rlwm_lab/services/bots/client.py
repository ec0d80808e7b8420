"""A bot's side of the protocol: an outbox, and a socket that comes back when it drops."""

import asyncio
import json
import random
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import httpx
from pydantic import TypeAdapter
from websockets import ClientConnection, WebSocketException, connect

from rlwm.errors import InputError
from rlwm_lab.domain import protocol as p
from rlwm_lab.domain.views import View

TO_BROWSER: TypeAdapter[p.ToBrowser] = TypeAdapter(p.ToBrowser)
GIVE_UP_AFTER_S = 120
SILENCE_S = 3 * p.PING_S
WATCH_S = 10
# A fast bot would otherwise pass the server's limit on messages.
SCREEN_SPACING_S = 0.02


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()  # slow, so bots share one


class Client:
    state: p.State

    def __init__(self, link: str, *, direct: bool = False) -> None:
        """`direct` passes by any proxy that the environment names."""
        self._link = link.rstrip("/")
        self._direct = direct
        self._run = 0
        self._seq = 0
        self._outbox: list[dict[str, Any]] = []
        self._sent_through = 0
        self._changed = asyncio.Event()
        self._socket: ClientConnection | None = None
        self._heard_at = time.monotonic()
        self._away_until = 0.0
        self._view: View | None = None
        self._view_is_due = False
        self._watched_until = 0.0
        self.round_trip_ms: float | None = None
        self.lag_s = 0.0  # added to every round trip

    async def begin(self) -> p.Begun:
        async with httpx.AsyncClient(verify=_tls(), timeout=30, trust_env=not self._direct) as http:
            while True:
                try:
                    response = await http.post(f"{self._link}/begin")
                except (httpx.InvalidURL, httpx.UnsupportedProtocol):
                    raise InputError("This is not an invitation link.") from None
                except httpx.TransportError:
                    response = None
                if response and not response.is_server_error:
                    break
                await self._back_off()
        if not response.is_success:
            is_ours = response.headers.get("content-type") == "application/json"
            raise InputError(response.json()["message"] if is_ours else "This is not our link.")
        begun = p.Begun.model_validate_json(response.content)
        self._run, self.state = begun.run, begun.state
        return begun

    def add(self, kind: str, **fields: object) -> None:
        """Put a record in the outbox, where it stays until it is acknowledged."""
        self._seq += 1
        stamp = {"kind": kind, "seq": self._seq, "client_time_ms": time.time() * 1000}
        self._outbox.append(stamp | fields)
        self._notify()

    def show(self, view: View) -> None:
        """Put this on the bot's screen. It is sent only while someone watches."""
        self._view = view
        if time.monotonic() < self._watched_until:
            self._view_is_due = True
            self._notify()

    @property
    def is_empty(self) -> bool:
        return not self._outbox

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._changed.wait()

    def go_offline(self, seconds: float) -> None:
        self._away_until = time.monotonic() + seconds
        if self._socket:
            self._socket.transport.abort()

    async def stay_connected(self) -> None:
        url = "ws" + self._link.removeprefix("http") + "/socket"
        options: dict[str, Any] = {"ssl": _tls()} if url.startswith("wss") else {}
        options["proxy"] = None if self._direct else True
        while True:
            await asyncio.sleep(max(0, self._away_until - time.monotonic()))
            with suppress(OSError, WebSocketException, EOFError):
                async with connect(
                    url, ping_interval=None, compression=None, close_timeout=1, **options
                ) as self._socket:
                    await self._converse(self._socket)
            await self._back_off()

    async def _back_off(self) -> None:
        if time.monotonic() - max(self._heard_at, self._away_until) > GIVE_UP_AFTER_S:
            raise InputError(f"The server has not answered for {GIVE_UP_AFTER_S} s.")
        await asyncio.sleep(random.uniform(0.2, 1.5))

    async def _converse(self, socket: ClientConnection) -> None:
        self._sent_through = 0
        await socket.send(p.Hello(type="hello", run=self._run).model_dump_json())
        sending = [asyncio.create_task(self._upload(socket))]
        sending.append(asyncio.create_task(self._mirror(socket)))
        try:
            while True:
                async with asyncio.timeout(SILENCE_S):
                    message = TO_BROWSER.validate_json(await socket.recv())
                self._heard_at = time.monotonic()
                await self._take(socket, message)
                self._notify()
        finally:
            for task in sending:
                task.cancel()

    async def _upload(self, socket: ClientConnection) -> None:
        """One batch is under way at a time."""
        with suppress(WebSocketException):
            while True:
                await self.until(lambda: self._outbox and not self._sent_through)
                records = self._outbox[: p.MAX_RECORDS_PER_MESSAGE]
                self._sent_through = records[-1]["seq"]
                batch = {"run": self._run, "records": records, "sent_ms": time.time() * 1000}
                await socket.send(json.dumps({"type": "records"} | batch))

    async def _mirror(self, socket: ClientConnection) -> None:
        with suppress(WebSocketException):
            while True:
                await self.until(lambda: self._view_is_due)
                self._view_is_due = False
                await socket.send(json.dumps({"type": "screen", "view": self._view}))
                await asyncio.sleep(SCREEN_SPACING_S)

    async def _take(self, socket: ClientConnection, message: p.ToBrowser) -> None:
        match message:
            case p.Ack(refused=[first, *_]):
                raise InputError(f"The server refused a record: {first.reason}")
            case p.Ack():
                self._outbox = [record for record in self._outbox if record["seq"] > message.stored]
                self._sent_through = 0
            case p.State():
                if message.order > self.state.order:
                    shown = max((line.id for line in message.chat if line.from_staff), default=0)
                    self.add("receipt", delivered=message.order, shown=shown)
                self.state = message
            case p.Ping():
                self.round_trip_ms = message.round_trip_ms
                if self.lag_s:
                    await asyncio.sleep(self.lag_s)
                await socket.send(json.dumps({"type": "pong", "sent_ms": message.sent_ms}))
            case p.Watch():
                self._watched_until = time.monotonic() + WATCH_S
                self._view_is_due = self._view is not None
            case p.Problem(code="retry"):
                await asyncio.sleep(0.5)
                self._sent_through = 0
            case p.Problem():
                raise InputError(message.message)

    def _notify(self) -> None:
        self._changed.set()
        self._changed.clear()
