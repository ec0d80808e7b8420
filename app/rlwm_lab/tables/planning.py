from pydantic import BaseModel
from sqlalchemy.orm import Mapped, mapped_column

from rlwm.design import Design
from rlwm.models.planning.question import Question
from rlwm_lab.store.schema import Document, Table, belongs_to


class Answer(BaseModel):
    """What a page shows of a `StudyPlan`, or why there is none."""

    error: str = ""
    sentences: list[str] = []
    rows: list[dict[str, str | float | None]] = []
    csv: str = ""
    figures: dict[str, str] = {}
    proposed: Design | None = None


class PowerAnalysis(Table):
    """A study's latest one. It has no answer while its job is pending."""

    __tablename__ = "power_analyses"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    question: Mapped[Question] = mapped_column(Document(Question))
    answer: Mapped[Answer | None] = mapped_column(Document(Answer))
