from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.domain.extent import Extent
from rlwm_lab.domain.inputs import Inputs
from rlwm_lab.store.schema import Document, Table, belongs_to
from rlwm_lab.tables.results import Intervals, Row


class Run(Table):
    """One analysis of a study, which is stored whole and never changed.

    A study keeps its last complete run, and a quick one, without the population fit, if that is
    newer.
    """

    __tablename__ = "runs"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # that of its job
    study_id: Mapped[int] = belongs_to("studies")
    as_of: Mapped[datetime]
    is_complete: Mapped[bool]
    took_s: Mapped[float]
    n_people: Mapped[int]
    model: Mapped[str]
    warning: Mapped[str]  # if the population fit did not converge
    inputs: Mapped[Inputs] = mapped_column(Document(Inputs), deferred=True)
    extent: Mapped[Extent] = mapped_column(Document(Extent), deferred=True)
    settings: Mapped[str] = mapped_column(deferred=True)  # as settings.toml
    # By session id: empty if it counts, and else why not, as `rlwm.inclusion` has decided.
    left_out: Mapped[dict[int, str]] = mapped_column(Document(dict[int, str]), deferred=True)
    estimates: Mapped[dict[int, Intervals]] = mapped_column(
        Document(dict[int, Intervals]), deferred=True
    )
    population: Mapped[Row | None] = mapped_column(Document(Row), deferred=True)
    report: Mapped[bytes] = mapped_column(deferred=True)  # gzipped HTML


class RunTable(Table):
    __tablename__ = "run_tables"

    run_id: Mapped[int] = belongs_to("runs", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    dtypes: Mapped[dict[str, str]] = mapped_column(Document(dict[str, str]))
    content: Mapped[bytes]  # gzipped CSV
