"""Signals say that something changed. They carry ids only: the listener reads the database.

A signal leaves with its transaction's commit, by NOTIFY on PostgreSQL. On SQLite the one web
process hears its own directly, and those of the worker and of commands through a table.
"""

import json
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column
from sqlalchemy.orm import Session as Db

from rlwm_lab.store.schema import Document, Id, Table

CHANNEL = "rlwm"
# A NOTIFY payload must stay under 8,000 bytes.
IDS_PER_SIGNAL = 500


class Topic(StrEnum):
    SESSION = "session"  # session ids: something that staff see has changed
    CONTROL = "control"  # session ids: something that the participant is told has changed
    LAB_BOOK = "lab_book"  # session ids: there is a new entry, or an alert has changed
    RESULTS = "results"  # study ids: fits, group results or jobs have changed
    ACCESS = "access"  # staff ids: a login or a role has ended
    WATCH = "watch"  # session ids, relayed: someone has the mirror open
    SCREEN = "screen"  # [session id, view], relayed: what the participant sees
    MISSED = "missed"  # nothing: signals may have been lost, so read everything again


Signal = tuple[Topic, Any]


class WaitingSignal(Table):
    __tablename__ = "signals"

    id: Mapped[Id]
    signal: Mapped[Signal] = mapped_column(Document(Signal))


def signal(db: Db, topic: Topic, *ids: int) -> None:
    """Tell every web process about these ids, if and when the transaction commits."""
    db.info.setdefault("signals", {}).setdefault(topic, set()).update(ids)


def raised_in(db: Db) -> list[Signal]:
    raised = {topic: list(ids) for topic, ids in db.info.get("signals", {}).items()}
    return [
        (topic, ids[start : start + IDS_PER_SIGNAL])
        for topic, ids in raised.items()
        for start in range(0, len(ids), IDS_PER_SIGNAL)
    ]


def send_with_commit(db: Db, signals: list[Signal]) -> None:
    for raised in signals:
        if db.get_bind().dialect.name == "sqlite":
            db.add(WaitingSignal(signal=raised))
        else:
            db.execute(
                sa.select(sa.func.pg_notify(CHANNEL, json.dumps(raised, ensure_ascii=False)))
            )
