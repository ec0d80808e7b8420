from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from rlwm.models.catalog import FitSettings
from rlwm_lab.store.schema import Document, Table, belongs_to

Row = dict[str, Any]


class SessionFit(Table):
    """A session's fits and final checks, with the version and the settings that made them."""

    __tablename__ = "session_fits"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    fitted_at: Mapped[datetime]
    version: Mapped[str]
    settings: Mapped[FitSettings] = mapped_column(Document(FitSettings))
    quality: Mapped[Row] = mapped_column(Document(Row))  # its row of the quality table
    best: Mapped[Row | None] = mapped_column(Document(Row))  # the fit with the lowest AIC
    # Its rows of the parameter table, and each model's accuracy by set size and iteration.
    fits: Mapped[list[Row]] = mapped_column(Document(list[Row]), deferred=True)
    curves: Mapped[list[Row]] = mapped_column(Document(list[Row]), deferred=True)


class Fitting(Table):
    """A study's fit settings, if they are not the defaults."""

    __tablename__ = "fitting"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    settings: Mapped[FitSettings] = mapped_column(Document(FitSettings))


class Decision(Table):
    """What a PI has decided about a session. The lab book has the history."""

    __tablename__ = "decisions"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    excluded: Mapped[bool] = mapped_column(default=False)
    reason: Mapped[str] = mapped_column(default="")
    group: Mapped[str] = mapped_column(default="")

    @property
    def made(self) -> tuple[bool, str, str]:
        return self.excluded, self.reason, self.group


class GroupResult(Table):
    """The latest analysis of a whole study."""

    __tablename__ = "group_results"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    as_of: Mapped[datetime]
    took_s: Mapped[float]
    n_included: Mapped[int]
    best_model: Mapped[str | None]
    report: Mapped[str] = mapped_column(deferred=True)


class GroupTable(Table):
    """One table of that analysis, as `frames.pack` writes it."""

    __tablename__ = "group_tables"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    packed: Mapped[str]
