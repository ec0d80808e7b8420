"""Pacing coroutines, and running those that make sense only together."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any

Duty = Coroutine[Any, Any, None]


async def until_one_ends(*duties: Duty) -> None:
    """Run them all, and cancel the others as soon as one returns or raises. Its error is ours."""
    tasks = [asyncio.create_task(duty) for duty in duties]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


async def sleep_until(moment: float) -> None:
    """By `time.monotonic`. If that has passed, the process is spared a waking."""
    if (wait_s := moment - time.monotonic()) > 0:
        await asyncio.sleep(wait_s)


async def wait_for_or_until(event: asyncio.Event, moment: float) -> None:
    """Set the event at that moment, if nothing else has. A timeout costs several times as much."""
    timer = asyncio.get_running_loop().call_later(max(moment - time.monotonic(), 0), event.set)
    try:
        await event.wait()
    finally:
        timer.cancel()
