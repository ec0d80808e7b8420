"""The messages between a participant's browser and the server, alike over a socket and HTTP."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from rlwm_lab.domain.progress import Position, Status
from rlwm_lab.domain.records import COMMON, Count, Ms, Numbered, Seq, Strict, Unreadable
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.domain.steps import STEPS, Own

MAX_MESSAGE_BYTES = 512_000
MAX_RECORDS_PER_MESSAGE = 200
MAX_MESSAGES_PER_S = 200
MAX_SCREEN_BYTES = 6000  # it must fit in a NOTIFY
PING_S = 2.0


if TYPE_CHECKING:
    Record = Numbered
else:
    _KINDS = dict.fromkeys(
        [*COMMON, *(step.record for step in (*STEPS.values(), Own) if step.record)]
    )
    Record = Annotated[reduce(or_, _KINDS), Field(discriminator="kind")]
RECORD: TypeAdapter[Record] = TypeAdapter(Record)
Incoming = Annotated[Record | Unreadable, Field(union_mode="left_to_right")]


class Hello(Strict):
    """Opens a connection, and is answered with the state and a ping."""

    type: Literal["hello"]
    run: Seq


class Records(Strict):
    """The oldest records of one run that have not been acknowledged, in order."""

    type: Literal["records"]
    run: Seq
    records: list[Incoming] = Field(min_length=1, max_length=MAX_RECORDS_PER_MESSAGE)
    sent_ms: float | None = None  # by the records' clock, which without it is taken to be right


class Pong(Strict):
    """Sent the moment a ping arrives. Over HTTP it is held open until there is news."""

    type: Literal["pong"]
    sent_ms: float
    # Over HTTP, where nothing is remembered from one request to the next.
    run: Count = 0
    state_version: Annotated[str, Field(max_length=64)] | None = None


class Screen(Strict):
    """What the participant sees and presses, for the mirror. It is passed on and never stored."""

    type: Literal["screen"]
    view: dict[str, Any]


FromBrowser = Annotated[Hello | Records | Pong | Screen, Field(discriminator="type")]
FROM_BROWSER: TypeAdapter[FromBrowser] = TypeAdapter(FromBrowser)


class Refusal(BaseModel):
    seq: int
    reason: str


class Ack(BaseModel):
    """All of that run up to `stored` is committed. Drop those, and send again from the next."""

    type: Literal["ack"] = "ack"
    run: int
    first: int  # the `seq` with which the batch began, to tell a stale answer from a gap
    stored: int
    refused: list[Refusal] = []  # stored too, but set aside


class ChatLine(BaseModel):
    id: int
    from_staff: bool
    text: str


class Consent(BaseModel):
    version: int
    text: str


# An erasure waits for the PI's review, or is held for the follow-up of a safety answer.
ErasureWait = Literal["in_review", "held"]


class State(BaseModel):
    """All that the server has to tell. It is sent whole on every change, so none is ever missed."""

    type: Literal["state"] = "state"
    version: str = ""
    status: Status
    run: int  # a browser with an earlier run has been replaced
    step: int
    released: bool  # whether that step may begin
    paused: bool
    chat: list[ChatLine]
    order: int = 0  # rises with each order or message from staff, and is answered by a receipt
    consent: Consent | None = None  # the text now in force, until it has been agreed to
    # For a child, these two take its place until both have been agreed to.
    guardian_consent: Consent | None = None
    assent: Consent | None = None
    is_guest: bool = False
    erasure: ErasureWait | None = None
    completion_code: str | None = None
    redirect_url: str | None = None
    bonus: str | None = None
    bonus_points: int | None = None  # if the bonus is paid for points


class Ping(BaseModel):
    """The server keeps the beat, because a background tab's own timers are throttled."""

    type: Literal["ping"] = "ping"
    sent_ms: float
    round_trip_ms: Ms | None  # of the ping before


class Watch(BaseModel):
    """Someone has the mirror open: send the screen now, and each change for the next 10 s."""

    type: Literal["watch"] = "watch"


class Problem(BaseModel):
    """`malformed`: do not repeat it. `retry`: send it again later. `gone`: forget the session."""

    type: Literal["problem"] = "problem"
    code: Literal["malformed", "retry", "gone"]
    message: str


ToBrowser = Annotated[Ack | State | Ping | Watch | Problem, Field(discriminator="type")]


class Begun(BaseModel):
    """The answer to `POST begin`, which starts a new run and ends any earlier one."""

    run: int
    script: Snapshot  # under the name that browsers store it by
    position: Position
    consented: bool
    state: State
