"""The worker as a process: by itself, or beside a web process."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait

from rlwm_lab.logs import start_logging
from rlwm_lab.services.jobs.processes import end_with_parent
from rlwm_lab.settings import Settings

log = logging.getLogger(__name__)


def run_worker(settings: Settings) -> None:
    """Work until interrupted, or until the web process that started us is gone."""
    end_with_parent()
    with suppress(KeyboardInterrupt):
        from rlwm_lab.server.tasks import runner
        from rlwm_lab.store.migrate import open_database

        start_logging()
        runner(settings, open_database(settings)).work()
    # A job under way need not be waited for: the next worker takes it over.
    os._exit(0)


@contextmanager
def child_worker(settings: Settings) -> Iterator[None]:
    """Keep a worker running for as long as this is open."""
    stopped, stop = multiprocessing.Pipe(duplex=False)

    def keep_running() -> None:
        while not stopped.poll():
            child = multiprocessing.get_context("spawn").Process(
                target=run_worker, args=(settings,)
            )
            child.start()
            wait([child.sentinel, stopped])
            child.kill()
            child.join()
            if not stopped.poll(1):
                log.warning("The worker stopped (code %s); starting another", child.exitcode)

    keeper = threading.Thread(target=keep_running, name="worker", daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.send(None)
        keeper.join()
