from datetime import datetime
from typing import Literal

from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import Table, belongs_to

Scope = Literal["names", "everything"]


class RetentionPeriod(Table):
    """How long after its last session a study keeps something. Without a row, it is for good."""

    __tablename__ = "retention_periods"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    scope: Mapped[Scope] = mapped_column(Text, primary_key=True)
    days: Mapped[int]
    warned_at: Mapped[datetime | None]
