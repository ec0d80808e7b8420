from datetime import datetime
from typing import Literal

from sqlalchemy import Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rlwm.design import Design
from rlwm_lab.domain.allocation import Drawn
from rlwm_lab.domain.procedure import Language, Procedure
from rlwm_lab.domain.records import ChildAgreement
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import NEVER_REUSE_IDS, CreatedAt, Document, Id, Table, belongs_to

PictureSource = Literal["builtin", "own", "both"]
SettingsPart = Literal["design", "questions", ChildAgreement]
Purpose = Literal["research", "rehearsal", "preview", "deleted"]


class Study(Table):
    """A rehearsal or a preview is a study of its own, so its data cannot mix with its parent's."""

    __tablename__ = "studies"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    purpose: Mapped[Purpose] = mapped_column(Text, default="research")
    parent_id: Mapped[int | None] = belongs_to("studies")
    design: Mapped[Design] = mapped_column(Document(Design))
    procedure: Mapped[Procedure] = mapped_column(Document(Procedure))
    picture_source: Mapped[PictureSource] = mapped_column(Text, default="builtin")
    reviews_erasures: Mapped[bool] = mapped_column(default=False)  # else they happen at once
    people_numbered: Mapped[int] = mapped_column(default=0)  # codes are never given twice
    created_at: Mapped[CreatedAt]


def lock(db: Db, study: Study) -> Study:
    """Take the study's row for a change, as it is now."""
    db.flush()
    # A plain FOR UPDATE would also hold up every row that points at the study, trials' included.
    db.refresh(study, with_for_update={"key_share": True})
    return study


class ConsentText(Table):
    """The words that a version of a study's consent text had. Rows are only ever added."""

    __tablename__ = "consent_texts"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    language: Mapped[Language] = mapped_column(Text, primary_key=True)
    text: Mapped[str]
    created_at: Mapped[CreatedAt]


class SettingsVersion(Table):
    """What a part of a study's settings was, as JSON. Rows are only ever added."""

    __tablename__ = "settings_versions"

    study_id: Mapped[int] = belongs_to("studies", primary_key=True)
    part: Mapped[SettingsPart] = mapped_column(Text, primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[str]
    created_at: Mapped[CreatedAt]


class Person(Table):
    """Someone in a study, known by a code. Deleting the row deletes all that is theirs."""

    __tablename__ = "people"
    __table_args__ = (UniqueConstraint("study_id", "code"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    study_id: Mapped[int] = belongs_to("studies", index=False)
    code: Mapped[str]
    asked_erasure: Mapped[bool] = mapped_column(default=False)  # and it has to wait
    # Set where it waits only for the follow-up of a safety answer, and not for the PI's review.
    erase_by: Mapped[datetime | None] = mapped_column(index=True)
    identity: Mapped["Identity"] = relationship(cascade="all, delete-orphan", passive_deletes=True)


class Assignment(Table):
    """A person's arm and orders. It is drawn once, and stands in no lab book."""

    __tablename__ = "assignments"

    person_id: Mapped[int] = belongs_to("people", primary_key=True)
    stratum: Mapped[str]  # their group at the time, if the study balances within groups
    drawn: Mapped[Drawn] = mapped_column(Document(Drawn))
    created_at: Mapped[CreatedAt]


class Identity(Table):
    """The only place for names and contact details. Every person has a row."""

    __tablename__ = "identities"

    person_id: Mapped[int] = belongs_to("people", primary_key=True)
    name: Mapped[str] = mapped_column(default="")
    email: Mapped[str] = mapped_column(default="")
    phone: Mapped[str] = mapped_column(default="")
    time_zone: Mapped[str] = mapped_column(default="")  # its IANA name
    # A Prolific ID or a SONA survey code. Of someone who declined, only a digest of it is kept.
    recruitment_id: Mapped[str] = mapped_column(default="", index=True)
    recruitment_mark: Mapped[str] = mapped_column(default="", index=True)
    # What the participant typed, for the experimenter to compare with the above.
    stated_name: Mapped[str] = mapped_column(default="")
    stated_contact: Mapped[str] = mapped_column(default="")
