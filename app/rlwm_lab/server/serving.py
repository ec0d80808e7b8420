"""Runs the web process, and a worker beside it."""

import asyncio
import errno
import gc
import socket
import sys
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

import filelock
import uvicorn

from rlwm.errors import InputError
from rlwm_lab.concurrency import wait_for_or_until
from rlwm_lab.domain.protocol import MAX_MESSAGE_BYTES
from rlwm_lab.server.app import create_app
from rlwm_lab.server.worker import child_worker
from rlwm_lab.services.jobs import queue
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database
from rlwm_lab.store.migrate import open_database

Companion = Callable[[Database], Coroutine[None, None, None]]


class _Server(uvicorn.Server):
    """uvicorn's own loop wakes ten times a second, which costs as much as a trial or two."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._stirred = asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None

    async def main_loop(self) -> None:
        self._loop = asyncio.get_running_loop()
        while not await self.on_tick(0):  # which also renews the Date header
            await wait_for_or_until(self._stirred, time.monotonic() + 1)
            self._stirred.clear()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        if self._loop:
            self._loop.call_soon_threadsafe(self._stirred.set)


def serve(settings: Settings, host: str, port: int, *, worker: bool, beside: Companion) -> None:
    """Serve until interrupted. `beside` runs on the server's loop once it takes requests."""
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        if settings.database_url is None:
            stack.enter_context(_only_web_process(settings))
        _allow_many_sockets()
        database = open_database(settings)
        stack.callback(database.close)
        queue.create_tables(database)
        settings.note_address(_address(listener))
        if worker:
            stack.enter_context(child_worker(settings))
        config = uvicorn.Config(
            create_app(settings, database),
            log_config=None,
            access_log=False,  # paths hold tokens
            server_header=False,
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_ping_interval=None,  # we have a faster heartbeat of our own
            ws_per_message_deflate=False,  # it more than doubles a socket's memory
            timeout_graceful_shutdown=3,
            # Longer than a proxy keeps its idle connections (Caddy: 120 s), or we would close
            # one just as it sends a request.
            timeout_keep_alive=130,
            # asyncio's loop for Windows stops listening for good after one failed accept.
            loop="winloop:new_event_loop" if sys.platform == "win32" else "auto",
        )
        _keep_pauses_short()
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(_run(_Server(config), listener, beside(database)))


async def _run(
    server: uvicorn.Server, listener: socket.socket, beside: Coroutine[None, None, None]
) -> None:
    async with asyncio.TaskGroup() as group:
        companion = group.create_task(beside)
        await server.serve([listener])
        companion.cancel()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Choose another with --port.") from None
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None


def _allow_many_sockets() -> None:
    """The limit of open files, 1,024 on Linux and 256 on macOS, would limit participants."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _keep_pauses_short() -> None:
    # The database drivers let go of the interpreter for every row. Beside a busy event loop, the
    # thread that commits would wait Python's usual 5 ms each time to get it back.
    sys.setswitchinterval(0.0005)
    # With thousands of sockets a full collection takes a third of a second, and by default there
    # is one every few seconds.
    gc.freeze()
    gc.set_threshold(20_000, 10, 50)


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _only_web_process(settings: Settings) -> Iterator[None]:
    settings.make_private()
    lock = filelock.FileLock(settings.data / "web.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"A server is already running on {settings.data}. "
            "Several web processes need PostgreSQL (RLWM_DATABASE_URL)."
        ) from None
    try:
        yield
    finally:
        lock.release()
