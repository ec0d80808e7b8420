from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rlwm_lab.store.schema import Id, Table, belongs_to
from rlwm_lab.tables.accounts import Staff


class Appointment(Table):
    """When a session is to take place. The lab book has its history."""

    __tablename__ = "appointments"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    starts_at: Mapped[datetime] = mapped_column(index=True)
    time_zone: Mapped[str] = mapped_column(default="", server_default="")  # where they are then
    experimenter_id: Mapped[int | None] = mapped_column(ForeignKey("staff.id", ondelete="SET NULL"))
    no_show: Mapped[bool] = mapped_column(default=False)

    experimenter: Mapped[Staff | None] = relationship()

    @property
    def booking(self) -> tuple[datetime, int | None, bool]:
        return self.starts_at, self.experimenter_id, self.no_show


class DroppedAppointment(Table):
    """Cancelled, or given to someone else. A calendar keeps an event until it is told so."""

    __tablename__ = "dropped_appointments"

    id: Mapped[Id]
    session_id: Mapped[int] = belongs_to("sessions")
    starts_at: Mapped[datetime]
    experimenter_id: Mapped[int | None] = mapped_column(ForeignKey("staff.id", ondelete="SET NULL"))
