from datetime import datetime
from typing import Literal

from sqlalchemy import Text
from sqlalchemy.orm import Mapped, mapped_column

from rlwm_lab.domain.mail_settings import MailKind, MailSettings
from rlwm_lab.store.schema import Document, Table, belongs_to


class StudyMail(Table):
    """Only a study whose PI has saved its mail settings has a row."""

    __tablename__ = "study_mail"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    settings: Mapped[MailSettings] = mapped_column(Document(MailSettings))


class Letter(Table):
    """A session's latest mail of one kind. It holds no address and no text.

    Both are read as it is sent, so that a correction, a withdrawal or an opt-out always counts.
    The lab book has the history.
    """

    __tablename__ = "letters"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    kind: Mapped[MailKind] = mapped_column(Text, primary_key=True)
    recipient: Mapped[str]  # a digest of the address and the link
    appointment_at: Mapped[datetime | None]  # the one that it tells of
    state: Mapped[Literal["waiting", "sent", "failed", "skipped"]] = mapped_column(Text, index=True)
    attempts: Mapped[int]
    at: Mapped[datetime]  # of the next attempt while it waits, and then of its outcome


class OptOut(Table):
    """Whether someone wants no mail. The row stays if they change their mind, for the ledger."""

    __tablename__ = "mail_opt_outs"

    person_id: Mapped[int] = belongs_to("people", primary_key=True)
    active: Mapped[bool]
