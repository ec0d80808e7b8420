from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.domain.alert_settings import AlertSettings
from rlwm_lab.store.schema import Document, Table, belongs_to


class Alert(Table):
    """A session has one row of each kind, however often that is raised."""

    __tablename__ = "alerts"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    active: Mapped[bool] = mapped_column(index=True)  # its cause is still there
    times: Mapped[int]
    raised_at: Mapped[datetime]  # the last time
    detail: Mapped[str]
    acknowledged_by: Mapped[str | None]


class StudyAlerts(Table):
    """Only a study that has changed the defaults has a row."""

    __tablename__ = "study_alerts"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    settings: Mapped[AlertSettings] = mapped_column(Document(AlertSettings))
