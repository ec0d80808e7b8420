from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import NEVER_REUSE_IDS, CreatedAt, Id, Table, belongs_to


class Entry(Table):
    """One line of the lab book. Entries are only ever added, or erased with their person."""

    __tablename__ = "lab_book"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    study_id: Mapped[int] = belongs_to("studies")
    session_id: Mapped[int | None] = belongs_to("sessions")
    time: Mapped[CreatedAt]
    kind: Mapped[str]
    detail: Mapped[str] = mapped_column(default="")  # the program's words: safe to export
    text: Mapped[str] = mapped_column(default="")  # a person's words: in no data export
    author: Mapped[str | None]  # a member of staff; empty for the participant and the program
