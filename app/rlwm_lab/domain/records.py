"""What a participant's browser writes to its outbox.

A record is known by its session, its run and its `seq`. A run is one browser's stretch of the
session, and `seq` counts that run's records from 1.
"""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
)

from rlwm.design import Design

MAX_RECORDS_PER_SESSION = 50_000
MAX_SET_ASIDE_CHARACTERS = 10_000


class Refused(Exception):
    """A record that cannot be accepted. The message says why."""


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    return _without_nul(f"{place}: {problem['msg']}" if place else problem["msg"])[:300]


def _without_nul(text: str) -> str:
    return text.replace("\0", "")  # PostgreSQL cannot store it


Word = Annotated[str, Field(max_length=300), AfterValidator(_without_nul)]
Prose = Annotated[str, Field(max_length=4000), AfterValidator(_without_nul)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
Seq = Annotated[int, Field(ge=1, le=1_000_000)]
EntryId = Annotated[int, Field(ge=0, lt=2**31)]
Ms = Annotated[float, Field(ge=0, le=1e10)]
Phase = Literal["practice", "learning", "test"]
Device = Literal["keys", "touch"]
# What is agreed to. Each is also the key of its text.
ChildAgreement = Literal["guardian_consent", "assent"]
Agreement = Literal["consent", ChildAgreement]
CHILD_AGREEMENTS: tuple[ChildAgreement, ...] = ("guardian_consent", "assent")
EventName = Literal[
    "step_started",
    "page_reloaded",
    "focus_lost",
    "focus_returned",
    "fullscreen_left",
    "fullscreen_entered",
    "break_started",
    "break_ended",
    "paused",
    "resumed",
    "comprehension_failed",
    "help_asked",
    "step_failed",
]


def agreements_of(design: Design) -> tuple[Agreement, ...]:
    """Those that a session needs, in the order in which they are asked for."""
    return CHILD_AGREEMENTS if design.for_children else ("consent",)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Numbered(Strict):
    seq: Seq
    # The participant's clock, in ms since 1970; for a trial, at its stimulus onset. It may be
    # wrong, so it counts only against the same clock's time of sending.
    client_time_ms: float


class Measured(Numbered):
    """What every kind of trial measures. It is sent at the response, before the feedback."""

    trial: Count
    rt_ms: Ms | None
    fixation_planned_ms: Ms | None = None
    fixation_ms: Ms | None = None
    stimulus_planned_ms: Ms | None = None
    stimulus_ms: Ms | None = None
    feedback_delay_planned_ms: Ms | None = None
    feedback_planned_ms: Ms | None = None
    late_frames: Count = 0
    focused: bool = True
    fullscreen: bool = False
    round_trip_ms: Ms | None = None
    device: Device = "keys"


class ShownFeedback(Strict):
    phase: Phase
    block: Count
    trial: Count
    feedback_delay_ms: Ms | None
    feedback_ms: Ms
    # For the whole trial, now that it is over.
    late_frames: Count = 0
    focused: bool = True


class FeedbackRecord(Numbered):
    """Measured feedback durations, which are known only after their trials have been sent."""

    kind: Literal["feedback"]
    shown: list[ShownFeedback] = Field(min_length=1, max_length=200)


class ConsentRecord(Numbered):
    kind: Literal["consent"]
    agreement: Agreement = "consent"
    version: Count
    agreed: bool


class IdentityRecord(Numbered):
    kind: Literal["identity"]
    name: Word
    contact: Word = ""


class AnswersRecord(Numbered):
    kind: Literal["answers"]
    answers: dict[Word, Word] = Field(max_length=50)


class System(Strict):
    browser: Word
    refresh_hz: Ms | None = None
    clock_resolution_ms: Ms | None = None
    screen_width: Count
    screen_height: Count
    pixel_ratio: Ms = 1
    isolated: bool = False


class SystemRecord(Numbered):
    kind: Literal["system"]
    system: System


class EventRecord(Numbered):
    kind: Literal["event"]
    event: EventName


class TextRecord(Numbered):
    kind: Literal["chat", "comment"]
    text: Prose


class ReceiptRecord(Numbered):
    """The last of staff's orders and messages that has arrived, and the last message shown."""

    kind: Literal["receipt"]
    delivered: EntryId = 0
    shown: EntryId = 0


class StepDoneRecord(Numbered):
    kind: Literal["step_done"]
    step: Count


class WithdrawalRecord(Numbered):
    kind: Literal["withdrawal"]
    erase: bool = False  # the participant also asks for their data to be erased


# Those of any step. A step's definition adds its own.
COMMON = (
    FeedbackRecord,
    ConsentRecord,
    IdentityRecord,
    AnswersRecord,
    SystemRecord,
    EventRecord,
    TextRecord,
    ReceiptRecord,
    StepDoneRecord,
    WithdrawalRecord,
)


class Unreadable(BaseModel):
    """A numbered record of no known form. It is set aside, so that it holds up no other."""

    model_config = ConfigDict(extra="allow")

    seq: Seq
