"""The installation's backup folder. A file's name says when it was made, and so when it expires."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from rlwm_lab.settings import Settings
from rlwm_lab.store.schema import now

# With whatever follows, so that a copy cut short by a crash expires too.
_NAME = re.compile(r"rlwm-backup-(\d{8}T\d{6}\.\d{3}Z)\.zip(\w+\.partial)?")


@dataclass
class Stored:
    path: Path
    made_at: datetime
    size: int


def new_name() -> str:
    return f"rlwm-backup-{now():%Y%m%dT%H%M%S.%f}"[:-3] + "Z.zip"


def new_path(settings: Settings) -> Path:
    settings.backups.mkdir(mode=0o700, parents=True, exist_ok=True)
    return settings.backups / new_name()


def stored(settings: Settings) -> list[Stored]:
    """The whole backups, newest first."""
    found = sorted(_dated(settings).items(), reverse=True)
    return [Stored(path, at, path.stat().st_size) for path, at in found if path.suffix == ".zip"]


def oldest_kept(settings: Settings) -> datetime:
    return now() - timedelta(days=settings.backup_keep_days)


def delete_expired(settings: Settings) -> None:
    for path, made_at in _dated(settings).items():
        if made_at < oldest_kept(settings):
            path.unlink(missing_ok=True)


def _dated(settings: Settings) -> dict[Path, datetime]:
    names = {path: _NAME.fullmatch(path.name) for path in settings.backups.glob("rlwm-backup-*")}
    return {path: datetime.fromisoformat(name[1]) for path, name in names.items() if name}
