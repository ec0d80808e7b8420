from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import NOT_BACKED_UP, Table


class Schedule(Table):
    """One row, by which the web processes agree who makes the next scheduled backup."""

    __tablename__ = "backup_schedule"
    __table_args__ = NOT_BACKED_UP

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    tried_at: Mapped[datetime]
    succeeded_at: Mapped[datetime | None]
    error: Mapped[str] = mapped_column(default="")  # of the last try
