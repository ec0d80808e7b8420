"""Commits the batches of all participants together, so that they share one wait for the disk."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy.exc import OperationalError

from rlwm_lab.concurrency import sleep_until
from rlwm_lab.services.intake.batches import Batch, Outcome, take_in
from rlwm_lab.store.database import Database

log = logging.getLogger(__name__)

# A commit costs as much as many trials. Under load they are this far apart; else none waits.
SPACING_S = 0.025
MAX_RECORDS_PER_COMMIT = 2000


class NotStored(Exception):
    """The commit failed. The browser still has the records, and sends them again."""


class GroupCommit:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: asyncio.Queue[tuple[Batch, asyncio.Future[Outcome | NotStored]]]
        self._waiting = asyncio.Queue()

    async def store(self, batch: Batch) -> Outcome | NotStored:
        """Returns only after the commit."""
        outcome: asyncio.Future[Outcome | NotStored] = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((batch, outcome))
        return await outcome

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        # A thread of its own, so that trials never queue behind pages.
        with ThreadPoolExecutor(1, "commit") as thread:
            began = 0.0
            while True:
                group = [await self._waiting.get()]
                await sleep_until(began + SPACING_S)
                began = time.monotonic()
                n_records = len(group[0][0].records)
                while n_records < MAX_RECORDS_PER_COMMIT and not self._waiting.empty():
                    group.append(self._waiting.get_nowait())
                    n_records += len(group[-1][0].records)
                batches = [batch for batch, _ in group]
                outcomes = await loop.run_in_executor(thread, self._commit, batches)
                for (_, future), outcome in zip(group, outcomes, strict=True):
                    if not future.done():
                        future.set_result(outcome)

    def _commit(self, batches: list[Batch]) -> list[Outcome | NotStored]:
        try:
            with self._database.write() as db:
                return [*take_in(db, batches)]
        except OperationalError as error:
            log.warning("The database is not taking trials: %s", error.orig)
        except Exception:
            if len(batches) > 1:  # so that one session's fault holds up no other
                return [self._commit([batch])[0] for batch in batches]
            log.exception("The records of session %d were not stored", batches[0].session_id)
        return [NotStored() for _ in batches]
