"""What a route can ask for by its parameters."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData
from starlette.requests import HTTPConnection

from rlwm.errors import InputError
from rlwm_lab.concurrency import Duty
from rlwm_lab.services.intake.connections import Connections
from rlwm_lab.services.jobs.processes import Processes
from rlwm_lab.services.results.own_models import Installed, Shelf
from rlwm_lab.settings import Settings
from rlwm_lab.store.bus import Bus
from rlwm_lab.store.database import Database, Db


class Lab:
    """The long-lived parts of a web process."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.bus = Bus(database)
        self.connections = Connections(database, self.bus)
        # Requests wait for a transaction here, where waiting takes no thread.
        self.write_turns = asyncio.Semaphore(1 if database.is_sqlite else 6)
        self.read_turns = asyncio.Semaphore(8)
        # For exports, uploads and pictures. The first starts with the first such request.
        self.processes = Processes(settings, "rlwm_lab.services.downloads.contents", at_once=6)
        self.shelf = Shelf(settings, self.processes)
        self.bulk_turn = threading.Lock()  # reading the largest upload takes over a gigabyte
        self.tasks: set[asyncio.Task[None]] = set()

    def run_beside(self, duty: Duty) -> None:
        """Until it ends, or the process does."""
        task = asyncio.create_task(duty)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)


async def _lab(connection: HTTPConnection) -> Lab:
    lab: Lab = connection.app.state.lab
    return lab


TheLab = Annotated[Lab, Depends(_lab)]


def _installed(lab: TheLab) -> Installed:
    return lab.shelf.installed()


# A new file takes seconds to load, so ask for this before anything that opens a transaction.
InstalledModels = Annotated[Installed, Depends(_installed)]


async def _form(request: Request) -> AsyncIterator[FormData]:
    async with request.form(max_files=10_000, max_fields=5000) as form:
        # PostgreSQL cannot store it, and SQLite should refuse alike.
        if any(isinstance(value, str) and "\0" in value for _, value in form.multi_items()):
            raise InputError("A text has a NUL character in it.")
        yield form


PostedForm = Annotated[FormData, Depends(_form)]


async def _turn(request: Request, lab: TheLab, _uploaded: PostedForm) -> AsyncIterator[bool]:
    """Comes after the form has arrived, so that a slow upload holds no lock."""
    writes = request.method not in ("GET", "HEAD")
    async with lab.write_turns if writes else lab.read_turns:
        yield writes


def _transaction(
    lab: TheLab, writes: Annotated[bool, Depends(_turn, scope="function")]
) -> Iterator[Db]:
    with lab.database.write() if writes else lab.database.read() as db:
        yield db


# A GET reads. Any other method writes, and commits before the response is sent.
Transaction = Annotated[Db, Depends(_transaction, scope="function")]
