from typing import Literal

from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import CreatedAt, Table


class Erasure(Table):
    """All that is left of a person or a study: enough to count it, and to find it in a backup."""

    __tablename__ = "erasures"

    # A digest of the ids and the moment of creation. Ids alone could match someone else in
    # another installation's backup.
    mark: Mapped[str] = mapped_column(primary_key=True)
    study_mark: Mapped[str] = mapped_column(index=True)
    # No foreign keys: this row outlives what it points at, which a backup may bring back.
    study_id: Mapped[int]
    person_id: Mapped[int | None]  # empty for the whole study
    # Of someone who declined, the session stays. Only people count in a study's flow.
    # With "names", a study's retention period has ended for its names and contacts.
    what: Mapped[Literal["person", "study", "upload", "declined", "names"]] = mapped_column(Text)
    erased_at: Mapped[CreatedAt]
    scrubbed: Mapped[bool] = mapped_column(
        default=False, index=True
    )  # from the database's files too
