"""What every request must pass before a route sees it, and the headers of every response."""

import asyncio
import re
from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from rlwm_lab.domain.protocol import MAX_MESSAGE_BYTES
from rlwm_lab.errors import Forbidden, NotFound
from rlwm_lab.services.intake.rate import TOO_FAST, MessageRate
from rlwm_lab.store.database import OperationalError
from rlwm_lab.web.access import logged_in
from rlwm_lab.web.errors import REFUSALS, refused

MAX_FORM_BYTES = 2_000_000
MAX_UPLOAD_BYTES = 500_000_000


def policy(**changes: str) -> str:
    """Our content security policy, for a response that changes it: `style_src="'none'"`."""
    directives = {
        "default_src": "'self'",
        "img_src": "'self' data: blob:",
        "object_src": "'none'",
        "base_uri": "'none'",
        "form_action": "'self'",
        "frame_ancestors": "'self'",
    } | changes
    return "; ".join(f"{name.replace('_', '-')} {value}" for name, value in directives.items())


# A response that sets one of these itself keeps its own.
DEFAULT_HEADERS = {
    "Content-Security-Policy": policy(),
    # Paths hold tokens. `no-referrer` would also blank the Origin of our own forms.
    "Referrer-Policy": "strict-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


class Checks:
    def __init__(self, app: ASGIApp, public_url: str | None) -> None:
        self._app = app
        self._public_host = _host(public_url) if public_url else None
        self._rate = MessageRate()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._serve(Request(scope), receive, _with_headers(send))
        elif scope["type"] == "websocket" and (_has_nul(scope) or self._is_foreign(scope)):
            await WebSocketClose()(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _serve(self, request: Request, receive: Receive, send: Send) -> None:
        scope = request.scope
        token = _participant_token(scope)
        body = _LimitedBody(request, receive, from_participant=bool(token))
        try:
            if _has_nul(scope):
                raise NotFound
            if request.method not in ("GET", "HEAD") and self._is_foreign(scope):
                raise Forbidden("This request came from another website, so it was refused.")
            if request.method == "GET" and (link := _without_punctuation(scope)):
                return await RedirectResponse(link)(scope, receive, send)
            if token and not self._rate.allows(token):
                raise HTTPException(429, TOO_FAST, {"Retry-After": "1"})
            await body.allow(int(request.headers.get("content-length", 0)))
        except REFUSALS as error:
            await refused(request, error)(scope, receive, send)
        else:
            await self._app(scope, body.receive, send)

    def _is_foreign(self, scope: Scope) -> bool:
        """Whether a browser sends this for another site's page. Scripts send neither header."""
        headers = Headers(scope=scope)
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        # Browsers leave the header above out on plain HTTP, and some do on sockets.
        if (origin := headers.get("origin")) is None:
            return False
        ours = {self._public_host, _host(f"//{headers.get('host', '')}")} - {None}
        return _host(origin) not in ours


class _LimitedBody:
    """A request's body, refused by its declared length or, without one, as it comes in."""

    def __init__(self, request: Request, receive: Receive, *, from_participant: bool) -> None:
        self._request = request
        self._receive = receive
        self._limit = MAX_MESSAGE_BYTES if from_participant else MAX_FORM_BYTES
        self._size = 0

    async def receive(self) -> Message:
        message = await self._receive()
        self._size += len(message.get("body", b""))
        await self.allow(self._size)
        return message

    async def allow(self, size: int) -> None:
        if size > self._limit == MAX_FORM_BYTES and await self._is_staff_upload():
            self._limit = MAX_UPLOAD_BYTES
        if size > self._limit:
            hint = " Larger uploads need a login." if self._limit == MAX_FORM_BYTES else ""
            raise HTTPException(413, f"This is over the limit of {self._limit / 1e6:g} MB.{hint}")

    async def _is_staff_upload(self) -> bool:
        # Only files are spooled to disk: any other body would be held in memory.
        if not self._request.headers.get("content-type", "").startswith("multipart/"):
            return False
        try:
            return await asyncio.to_thread(logged_in, self._request) is not None
        except OperationalError:
            raise HTTPException(503, "The database is down. Try again in a moment.") from None


def _with_headers(send: Send) -> Send:
    async def add_and_send(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in DEFAULT_HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return add_and_send


def _has_nul(scope: Scope) -> bool:
    return "\0" in scope["path"] or b"%00" in scope["query_string"]


def _participant_token(scope: Scope) -> str:
    path: str = scope["path"].removeprefix(scope["root_path"])
    return path.split("/")[2] if path.startswith("/p/") else ""


def _without_punctuation(scope: Scope) -> str | None:
    """A link that has picked up the end of the sentence or the bracket that it stood in."""
    path: str = scope["path"].removeprefix(scope["root_path"])
    found = re.fullmatch(r"(/(?:p|join|welcome)/[A-Za-z0-9_-]+)[^\w-]+", path)
    query = scope["query_string"].decode("latin-1")
    return found and f"{scope['root_path']}{found[1]}{query and '?'}{query}"


def _host(url: str) -> tuple[str, int | None] | None:
    try:
        parts = urlsplit(url)
        port = None if parts.port in (80, 443) else parts.port
    except ValueError:
        return None
    return (parts.hostname, port) if parts.hostname else None


class SubPath:
    """Serves under a sub-path, whether or not the proxy strips it from requests."""

    def __init__(self, app: ASGIApp, base_path: str) -> None:
        self._app = app
        self._base_path = base_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scope["root_path"] = self._base_path
            if not f"{scope['path']}/".startswith(f"{self._base_path}/"):
                scope["path"] = self._base_path + scope["path"]
        await self._app(scope, receive, send)
