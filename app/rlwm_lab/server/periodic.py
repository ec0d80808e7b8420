"""Work that a web process repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rlwm_lab.services.backups import offsite, schedule
from rlwm_lab.services.erasure import scrubbing
from rlwm_lab.services.mail import outbox
from rlwm_lab.services.notices import telling
from rlwm_lab.services.retention import rules as retention
from rlwm_lab.services.sessions import decisions
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database

log = logging.getLogger(__name__)

PAUSE_AFTER_FAILURE_S = 30


@contextmanager
def repeating(database: Database, settings: Settings) -> Iterator[None]:
    """Each on a thread of its own, for as long as this is open. Stopping does not wait for it."""

    def purge_previews() -> None:
        with database.write() as db:
            studies.purge_previews(db)

    periodic: list[tuple[str, float, Callable[[], object]]] = [
        (
            "Keeping backups",
            schedule.look_every_s(settings),
            lambda: schedule.keep(database, settings),
        ),
        ("Clearing erased rows", 1, partial(scrubbing.scrub, database, set())),
        ("Deleting old previews", 600, purge_previews),
        ("Carrying out erasures that waited", 10, partial(decisions.erase_those_due, database)),
        ("Telling staff", telling.LOOK_EVERY_S, partial(telling.tell_staff, database, settings)),
        ("Ending retention periods", retention.LOOK_EVERY_S, partial(retention.enforce, database)),
    ]
    if settings.smtp_url:
        periodic.append(("Queueing mail", outbox.LOOK_EVERY_S, partial(outbox.queue_due, database)))
    if settings.backup_remote:
        periodic.append(("Copying the ledger", 1, partial(offsite.send_ledger, settings)))
    stopping = threading.Event()
    for chore in periodic:
        threading.Thread(target=_repeat, args=(*chore, stopping), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _repeat(
    name: str, every_s: float, work: Callable[[], object], stopping: threading.Event
) -> None:
    while not stopping.wait(every_s):
        try:
            work()
        except Exception as error:
            log.warning("%s failed, and will be tried again: %s", name, error)
            stopping.wait(PAUSE_AFTER_FAILURE_S)
