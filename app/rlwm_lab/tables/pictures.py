from sqlalchemy import LargeBinary
from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import Table, belongs_to


class Picture(Table):
    """A picture that a lab uploaded. It is in the database, so backups and all servers have it."""

    __tablename__ = "pictures"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True, index=True)  # SHA-256 of the content
    category: Mapped[str]
    name: Mapped[str]
    content: Mapped[bytes] = mapped_column(LargeBinary, deferred=True)
    # A removed picture stays, for the sessions and replays whose plans have it.
    removed: Mapped[bool] = mapped_column(default=False)

    @property
    def picture_id(self) -> str:
        return own_id(self.digest)


def own_id(digest: str) -> str:
    return f"own/{digest}.webp"
