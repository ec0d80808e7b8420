from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.domain.progress import Cell
from rlwm_lab.store.schema import Document, Table, belongs_to


class OwnTrial(Table):
    """A record of a lab's own step. All such steps share this table, so none needs a migration."""

    __tablename__ = "own_records"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    step: Mapped[str] = mapped_column(primary_key=True)
    trial: Mapped[int] = mapped_column(primary_key=True)
    cells: Mapped[dict[str, Cell]] = mapped_column(Document(dict[str, Cell]))
    rt_ms: Mapped[float | None]
    client_time_ms: Mapped[float]
    received_time_ms: Mapped[float]
    run: Mapped[int]
    seq: Mapped[int]


class OwnScores(Table):
    """They are stored, so that they outlast the code that made them."""

    __tablename__ = "own_scores"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    step: Mapped[str] = mapped_column(primary_key=True)
    code: Mapped[str]  # the digest of that step.py
    scores: Mapped[dict[str, float | None]] = mapped_column(Document(dict[str, float | None]))
