"""A crowd of sockets on loopback, each sending one trial a message and waiting for its answer."""

import asyncio
import gc
import json
import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import psutil
from websockets import WebSocketException, connect

from rlwm.plan import Plan
from rlwm_lab.domain.progress import Position
from rlwm_lab.domain.steps import Learning

SOCKET_OPTIONS = {"ping_interval": None, "compression": None, "proxy": None}
SOCKET_OPTIONS |= {"open_timeout": 60, "close_timeout": 0.1}


def trial_records(plan: Plan, first_seq: int) -> Iterator[dict[str, object]]:
    """A session's trials, with all that a browser measures."""
    position, seq = Position(), first_seq
    while due := Learning().next_trial(plan, position):
        action = due.correct_action if random.random() < 0.85 else random.randint(1, 3)
        rt_ms = round(random.lognormvariate(6.4, 0.25), 3)
        yield {
            "kind": "trial",
            "seq": seq,
            "client_time_ms": time.time() * 1000,
            "phase": due.phase,
            "block": due.block.number,
            "trial": due.trial,
            "stimulus": due.stimulus,
            "action": action,
            "rt_ms": rt_ms,
            "fixation_planned_ms": 500,
            "fixation_ms": 500.04,
            "stimulus_ms": rt_ms + 8,
            "feedback_planned_ms": 1000,
            "late_frames": 0,
            "focused": True,
            "fullscreen": True,
            "round_trip_ms": 31.5,
        }
        Learning().pass_trial(position, due, action == due.correct_action)
        seq += 1


@dataclass
class Client:
    url: str
    records: Iterator[dict[str, object]]
    wrap: Callable[[dict[str, object]], object] = lambda record: record
    hello: object = None
    connected: asyncio.Event = field(default_factory=asyncio.Event)

    async def stay_connected(self) -> None:
        while True:
            with suppress(OSError, WebSocketException, EOFError):
                async with connect(self.url, **SOCKET_OPTIONS) as self._socket:
                    await self._listen()
            self.connected.clear()
            await asyncio.sleep(random.uniform(0.5, 3))

    async def _listen(self) -> None:
        if self.hello:
            await self._socket.send(json.dumps(self.hello))
            await self._socket.recv()
        self.connected.set()
        async for text in self._socket:
            message = json.loads(text)
            if message.get("type") == "ping":
                await self._socket.send(json.dumps({"type": "pong", "sent_ms": message["sent_ms"]}))
            elif message.get("type") not in ("state", "watch"):
                self._answer.set_result(message)

    async def store_next(self) -> None:
        record = next(self.records)
        self._answer = asyncio.get_running_loop().create_future()
        await self._socket.send(json.dumps(self.wrap(record)))
        answer = await self._answer
        answer = answer.get("live_method_payload") or answer
        if answer.get("stored") != record["seq"] or answer.get("refused"):
            raise RuntimeError(f"a trial was not stored: {answer}")


@dataclass
class Measure:
    trials_per_s: float
    cpu_ms_per_trial: float
    p50_ms: float
    p99_ms: float
    memory_mb: float


async def all_connected(clients: list[Client]) -> None:
    async with asyncio.timeout(180):
        for client in clients:
            await client.connected.wait()


async def measure(
    clients: list[Client], server: psutil.Process, trials_per_s: float | None, seconds: float
) -> Measure:
    """Send at that rate, or flat out. A wait counts from when the trial was due to be sent."""
    period = len(clients) / trials_per_s if trials_per_s else 0
    waits: list[float] = []
    gc.freeze()  # or this process's own collections would count as the server's delay
    began, cpu_before = time.monotonic(), sum(server.cpu_times()[:2])

    async def send(client: Client, due: float) -> None:
        while max(due, time.monotonic()) < began + seconds:
            await asyncio.sleep(max(0, due - time.monotonic()))
            await client.store_next()
            waits.append(time.monotonic() - due)
            due = due + period if period else time.monotonic()

    await asyncio.gather(*(send(client, began + random.uniform(0, period)) for client in clients))
    cpu_s = sum(server.cpu_times()[:2]) - cpu_before
    p50_ms, p99_ms = np.percentile(waits, [50, 99]) * 1000
    return Measure(
        trials_per_s=len(waits) / (time.monotonic() - began),
        cpu_ms_per_trial=1000 * cpu_s / len(waits),
        p50_ms=p50_ms,
        p99_ms=p99_ms,
        memory_mb=server.memory_info().rss / 1e6,
    )
