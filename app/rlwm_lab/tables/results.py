import zlib
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import LargeBinary, Text, false
from sqlalchemy.orm import Mapped, mapped_column

from rlwm.analysis_plan import AnalysisPlan
from rlwm.models.catalog import FitSettings
from rlwm_lab.domain.extent import Extent
from rlwm_lab.store.schema import NOT_BACKED_UP, CreatedAt, Document, Table, belongs_to

Row = dict[str, Any]
Intervals = dict[str, tuple[float, float, float]]  # estimate, low and high, by parameter


def pack_report(html: str) -> bytes:
    """A large study's has several MB, and trials wait while it is stored."""
    return zlib.compress(html.encode(), 1)


def unpack_report(packed: bytes) -> str:
    return zlib.decompress(packed).decode()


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


class Estimate(Table):
    """A session's parameters under the primary model, in the light of other people's."""

    __tablename__ = "estimates"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    model: Mapped[str]
    # The default prior, the study's population as it was, or a population fit that it was in.
    basis: Mapped[Literal["prior", "population", "fit"]] = mapped_column(Text)
    values: Mapped[Intervals] = mapped_column(Document(Intervals))
    warning: Mapped[str]


class Simulation(Table):
    """What the fitted models do in a session, kept so that no analysis has to simulate it again."""

    __tablename__ = "simulations"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    packed: Mapped[bytes] = mapped_column(LargeBinary)


class SessionCache(Table):
    """What can be made again from a session's trials. Each says which trials it was made from."""

    __tablename__ = "session_caches"
    __table_args__ = NOT_BACKED_UP

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    kind: Mapped[Literal["trials", "checks"]] = mapped_column(Text, primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    packed: Mapped[bytes] = mapped_column(LargeBinary)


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


class Covariate(Table):
    """A number or a label, as `domain.covariates.value_of` writes it."""

    __tablename__ = "covariates"

    person_id: Mapped[int] = belongs_to("people", primary_key=True)
    visit: Mapped[int] = mapped_column(primary_key=True)  # 0 for one that every visit inherits
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class PlanVersion(Table):
    __tablename__ = "analysis_plans"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    plan: Mapped[AnalysisPlan] = mapped_column(Document(AnalysisPlan))
    author: Mapped[str]
    n_sessions: Mapped[int]  # that had finished learning when it was saved, or else frozen
    created_at: Mapped[CreatedAt]


class GroupResult(Table):
    """The latest complete analysis of a study or, until there is one, the latest quick one."""

    __tablename__ = "group_results"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    as_of: Mapped[datetime]
    extent: Mapped[Extent] = mapped_column(Document(Extent), deferred=True)
    took_s: Mapped[float]
    n_included: Mapped[int]
    best_model: Mapped[str | None]
    packed_report: Mapped[bytes] = mapped_column(deferred=True)
    is_complete: Mapped[bool] = mapped_column(server_default=false())  # with the population fit


class QuickResult(Table):
    """A report without the population fit, while it is newer than the complete one."""

    __tablename__ = "quick_results"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    as_of: Mapped[datetime]
    extent_size: Mapped[int]
    n_included: Mapped[int]
    packed_report: Mapped[bytes] = mapped_column(deferred=True)


class StudyPopulation(Table):
    """What the last population fit found, from which the next session's estimate starts."""

    __tablename__ = "populations"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    population: Mapped[Row] = mapped_column(Document(Row))
    warning: Mapped[str]  # if it did not converge
    took_s: Mapped[float]


class GroupTable(Table):
    """One table of that analysis, as `frames.compress` writes it."""

    __tablename__ = "group_tables"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    packed: Mapped[bytes]
