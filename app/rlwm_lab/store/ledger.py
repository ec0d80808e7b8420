"""The ledger: decisions that no restore may undo, in a file beside the backups. It names nobody.

It outlives the database. A line is added as a decision commits, and the latest about a row counts.
"""

import heapq
import logging
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ValidationError
from sqlalchemy.orm import Session as Db

from rlwm_lab.store.schema import now
from rlwm_lab.tokens import digest, key_digest

log = logging.getLogger(__name__)

Kind = Literal["study", "erasure", "erasure_asked", "ending", "link", "access", "names", "mail"]


# Release 0.2.0 wrote authenticator keys into the ledger.
_KEY = re.compile(rb'"code_secret":(?:null|"([A-Z2-7]+)")')


class Dated(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def created_at(self) -> datetime: ...


class Line(BaseModel):
    kind: Kind
    id: int
    mark: str
    at: datetime
    value: dict[str, Any]


def mark_of(row: Dated) -> str:
    """An id alone would also match a row in another installation's backup."""
    return digest(f"{row.id} {row.created_at.isoformat()}")


def line(kind: Kind, row: Dated, /, **value: object) -> Line:
    return Line(kind=kind, id=row.id, mark=mark_of(row), at=now(), value=value)


def note(db: Db, entry: Line) -> None:
    """Add a line, if and when the transaction commits."""
    db.info.setdefault("ledger", []).append(entry)


def append(path: Path, lines: list[Line]) -> None:
    if not lines:
        return
    # The first line break ends a line that a power cut has torn.
    text = "".join(f"\n{entry.model_dump_json()}" for entry in lines)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:  # the database has the decision, and the server catches up from it
        log.warning("The ledger was not written: %s", error)


def read(path: Path) -> list[Line]:
    """In the order in which they were written."""
    return parse(path.read_bytes() if path.is_file() else b"")


def parse(content: bytes) -> list[Line]:
    lines = []
    for text in _KEY.sub(_as_digest, content).splitlines():
        with suppress(ValidationError):
            lines.append(Line.model_validate_json(text))
    return lines


def merged(ledgers: Iterable[list[Line]]) -> list[Line]:
    """By time, but each ledger keeps its own order, which a clock set back cannot upset."""
    return list(heapq.merge(*ledgers, key=lambda line: line.at))


def latest(lines: Iterable[Line]) -> dict[tuple[Kind, str], Line]:
    return {(line.kind, line.mark): line for line in lines}


def overwrite_keys(path: Path) -> None:
    """In place and at the same length, so that other processes can go on adding lines."""
    if keys := list(_KEY.finditer(path.read_bytes() if path.is_file() else b"")):
        with path.open("r+b") as file:
            for key in keys:
                file.seek(key.start())
                file.write(_as_digest(key))


def _as_digest(key: re.Match[bytes]) -> bytes:
    return b'"code_digest":' + (f'"{key_digest(key[1].decode())}"'.encode() if key[1] else b"null")
