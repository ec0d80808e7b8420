import secrets
from datetime import datetime
from typing import Literal

from sqlalchemy import ColumnElement, Index, Text, UniqueConstraint, func, select
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, mapped_column, relationship

from rlwm_lab.domain.procedure import Language
from rlwm_lab.domain.progress import Progress, Status
from rlwm_lab.domain.records import Device, Phase, System
from rlwm_lab.domain.shown_states import ShownAs
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.store.schema import NEVER_REUSE_IDS, CreatedAt, Document, Id, Table, belongs_to
from rlwm_lab.tables.studies import Person, Study
from rlwm_lab.tokens import new_token


class Session(Table):
    """One visit of one person, from the invitation on. Lock the row before changing it."""

    __tablename__ = "sessions"
    __table_args__ = (
        UniqueConstraint("person_id", "visit"),
        Index(None, "status", "study_id"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    study_id: Mapped[int] = belongs_to("studies")
    person_id: Mapped[int] = belongs_to("people", index=False)
    visit: Mapped[int] = mapped_column(default=1)
    participant: Mapped[str]  # the label of this session's data
    token: Mapped[str] = mapped_column(unique=True, default=new_token)
    language: Mapped[Language | None] = mapped_column(
        Text
    )  # until it begins, empty for the study's
    status: Mapped[Status] = mapped_column(Text, default="invited")
    shown_as: Mapped[ShownAs | None] = mapped_column(Text)
    step: Mapped[int] = mapped_column(default=0)  # steps finished, so the index of the present one
    released_step: Mapped[int] = mapped_column(default=0)
    paused: Mapped[bool] = mapped_column(default=False)
    progress: Mapped[Progress] = mapped_column(Document(Progress), default=Progress)
    created_at: Mapped[CreatedAt]
    started_at: Mapped[datetime | None]
    step_since: Mapped[datetime | None]  # when the step before this one ended
    active_at: Mapped[datetime | None]  # the last record, or the last release or resume
    learned_at: Mapped[datetime | None]  # when the last learning trial arrived
    ended_at: Mapped[datetime | None]
    # Empty until the participant agrees. For a child it is the guardian's, once the child assents.
    consent_version: Mapped[int | None]
    guardian_consent_version: Mapped[int | None]
    assent_version: Mapped[int | None]
    design_version: Mapped[int | None]
    questions_version: Mapped[int | None]
    study: Mapped[Study] = relationship()
    person: Mapped[Person] = relationship()
    details: Mapped["SessionDetails"] = relationship(
        cascade="all, delete-orphan", passive_deletes=True
    )

    @hybrid_property
    def shown_status(self) -> str:
        """What every page and count shows. Rules go by `status`."""
        return self.shown_as or self.status

    @shown_status.inplace.expression
    @classmethod
    def _shown_status(cls) -> ColumnElement[str]:
        return func.coalesce(cls.shown_as, cls.status)

    @property
    def recorded_status(self) -> str:
        """For exports and the ledger, where a stop counts as soon as it is ordered."""
        return "cancelled" if self.shown_as == "cancelled" else self.status

    @property
    def run(self) -> int:
        """The number of the one run whose trials count."""
        return len(self.progress.stored)


ASKED_ERASURE = Session.person_id.in_(select(Person.id).where(Person.asked_erasure))
# They have declined, or have been shown the consent text and have not agreed to it.
NO_CONSENT = (Session.status == "declined") | (
    Session.started_at.is_not(None) & Session.consent_version.is_(None)
)
IN_DATA = ~NO_CONSENT & ~ASKED_ERASURE
"""Who may be fitted, analysed or downloaded. Every such query starts from this."""


class SessionDetails(Table):
    """What is seldom read, kept out of the row that every trial rewrites."""

    __tablename__ = "session_details"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    snapshot: Mapped[Snapshot | None] = mapped_column("script", Document(Snapshot), deferred=True)
    answers: Mapped[dict[str, str]] = mapped_column(Document(dict[str, str]), default=dict)
    system: Mapped[System | None] = mapped_column(Document(System))
    # Learning blocks in which another browser took the session over.
    resumed_blocks: Mapped[list[int]] = mapped_column(Document(list[int]), default=list)
    completion_code: Mapped[str] = mapped_column(default=lambda: secrets.token_hex(4).upper())
    redirect_url: Mapped[str | None]
    # Prolific's STUDY_ID and SESSION_ID: a wave of the study, and this submission to it. From SONA,
    # the second is the survey code of the sign-up for this visit.
    recruitment_study_id: Mapped[str] = mapped_column(default="")
    recruitment_session_id: Mapped[str] = mapped_column(default="")


class GuestLink(Table):
    """A link for a recruit who has shown nothing but their ID, which anyone might know or guess."""

    __tablename__ = "guest_links"

    token: Mapped[str] = mapped_column(primary_key=True, default=new_token)
    session_id: Mapped[int] = belongs_to("sessions")
    runs: Mapped[list[int]] = mapped_column(Document(list[int]), default=list)  # those it began
    after_entry: Mapped[int] = mapped_column(default=0)  # the chat up to here is not its to read


class Measurements:
    """The columns of `records.Measured`, and when and from which run the trial came."""

    rt_ms: Mapped[float | None]
    fixation_planned_ms: Mapped[float | None]
    fixation_ms: Mapped[float | None]
    stimulus_planned_ms: Mapped[float | None]
    stimulus_ms: Mapped[float | None]
    feedback_delay_planned_ms: Mapped[float | None]
    feedback_planned_ms: Mapped[float | None]
    late_frames: Mapped[int]
    focused: Mapped[bool]
    fullscreen: Mapped[bool]
    round_trip_ms: Mapped[float | None]
    device: Mapped[Device] = mapped_column(Text, server_default="keys")
    client_time_ms: Mapped[float]
    received_time_ms: Mapped[float]  # the server's clock, in ms since 1970
    run: Mapped[int]
    seq: Mapped[int]  # with `run`, the order in which the trials were done


class Trial(Measurements, Table):
    __tablename__ = "trials"
    __table_args__ = ({"sqlite_with_rowid": False},)

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    phase: Mapped[Phase] = mapped_column(Text, primary_key=True)
    block: Mapped[int] = mapped_column(primary_key=True)
    trial: Mapped[int] = mapped_column(primary_key=True)
    set_size: Mapped[int]
    stimulus: Mapped[int]
    correct_action: Mapped[int]
    action: Mapped[int | None]
    correct: Mapped[bool | None]
    feedback: Mapped[int | None]
    points: Mapped[int | None]
    feedback_delay_ms: Mapped[float | None]
    feedback_ms: Mapped[float | None]


class GoNoGoTrial(Measurements, Table):
    __tablename__ = "go_no_go_trials"
    __table_args__ = ({"sqlite_with_rowid": False},)

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    phase: Mapped[Literal["practice", "main"]] = mapped_column(Text, primary_key=True)
    trial: Mapped[int] = mapped_column(primary_key=True)
    go: Mapped[bool]
    pressed: Mapped[bool]


class ItemAnswer(Table):
    __tablename__ = "item_answers"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    questionnaire: Mapped[str] = mapped_column(primary_key=True)
    trial: Mapped[int] = mapped_column(primary_key=True)
    item: Mapped[str]
    answer: Mapped[float | None]  # as given, so not reversed; empty if skipped
    rt_ms: Mapped[float | None]
    client_time_ms: Mapped[float]
    received_time_ms: Mapped[float]
    run: Mapped[int]
    seq: Mapped[int]


class SetAside(Table):
    """A record kept but never analysed: from an earlier run, after a stop, or refused."""

    __tablename__ = "set_aside"

    session_id: Mapped[int] = belongs_to("sessions", primary_key=True)
    run: Mapped[int] = mapped_column(primary_key=True)
    seq: Mapped[int] = mapped_column(primary_key=True)
    late: Mapped[bool]
    reason: Mapped[str]
    record: Mapped[str]  # JSON, as it came
    received_at: Mapped[CreatedAt]
