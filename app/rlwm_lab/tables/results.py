from datetime import datetime
from typing import Any, Literal

from sqlalchemy import LargeBinary, Text
from sqlalchemy.orm import Mapped, mapped_column

from rlwm.analysis_plan import AnalysisPlan
from rlwm.models.catalog import FitSettings
from rlwm.variables import Variable
from rlwm_lab.store.schema import CreatedAt, Document, Table, belongs_to

Row = dict[str, Any]
Intervals = dict[
    str, tuple[float, float | None, float | None]
]  # estimate, low and high, by parameter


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
    # The default prior, or the study's population as it was when the session was fitted.
    basis: Mapped[Literal["prior", "population"]] = mapped_column(Text)
    values: Mapped[Intervals] = mapped_column(Document(Intervals))
    warning: Mapped[str]


class Simulation(Table):
    """What the fitted models do in a session, kept so that no analysis has to simulate it again."""

    __tablename__ = "simulations"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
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


class Declaration(Table):
    """One of a study's variables, as staff have declared it."""

    __tablename__ = "variables"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    variable: Mapped[Variable] = mapped_column(Document(Variable))


class Covariate(Table):
    """A value of a declared variable: a number with a decimal point, or a level."""

    __tablename__ = "covariates"

    person_id: Mapped[int] = belongs_to("people", primary_key=True)
    visit: Mapped[int] = mapped_column(primary_key=True)  # 0 if the variable is the person's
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
