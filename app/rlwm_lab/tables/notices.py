from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.store.schema import NOT_BACKED_UP, Document, Table, belongs_to


class StaffChannels(Table):
    """How a member of staff is reached while they have no page open."""

    __tablename__ = "staff_channels"

    staff_id: Mapped[int] = belongs_to("staff", primary_key=True)
    email: Mapped[str] = mapped_column(default="")
    url: Mapped[str] = mapped_column(default="")  # for Apprise; only an administrator sets it
    muted: Mapped[frozenset[str]] = mapped_column(Document(frozenset[str]), default=frozenset)


class Notice(Table):
    """What one channel has been told of one matter, for as long as that matter lasts."""

    __tablename__ = "notices"
    __table_args__ = NOT_BACKED_UP

    matter: Mapped[str] = mapped_column(primary_key=True)
    channel: Mapped[str] = mapped_column(primary_key=True)  # a digest of its address
    told: Mapped[frozenset[str]] = mapped_column(Document(frozenset[str]))  # the matter's cases
    sent_at: Mapped[datetime | None]
    # Nothing is sent before this, which is also how web processes keep from sending it twice.
    quiet_until: Mapped[datetime]
    error: Mapped[str] = mapped_column(default="")  # of the last attempt
