"""A participant's line to the server: a proxy on loopback that a test can spoil."""

import asyncio
import threading
from contextlib import suppress

from tests.support.waiting import free_port


class Wifi:
    """Set `is_down`, `blocks_sockets`, `delay_s` (each way) or `is_deaf` at any time."""

    def __init__(self, server_port, *, port=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.is_down = False
        self.is_deaf = False  # the server's answers are lost
        self.blocks_sockets = False
        self.delay_s = 0
        self.strips = b""  # a sub-path, as a reverse proxy takes it off
        self.requests = []
        self.bytes_down = 0
        self._server_port = server_port
        self._ends = set()
        self._stalled = set()
        self._loop = asyncio.SelectorEventLoop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._listener = self._run(asyncio.start_server(self._connect, "127.0.0.1", self.port))

    def drop(self):
        """Break every connection, and refuse new ones until `is_down` is cleared."""
        self.is_down = True
        self._run(self._cut())

    def stall(self):
        """Leave the open connections open, and discard all that they carry from now on."""
        self._stalled = set(self._ends)

    def close(self):
        self._run(self._shut())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _cut(self):
        for end in list(self._ends):
            end.transport.abort()

    async def _shut(self):
        # Closing the listener first would leak the connections that it is just accepting.
        self._loop.remove_reader(self._listener.sockets[0].fileno())
        self.is_down = True
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await self._cut()
            await asyncio.wait(others, timeout=0.05)
        self._listener.close()

    async def _connect(self, from_browser, to_browser):
        self._ends.add(to_browser)
        with suppress(OSError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._server_port)
            self._ends.add(to_server)
            await asyncio.gather(
                self._pump(from_browser, to_server, self._upwards),
                self._pump(from_server, to_browser, self._downwards),
            )
        self._end(to_browser)

    async def _pump(self, source, sink, passes):
        with suppress(OSError):
            while (chunk := await source.read(65536)) and not self.is_down:
                if sink not in self._stalled:
                    self._send(sink, passes(chunk))
        await asyncio.sleep(self.delay_s)
        if sink not in self._stalled or self.is_down:
            self._end(sink)

    def _send(self, sink, chunk):
        def deliver():
            if not sink.is_closing():
                sink.write(chunk)

        if self.delay_s:
            self._loop.call_later(self.delay_s, deliver)
        else:
            deliver()

    def _end(self, sink):
        self._ends.discard(sink)
        sink.close()

    def _upwards(self, chunk):
        if not chunk.startswith((b"GET /", b"POST /")):
            return chunk
        self.requests.append(chunk.partition(b" HTTP/")[0].decode())
        if self.blocks_sockets and b"upgrade: websocket" in chunk.lower():
            raise ConnectionRefusedError
        return chunk.replace(self.strips, b"", 1)

    def _downwards(self, chunk):
        self.bytes_down += len(chunk)
        return b"" if self.is_deaf else chunk
