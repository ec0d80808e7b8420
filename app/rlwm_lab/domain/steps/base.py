"""What a kind of step can say about itself. Intake, the board, forms, exports and bots ask it."""

from collections.abc import Sequence
from random import Random
from typing import Any, ClassVar, NamedTuple, Protocol, Self

from pydantic import BaseModel, ConfigDict

from rlwm.design import Design
from rlwm.plan import Block, Plan
from rlwm_lab.domain.events import Event
from rlwm_lab.domain.progress import Position, Progress
from rlwm_lab.domain.questionnaires import Questionnaire
from rlwm_lab.domain.records import Measured, Refused
from rlwm_lab.domain.views import Scene, View, page

READING_MS = 3000  # a bot's


class TrialTable(NamedTuple):
    """Where a step's trials are stored, the name of their export, and its first columns."""

    stored: str
    exported: str
    leading: tuple[str, ...]


class Taken(NamedTuple):
    """A trial that has been accepted. `missed` is None where no key was wanted."""

    row: dict[str, Any]
    missed: bool | None
    is_learning: bool = False
    events: Sequence[Event] = ()


class Player(Protocol):
    """A bot, as a step sees it."""

    plan: Plan
    position: Position

    @property
    def rng(self) -> Random:
        """Its own source of chance."""

    def add(self, kind: str, **fields: object) -> None:
        """Send a record."""

    async def show(self, view: View, ms: float | tuple[int, int]) -> None:
        """For that long, or for a time drawn from that range."""

    async def before_trial(self, n_learned: int | None = None) -> None:
        """Heeds a pause. Incidents happen after a given number of the learning step's trials."""

    def introduce(self) -> None:
        """Consent, and state a name and a computer."""

    def choose(self, picture: str, block: Block, *, is_test: bool) -> tuple[int, float]:
        """The action, and its RT in ms."""

    def learn(self, picture: str, action: int, feedback: int) -> None:
        """Take in what the screen said of that action."""

    def improvise(self, folder: str, settings: dict[str, float]) -> list[dict[str, object]]:
        """The records that a lab's own step says that a bot would make."""

    def react(self, wanted: bool) -> float | None:
        """The RT of a simple press, or None for none."""


class Step(BaseModel):
    """A step of a study. A subclass's fields that have a title are settings in the form."""

    # Stored steps have an empty setting of another kind.
    model_config = ConfigDict(frozen=True, extra="ignore")

    kind: str
    needs_release: bool = False
    visits: tuple[int, ...] = ()  # those that have it; if empty, all

    name: ClassVar[str]  # on the board
    description: ClassVar[str]  # in the settings
    is_task: ClassVar[bool] = True  # else it is fixed as the first or the last step
    is_required: ClassVar[bool] = False
    may_repeat: ClassVar[bool] = False
    follows: ClassVar[type["Step"] | None] = None
    is_elsewhere: ClassVar[bool] = False  # the participant is expected to leave our page
    is_timed: ClassVar[bool] = True  # else its trials need no focus, and have no replay
    answers: ClassVar[str] = "keys"  # or "space": what its timed trials are answered with
    reading_s: ClassVar[float] = 30  # a guess at the time apart from its trials
    record: ClassVar[type[Measured] | None] = None
    table: ClassVar[TrialTable | None] = None

    @property
    def key(self) -> str:
        """What tells its kind from the others, in the form and in the lab book."""
        return self.kind

    def setting(self, field: str) -> object:
        """What a field of the form shows."""
        return getattr(self, field, "")

    def columns(self) -> list[tuple[str, str]]:
        """The scores that it adds to the table of sessions, with their meanings."""
        return []

    def check(self) -> None:
        """Raise `InputError` if a study may not be given these settings."""

    def is_in(self, design: Design) -> bool:
        """Sessions pass over a step that the design leaves empty."""
        return True

    def is_at(self, visit: int) -> bool:
        return visit in self.visits or not self.visits

    @classmethod
    def choices(cls, questionnaires: Sequence[Questionnaire]) -> dict[str, list[str]]:
        """For settings that are chosen from a list. With an empty one, the kind is not offered."""
        return {}

    def among(self, earlier: Sequence["Step"], questionnaires: Sequence[Questionnaire]) -> Self:
        """The step with what it takes from the rest of the procedure, or `InputError`."""
        return self

    def for_session(self, label: str) -> Self:
        return self

    def trials(self, plan: Plan, position: Position) -> tuple[int, int]:
        """Those behind us, and those in all."""
        return 0, 0

    def trial_ms(self, plan: Plan, rt_ms: float) -> float:
        """The length of a trial for someone with this mean RT."""
        return 0

    def place(self, plan: Plan, position: Position) -> str:
        """Where in the step someone is, for the board."""
        return ""

    def take(self, record: Measured, plan: Plan, progress: Progress) -> Taken:
        """Score the next trial of the plan and move past it, or raise `Refused`."""
        raise Refused("this is not the next trial of the plan; this step has no more")

    @classmethod
    def replay(cls, plan: Plan, trial: Any) -> Scene:
        """A row of its table as the screens that were seen."""
        raise NotImplementedError

    async def play(self, bot: Player) -> None:
        await bot.show(page(self.kind), READING_MS)
