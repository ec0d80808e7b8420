"""What was understood of a file, which staff see and correct before anything is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rlwm.variables import Variable

UNDECIDED, IGNORE = "", "ignore"
NOT_STORED = {IGNORE: "Not stored"}
VARIABLE_ROLES = {"number": "A number", "category": "A category"} | NOT_STORED
MOST_ROWS_SHOWN = 200


@dataclass(frozen=True)
class Choices:
    """What was chosen in the preview's menus. Whatever is absent is proposed.

    Attributes:
        columns: By a column's place in the file: its `role`, whether its `codes` are `missing` or
            `real`, and fields of its declaration.
        by: The kind of label that the key holds.
        visits: The names of the visits, in order.
        store: Whether to store the file, if no doubt is left.
        is_pi: Only a PI exports a variable, or changes one that is declared.
    """

    columns: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    by: str = ""
    visits: Sequence[str] = ()
    store: bool = False
    is_pi: bool = True

    def role(self, place: int, proposed: str) -> str:
        return str(self.columns.get(place, {}).get("role") or proposed)


@dataclass
class Column:
    """`remark` explains the proposal, and a `doubt` must be settled before the file is stored."""

    heading: str
    cells: Sequence[str]
    role: str
    variable: Variable | None = None
    suspects: Sequence[str] = ()
    remark: str = ""
    doubt: str = ""

    @property
    def examples(self) -> list[str]:
        return [cell[:40] for cell in list(dict.fromkeys(filter(None, self.cells)))[:3]]


@dataclass
class Preview:
    """`roles` are those of each column's menu. `rows` tell what becomes of the file's rows."""

    roles: dict[str, str]
    columns: list[Column] = field(default_factory=list)
    summary: str = ""
    doubts: list[str] = field(default_factory=list)
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    kinds: Sequence[str] = ()  # of label that a key may hold
    has_visits: bool = False
    # For files of trials: their headings, and the one that plays each part in our trial table.
    headings: Sequence[str] = ()
    parts: Mapping[str, str] = field(default_factory=dict)

    @property
    def all_doubts(self) -> list[str]:
        return self.doubts + [column.doubt for column in self.columns if column.doubt]
