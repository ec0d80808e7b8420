from sqlalchemy.orm import Mapped

from rlwm_lab.store.schema import Table, belongs_to


class Rehearsal(Table):
    """Whose a rehearsal study is. Each member of staff has at most one for a study."""

    __tablename__ = "rehearsals"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    staff_id: Mapped[int] = belongs_to("staff")
    colleague_session_id: Mapped[int]  # no foreign key: erasing the colleague is part of the game
