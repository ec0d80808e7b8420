from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rlwm_lab.domain.platforms import PlatformName
from rlwm_lab.store.schema import NEVER_REUSE_IDS, CreatedAt, Document, Id, Table, belongs_to
from rlwm_lab.tables.studies import Study
from rlwm_lab.tokens import new_token


class OpenLink(Table):
    """The one link through which a platform sends its participants to a study."""

    __tablename__ = "open_links"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    token: Mapped[str] = mapped_column(unique=True, default=lambda: new_token(16))
    platform: Mapped[PlatformName] = mapped_column(Text)
    is_open: Mapped[bool]
    places: Mapped[int]
    completion_url: Mapped[str]  # empty until the platform has shown it
    # Those of the planned visits after the first.
    later_urls: Mapped[list[str]] = mapped_column(Document(list[str]), server_default="[]")

    study: Mapped[Study] = relationship()


class BonusFile(Table):
    """The sessions of one bulk payment on Prolific. It holds no Prolific ID and no amount."""

    __tablename__ = "bonus_files"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    study_id: Mapped[int] = belongs_to("studies")
    wave: Mapped[str]
    currency: Mapped[str]  # in which the bonuses were promised
    paid_in: Mapped[str]
    rate: Mapped[float]  # from the one to the other
    session_ids: Mapped[list[int]] = mapped_column(Document(list[int]))
    author: Mapped[str]
    created_at: Mapped[CreatedAt]
