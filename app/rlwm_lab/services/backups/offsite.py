"""Keeps encrypted copies of the backups and of the ledger in another place, and fetches them.

How far that has come is noted in the backup folder, which all web processes share. It does not
depend on the database, whose loss is what the copies are for.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import filelock
from pydantic import BaseModel, ValidationError

from rlwm.errors import InputError
from rlwm_lab.services.backups import encryption, folder
from rlwm_lab.services.backups.remote import Remote
from rlwm_lab.settings import Settings
from rlwm_lab.store.schema import now
from rlwm_lab.tokens import digest, new_token

log = logging.getLogger(__name__)

Part = Literal["backups", "ledger"]
LEDGER_COPIES = "rlwm-ledger-*.jsonl.age"
RETRY_AFTER = {"backups": timedelta(minutes=10), "ledger": timedelta(seconds=30)}
# Without news, the place is still looked at, for copies that have expired or have gone missing.
LOOK_AGAIN_AFTER = {"backups": timedelta(hours=1), "ledger": timedelta(days=1)}


class Progress(BaseModel):
    sent: str = ""  # a digest of what there was to send when that last worked
    tried_at: datetime | None = None
    error: str = ""
    ledger_copy: str = ""  # the name of the last one that this server sent


def progress(settings: Settings, part: Part) -> Progress:
    with suppress(OSError, ValidationError):
        return Progress.model_validate_json(_progress_file(settings, part).read_bytes())
    return Progress()


def send_backups(settings: Settings, *, may_expire: bool, at_once: bool = False) -> str:
    """Copy those that the place lacks. Returns what went wrong."""
    # One from before the key was set is not encrypted, and never leaves.
    paths = [backup.path for backup in folder.stored(settings)]
    paths = [path for path in paths if path.suffix == encryption.SUFFIX]

    def send(remote: Remote, _progress: Progress) -> None:
        there = remote.sizes()
        for path in paths:
            checksum = encryption.checksum_file(path)
            if not {path.name, checksum.name} <= there.keys():
                remote.put(path)
                if checksum.exists():  # last, so that it vouches for a copy that is complete
                    remote.put(checksum)
        for name in there if may_expire else ():
            if (made_at := folder.made_at(name)) and made_at < folder.oldest_kept(settings):
                remote.delete(name)

    return _attempt(settings, "backups", [path.name for path in paths], send, at_once)


def send_ledger(settings: Settings, *, at_once: bool = False) -> str:
    """Copy it if it has grown. Returns what went wrong.

    Each copy has a new name, and replaces only the last one that this server sent. A new or
    rolled-back server, whose ledger knows less, can therefore never overwrite one that knows more.
    """
    if not settings.ledger.is_file():
        return ""

    def send(remote: Remote, noted: Progress) -> None:
        name = LEDGER_COPIES.replace("*", f"{now():%Y%m%dT%H%M%S}Z-{new_token(8)}")
        with TemporaryDirectory() as scratch:
            with (copy := Path(scratch, name)).open("wb") as file:
                lines = settings.ledger.read_bytes()
                encryption.encrypt(lambda pipe: pipe.write(lines), file, settings.backup_recipients)
            remote.put(copy)
        earlier, noted.ledger_copy = noted.ledger_copy, name
        if earlier:
            with suppress(InputError):  # the place may forbid it, and a spare copy does no harm
                remote.delete(earlier)

    return _attempt(settings, "ledger", settings.ledger.stat().st_size, send, at_once)


def fetch_backup(remote: Remote, name: str | None, into: Path) -> Path:
    """The newest that was copied completely, unless one is named."""
    there = remote.names()
    whole = [
        found
        for found in there
        if folder.made_at(found) and found + encryption.CHECKSUM_SUFFIX in there
    ]
    if name is None and not whole:
        raise InputError("There is no backup in that place. Check its bucket and folder.")
    if name and name not in there:
        raise InputError(f"That place has no {name}. It has: {', '.join(whole) or 'no backup'}.")
    return remote.get(name or whole[-1], into)


def fetch_ledgers(remote: Remote, into: Path) -> list[Path]:
    return [remote.get(name, into) for name in remote.names() if Path(name).match(LEDGER_COPIES)]


def _attempt(
    settings: Settings,
    part: Part,
    contents: object,
    send: Callable[[Remote, Progress], None],
    at_once: bool,
) -> str:
    if not (settings.backup_remote and settings.backups.is_dir()):
        return ""
    wanted = digest(f"{settings.backup_remote} {settings.backup_recipients} {contents}")
    if not (at_once or _is_due(progress(settings, part), part, wanted)):
        return ""
    file = _progress_file(settings, part)
    lock = filelock.FileLock(file.with_suffix(".lock"))
    with suppress(filelock.Timeout), lock.acquire(blocking=at_once):  # or another process is at it
        noted = progress(settings, part)
        try:
            send(Remote(settings.backup_remote), noted)
            noted.sent, noted.error = wanted, ""
        except (InputError, OSError) as error:
            noted.error = f"The {part} could not be copied off the server. {error}"
            log.warning("%s", noted.error)
        noted.tried_at = now()
        file.with_suffix(".new").write_text(noted.model_dump_json(), encoding="utf-8")
        file.with_suffix(".new").replace(file)
        return noted.error
    return ""


def _is_due(noted: Progress, part: Part, wanted: str) -> bool:
    if noted.tried_at is None:
        return True
    if noted.error:
        return now() >= noted.tried_at + RETRY_AFTER[part]
    return noted.sent != wanted or now() >= noted.tried_at + LOOK_AGAIN_AFTER[part]


def _progress_file(settings: Settings, part: Part) -> Path:
    return settings.backups / f"offsite-{part}.json"
