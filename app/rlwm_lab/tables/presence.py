from datetime import datetime
from typing import Literal

from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import Table, belongs_to

Transport = Literal["socket", "http"]


class Presence(Table):
    """The state of a session's connection, from the first time that it had one."""

    __tablename__ = "presence"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    online: Mapped[bool] = mapped_column(index=True)
    heard_at: Mapped[datetime]
    heard_by: Mapped[str]  # which web process
    transport: Mapped[Transport] = mapped_column(Text)
    round_trip_ms: Mapped[float | None]
    drops: Mapped[int] = mapped_column(default=0)
