"""How far a session has come. It is stored with every record, so no process need remember it."""

from dataclasses import dataclass, field
from typing import Literal

from rlwm.checks.live import LiveChecks

Status = Literal["invited", "running", "complete", "stopped", "withdrawn", "declined"]


Cell = bool | float | str | None


@dataclass
class Cells:
    """How many records a lab's own step has made, and the cells of the last."""

    count: int
    last: dict[str, Cell]


@dataclass
class Position:
    """A place in the plan. A browser that takes a session over starts from the server's."""

    block: int = 0  # blocks finished, the practice block among them
    outcomes: list[bool] = field(default_factory=list)  # so far in the present block
    go_no_go: int = 0  # trials done, practice included
    test: int = 0
    items: dict[str, int] = field(default_factory=dict)  # answered, by questionnaire
    own: dict[str, Cells] = field(default_factory=dict)  # by the folder of a lab's own step


@dataclass
class Progress:
    stored: list[int] = field(default_factory=list)  # the last `seq` held of each run
    position: Position = field(default_factory=Position)
    checks: LiveChecks = field(default_factory=LiveChecks)
    points: int = 0  # of the learning blocks, a miss counting as bad feedback
    step_started: bool = False
    on_break: bool = False
    focused: bool = True
    fullscreen: bool = False
    alerting: list[str] = field(default_factory=list)  # the alerts that its trials are raising now

    is_holding: bool = False  # the browser has really paused
    # Ids in the lab book: staff's last order or message, the last to reach the browser, and the
    # last message that it has shown.
    ordered: int = 0
    delivered: int = 0
    shown: int = 0

    def start_afresh(self) -> None:
        """A page that has just loaded has the focus, and is neither in fullscreen nor a break."""
        self.focused, self.fullscreen, self.on_break = True, False, False
        self.is_holding = False
