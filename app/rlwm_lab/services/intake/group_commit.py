"""Commits the batches of all participants together, so that they share one wait for the disk."""

import asyncio
import logging
import time
from queue import SimpleQueue
from threading import Thread

from sqlalchemy.exc import OperationalError

from rlwm_lab.logs import log_outage
from rlwm_lab.services.intake.batches import Batch, Outcome, take_in
from rlwm_lab.store.database import Database

log = logging.getLogger(__name__)

# A commit costs as much as many trials. Under load they are this far apart; else none waits.
SPACING_S = 0.025
MAX_RECORDS_PER_COMMIT = 2000


class NotStored(Exception):
    """The commit failed. The browser still has the records, and sends them again."""


_Waiting = tuple[Batch, asyncio.Future[Outcome | NotStored]]


class GroupCommit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: SimpleQueue[_Waiting | None] = SimpleQueue()  # None ends the thread

    async def store(self, batch: Batch) -> Outcome | NotStored:
        """Returns only after the commit."""
        outcome: asyncio.Future[Outcome | NotStored] = asyncio.get_running_loop().create_future()
        self._waiting.put((batch, outcome))
        return await outcome

    async def run(self) -> None:
        # A thread of its own, so that trials never queue behind pages.
        thread = Thread(target=self._work, args=(asyncio.get_running_loop(),), name="commit")
        thread.start()
        try:
            await asyncio.Future()
        finally:
            self._waiting.put(None)
            thread.join()

    def _work(self, loop: asyncio.AbstractEventLoop) -> None:
        began = 0.0
        while first := self._waiting.get():
            if (wait_s := began + SPACING_S - time.monotonic()) > 0:
                time.sleep(wait_s)
            began = time.monotonic()
            group, n_records = [first], len(first[0].records)
            while n_records < MAX_RECORDS_PER_COMMIT and not self._waiting.empty():
                if (another := self._waiting.get()) is None:
                    return
                group.append(another)
                n_records += len(another[0].records)
            loop.call_soon_threadsafe(_answer, group, self._commit([batch for batch, _ in group]))

    def _commit(self, batches: list[Batch]) -> list[Outcome | NotStored]:
        try:
            with self._database.write() as db:
                return [*take_in(db, batches)]
        except OperationalError as error:
            log_outage(error)
        except Exception:
            if len(batches) > 1:  # so that one session's fault holds up no other
                return [self._commit([batch])[0] for batch in batches]
            log.exception("The records of session %d were not stored", batches[0].session_id)
        return [NotStored() for _ in batches]


def _answer(group: list[_Waiting], outcomes: list[Outcome | NotStored]) -> None:
    for (_, future), outcome in zip(group, outcomes, strict=True):
        if not future.done():
            future.set_result(outcome)
