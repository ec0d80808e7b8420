from datetime import datetime
from typing import Literal

from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import NEVER_REUSE_IDS, CreatedAt, Id, Table, belongs_to


class Job(Table):
    """A pending job. DBOS queues, retries and recovers it; this row is for what DBOS cannot do.

    It goes in the transaction that stores the result, so that happens once. It goes with an erased
    person or a superseded request, which DBOS can cancel only in a transaction of its own. And it
    is in backups, which DBOS's tables cannot be, as they differ between SQLite and PostgreSQL.
    """

    __tablename__ = "jobs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    kind: Mapped[str]
    study_id: Mapped[int] = belongs_to("studies")
    session_id: Mapped[int | None] = belongs_to("sessions")
    state: Mapped[Literal["waiting", "running", "failed"]] = mapped_column(Text, default="waiting")
    error: Mapped[str | None]
    progress: Mapped[str | None]  # how far it has come, in words
    created_at: Mapped[CreatedAt]


class Worker(Table):
    """A worker's sign of life. DBOS recovers a dead worker's jobs only once it is told whose."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    alive_at: Mapped[datetime]
