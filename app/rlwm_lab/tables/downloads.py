from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import NEVER_REUSE_IDS, NOT_BACKED_UP, CreatedAt, Id, Table, belongs_to


class ApiToken(Table):
    """Lets a script read one study, for as long as its maker is a PI there."""

    __tablename__ = "api_tokens"
    __table_args__ = NEVER_REUSE_IDS | NOT_BACKED_UP

    id: Mapped[Id]
    study_id: Mapped[int] = belongs_to("studies")
    staff_id: Mapped[int] = belongs_to("staff")
    label: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[CreatedAt]
    used_at: Mapped[datetime | None]
