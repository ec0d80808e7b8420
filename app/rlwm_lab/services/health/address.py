"""Reaches the server as a participant's browser would: by its public address, through the proxy."""

import socket
import ssl
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import httpx
from websockets import WebSocketException
from websockets.sync.client import connect

from rlwm_lab.services.health.result import GREETING, SOCKET_PATH, Result
from rlwm_lab.settings import Settings
from rlwm_lab.store.schema import now

TIMEOUT_S = 8
# Caddy renews a certificate with a third of its life left, so with less it has been failing to.
LEAST_LIFE_SHARE, LEAST_LIFE = 1 / 6, timedelta(days=14)

ADDRESS, CERTIFICATE, WEBSOCKET = "Public address", "Certificate", "Websocket"
_SEE_PROXY = "See why with `journalctl -u caddy`, or in your own proxy's log."


def check_address(settings: Settings) -> Iterator[Result]:
    """What depends on a check that has failed is not tried."""
    is_https = settings.address.startswith("https://")
    results = [_certificate(settings)] if is_https else []
    if not (results and results[0].name == ADDRESS):
        results.insert(0, _page(settings))
    yield from results
    if not is_https and settings.is_loopback:
        yield Result.note(
            CERTIFICATE,
            "There is none, and links work on this computer only.",
            "For remote participants, run `rlwm setup` on a server.",
        )
    elif not is_https:
        yield Result.failed(
            CERTIFICATE,
            "There is none, so passwords and data cross the network unencrypted.",
            "Run `rlwm setup`, or put a proxy in front and make RLWM_PUBLIC_URL an https:// one.",
        )
    if results[0].state == "failed":
        yield Result.note(WEBSOCKET, "It was not tried, as the address does not work.")
    else:
        yield _websocket(settings)


def _page(settings: Settings) -> Result:
    url, trust = f"{settings.address}/healthz", ssl.create_default_context()
    try:
        answer = httpx.get(url, verify=trust, timeout=TIMEOUT_S, trust_env=False)
    except httpx.HTTPError as error:
        return _unreachable(settings, error)
    if answer.status_code == 200 and answer.text == '{"status":"ok"}':
        return Result.ok(ADDRESS, f"{settings.address} answers.")
    advice = {
        502: "The proxy runs, but RLWM Lab does not: start it with `systemctl start rlwm`.",
        503: "The database is down or the disk is full: see `journalctl -u rlwm`.",
    }.get(answer.status_code, "Make the proxy pass that address on, or correct RLWM_PUBLIC_URL.")
    finding = f"{settings.address} answers with code {answer.status_code}, and not as RLWM Lab."
    return Result.failed(ADDRESS, finding, advice)


def _unreachable(settings: Settings, error: Exception) -> Result:
    advice = (
        "Check that the name's DNS record points at this server, that ports 80 and 443 are open "
        f"in every firewall, and that the proxy runs. {_SEE_PROXY}"
    )
    if settings.is_loopback:
        advice = "Start the server with `rlwm serve`, and its proxy if it has one."
    return Result.failed(ADDRESS, f"{settings.address} cannot be reached: {error}", advice)


def _certificate(settings: Settings) -> Result:
    """Where nothing listens at all, the result is that of the address."""
    url = urlsplit(settings.address)
    try:
        plain = socket.create_connection((url.hostname, url.port or 443), TIMEOUT_S)
    except OSError as error:
        return _unreachable(settings, error)
    advice = f"A public authority must reach this name on port 80 or 443. {_SEE_PROXY}"
    try:
        context = ssl.create_default_context()
        with plain, context.wrap_socket(plain, server_hostname=url.hostname) as secured:
            certificate = secured.getpeercert() or {}
    except OSError as error:
        reason = getattr(error, "verify_message", "the proxy has none for this name yet")
        return Result.failed(CERTIFICATE, f"Browsers would refuse it: {reason}.", advice)
    begins, ends = (
        datetime.fromtimestamp(ssl.cert_time_to_seconds(str(certificate[name])), UTC)
        for name in ("notBefore", "notAfter")
    )
    until = f"{ends:%Y-%m-%d %H:%M} UTC"
    if ends - now() < min((ends - begins) * LEAST_LIFE_SHARE, LEAST_LIFE):
        return Result.failed(CERTIFICATE, f"It ends on {until}, and has not been renewed.", advice)
    return Result.ok(CERTIFICATE, f"This computer trusts it, until {until}.")


def _websocket(settings: Settings) -> Result:
    url = f"ws{settings.address.removeprefix('http')}{SOCKET_PATH}"
    try:
        with connect(url, proxy=None, open_timeout=TIMEOUT_S, close_timeout=1) as connection:
            problem = "" if connection.recv(TIMEOUT_S) == GREETING else "another program answers"
    except (OSError, WebSocketException) as error:
        problem = str(error) or "no message comes through"
    if not problem:
        return Result.ok(WEBSOCKET, "One opens at the public address, and carries a message.")
    return Result.failed(
        WEBSOCKET,
        f"None can be opened, so boards do not work: {problem}.",
        "Make the proxy pass on the headers Upgrade and Connection, as Caddy does by itself.",
    )
