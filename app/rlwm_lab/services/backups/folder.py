"""The installation's backup folder. A file's name says when it was made, and so when it expires."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from rlwm_lab.services.backups import encryption
from rlwm_lab.settings import Settings
from rlwm_lab.store.schema import now

# With whatever follows, so that a copy cut short by a crash expires too.
_NAME = re.compile(r"rlwm-backup-(\d{8}T\d{6}\.\d{3}Z)\.zip(\.age)?(\w+\.partial|\.sha256)?")


@dataclass
class Stored:
    path: Path
    made_at: datetime
    size: int


def new_name(settings: Settings) -> str:
    suffix = encryption.SUFFIX if settings.backup_recipients else ""
    return f"rlwm-backup-{now():%Y%m%dT%H%M%S.%f}"[:-3] + f"Z.zip{suffix}"


def made_at(name: str) -> datetime | None:
    """None for a file that is no backup of ours, and no part of one."""
    found = _NAME.fullmatch(name)
    return datetime.fromisoformat(found[1]) if found else None


def new_path(settings: Settings) -> Path:
    settings.backups.mkdir(mode=0o700, parents=True, exist_ok=True)
    return settings.backups / new_name(settings)


def stored(settings: Settings) -> list[Stored]:
    """The whole backups, newest first."""
    found = sorted(_dated(settings).items(), reverse=True)
    suffixes = (".zip", encryption.SUFFIX)
    return [Stored(path, at, path.stat().st_size) for path, at in found if path.suffix in suffixes]


def oldest_kept(settings: Settings) -> datetime:
    return now() - timedelta(days=settings.backup_keep_days)


def delete_expired(settings: Settings) -> None:
    for path, at in _dated(settings).items():
        if at < oldest_kept(settings):
            path.unlink(missing_ok=True)


def _dated(settings: Settings) -> dict[Path, datetime]:
    paths = settings.backups.glob("rlwm-backup-*")
    return {path: at for path in paths if (at := made_at(path.name))}
