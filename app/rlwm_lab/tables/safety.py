from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column, relationship

from rlwm_lab.store.schema import NEVER_REUSE_IDS, Id, Table, belongs_to
from rlwm_lab.tables.sessions import Session


class SafetyAnswer(Table):
    """An answer that the PI has marked, as on self-harm. It is open until its follow-up is noted.

    It keeps the words that the participant read, because its record may have been set aside.
    """

    __tablename__ = "safety_answers"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    session_id: Mapped[int] = belongs_to("sessions")
    questionnaire: Mapped[str]
    item: Mapped[str]
    question: Mapped[str]
    answer: Mapped[str]
    answered_at: Mapped[datetime]
    followed_up_at: Mapped[datetime | None] = mapped_column(index=True)
    followed_up_by: Mapped[str] = mapped_column(default="")
    follow_up: Mapped[str] = mapped_column(default="")  # what was done

    session: Mapped[Session] = relationship()

    @property
    def place(self) -> str:
        """Which item it was, which the whole team may know."""
        return f"{self.questionnaire}: item {self.item}"


IS_OPEN = SafetyAnswer.followed_up_at.is_(None)
