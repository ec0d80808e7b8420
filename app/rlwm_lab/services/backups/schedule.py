"""Scheduled backups. Every web process looks whether one is due, and one of them makes it."""

import logging
import os
import subprocess
import sys
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from rlwm_lab.services.backups import folder, offsite
from rlwm_lab.services.backups.later_changes import catch_up
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.backups import Schedule
from rlwm_lab.tables.erasure import Erasure
from rlwm_lab.tables.studies import Study

log = logging.getLogger(__name__)

LOOK_EVERY = timedelta(minutes=1)
RETRY_AFTER = timedelta(hours=1)


def look_every_s(settings: Settings) -> float:
    interval = timedelta(hours=settings.backup_every_hours)
    return min(LOOK_EVERY, interval / 4 or LOOK_EVERY).total_seconds()


def last_try(db: Db) -> Schedule | None:
    return db.get(Schedule, 1)


def failures(db: Db, settings: Settings) -> dict[str, str]:
    """What is going wrong at present, by the part that it concerns."""
    last = last_try(db)
    found = {"making": f"The last backup failed. {last.error}"} if last and last.error else {}
    if settings.backup_remote:
        found["backups"] = offsite.progress(settings, "backups").error
        found["ledger"] = offsite.progress(settings, "ledger").error
    return {part: error for part, error in found.items() if error}


def keep(database: Database, settings: Settings) -> None:
    """Complete the ledger, make a backup if one is due, copy it, and delete the expired ones."""
    catch_up(database, settings.ledger)
    if settings.backup_every_hours and _take_turn(database, settings):
        back_up(database, settings)
    with database.read() as db:
        schedule = last_try(db)
        has_had_study = _has_study(db) or db.scalar(select(Erasure.mark).limit(1)) is not None
    # While backups fail, the old ones may be all that is left.
    may_expire = not (schedule and schedule.error and settings.backup_every_hours)
    if may_expire:
        folder.delete_expired(settings)
    # A new installation may be about to be restored from those in the other place.
    offsite.send_backups(settings, may_expire=may_expire and has_had_study)


def back_up(database: Database, settings: Settings) -> str:
    """Back up in a process of its own, so that trials are not slowed. Returns what went wrong."""
    began_at = now()
    environment = os.environ | {
        "RLWM_DATABASE_URL": settings.database_url or "",
        "RLWM_BACKUP_FOLDER": str(settings.backups),
        "RLWM_BACKUP_RECIPIENT": settings.backup_recipient or "",
        "PYTHONUTF8": "1",
    }
    command = [sys.executable, "-m", "rlwm_lab", "backup", "--data", str(settings.data), "--child"]
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    last_words = done.stderr.strip().rpartition("\n")[2].removeprefix("Error: ")
    error = (last_words or f"It ended with code {done.returncode}.") if done.returncode else ""
    with database.write() as db:
        schedule = db.merge(Schedule(id=1, tried_at=began_at, error=error))
        if error:
            log.warning("The backup failed: %s", error)
        else:
            schedule.succeeded_at = began_at
    return error


def _has_study(db: Db) -> bool:
    return db.scalar(select(Study.id).limit(1)) is not None


def _take_turn(database: Database, settings: Settings) -> bool:
    interval = timedelta(hours=settings.backup_every_hours)
    try:
        with database.write() as db:
            if not _has_study(db):
                return False
            if last := db.get(Schedule, 1, with_for_update=True):
                wait = interval if last.succeeded_at == last.tried_at else RETRY_AFTER
                if now() < last.tried_at + min(wait, interval):
                    return False
                last.tried_at = now()
            else:
                db.add(Schedule(id=1, tried_at=now()))
    except IntegrityError:  # another process made the first row
        return False
    return True
