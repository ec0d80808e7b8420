"""Which of a file's columns plays which role, and which of its rows are trials."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from rlwm.common.words import listed
from rlwm.errors import InputError
from rlwm.reading._names import USUAL, Names, keyboard_of, phase_named, plural_of
from rlwm.reading._report import FileReport, Options
from rlwm.reading._spreadsheets import plain
from rlwm.reading.cells import Array, Column, NoTrialsError, Table
from rlwm.trials import REQUIRED

MOST_PRESENTATIONS = 40
SCORES = ("correct", "correct_action", "reward")
# A wrong choice for the other roles shows up when columns are held against each other.
_MUST_AGREE = ("participant", "set_size", "correct_action", "action", "correct", "rt_ms")


@dataclass(frozen=True)
class Rows:
    """Some rows of a file, and all that the steps of reading share."""

    table: Table
    names: Names
    options: Options
    report: FileReport
    roles: dict[str, Column]

    @property
    def file(self) -> str:
        return self.table.name

    @property
    def numbers(self) -> Array:
        return self.table.columns[0].rows

    @property
    def is_ours(self) -> bool:
        """Whether the file has the columns of our own trial table."""
        found = {role for role, column in self.roles.items() if plain(column.name) == plain(role)}
        return found >= {*REQUIRED} and not found.isdisjoint(["phase", "n_actions"])

    @property
    def is_written_by_us(self) -> bool:
        """Such a file is taken at its word, even on a participant named NA or a robot's times."""
        return self.is_ours and {"phase", "n_actions", "rt_ms"} <= set(self.table.header)

    def candidates(self, role: str) -> list[list[Column]]:
        tiers = self.names.tiers(self.table.header, role)
        columns = [[self.table.columns[index] for index in tier] for tier in tiers]
        if role in self.names.given:
            return columns
        return [[column for column in tier if self._may_be(role, column)] for tier in columns]

    def _may_be(self, role: str, column: Column) -> bool:
        if keyboard := keyboard_of(column.name):
            # A score and a time are those of the keyboard that gave the response.
            if role == "action" or "action" not in self.roles:
                return True
            ours = keyboard_of(self.roles["action"].name)
            return keyboard == ours if ours else keyboard.startswith("key_resp")
        # A plural that never changes is a setting, such as the number of blocks.
        return role == "participant" or not plural_of(column.name) or len(column.labels.names) > 1

    def take(self, which: Array) -> "Rows":
        if which.dtype == bool and which.all():
            return self
        taken = {column: column.take(which) for column in self.table.columns}
        roles = {role: taken[column] for role, column in self.roles.items()}
        return replace(self, table=replace(self.table, columns=list(taken.values())), roles=roles)

    def with_roles_of(self, part: "Rows") -> "Rows":
        """These rows, with the roles that were settled on a part of them."""
        same = dict(zip(part.table.columns, self.table.columns, strict=True))
        return replace(self, roles={role: same[column] for role, column in part.roles.items()})

    def without(self, unwanted: Array, reason: str) -> "Rows":
        self.report.leave_out(unwanted.sum(), reason)
        return self.take(~unwanted)


def trial_rows(table: Table, names: Names, options: Options) -> Rows:
    """Give the columns their roles, and leave out instructions, fixations and the like."""
    rows = Rows(
        table,
        names,
        options,
        FileReport(table.name, header=table.header, notes=list(table.notes)),
        {},
    )
    _check_header(rows)
    rows = _without_other_keyboards(rows)
    tiers = (tier for role in SCORES for tier in rows.candidates(role))
    filled = (np.any([column.filled for column in tier], axis=0) for tier in tiers)
    scored = next((cells for cells in filled if cells.any()), None)
    if scored is None:
        raise NoTrialsError(f"{table.name} has no learning trials: no row has a scored response.")
    for role in USUAL:
        if column := _choose(rows, role, scored):
            rows.roles[role] = column
    if not rows.is_ours:
        columns = rows.table.columns
        used = [c for c in columns if names.is_known(c.name) or c in rows.roles.values()]
        rows = replace(rows, table=replace(table, columns=used))
    return rows.without(~_is_trial(rows), "without a trial")


def _check_header(rows: Rows) -> None:
    header = [name for name in rows.table.header if name]
    has = f"Its columns are: {listed(header)}."
    absent = [role for role in ("stimulus", "action") if not any(rows.candidates(role))]
    if not any(any(rows.candidates(role)) for role in SCORES):
        absent.append("correct")

    def refusal(cause: str, advice: str) -> InputError:
        # One missing column is a fault in a file of trials, which no folder may pass over.
        return NoTrialsError(cause, advice) if len(absent) > 1 else InputError(f"{cause} {advice}")

    for role, theirs in rows.names.given.items():
        if theirs and not any(rows.candidates(role)):
            raise refusal(f"{rows.file} has no column {theirs} (--column {role}={theirs}).", has)
    if absent:
        needs = " or ".join(f"{role} ({USUAL[role].meaning})" for role in absent)
        options = " ".join(f"--column {role}=NAME" for role in absent)
        raise refusal(f"{rows.file} has no column for {needs}.", f"Name it with {options}. {has}")


def _without_other_keyboards(rows: Rows) -> Rows:
    """In PsychoPy, practice and the test often have keyboards of their own, named after them."""
    boards = {column: keyboard_of(column.name) or "" for column in rows.table.columns}
    chosen = keyboard_of(rows.names.given.get("action", ""))
    others = {
        board
        for board in boards.values()
        if board != chosen and phase_named(board) in ("practice", "test")
    }
    main = [c for c in chain(*rows.candidates("action")) if boards[c] not in others]
    main = [column for column in main if not _is_idle(column, column.filled)]
    if not (others and main):
        return rows
    theirs = np.any([c.filled for c, board in boards.items() if board in others], axis=0)
    ours = np.any([column.filled for column in main], axis=0)
    # Some call the task itself the test.
    if (ours & theirs).any() or ours.sum() <= theirs.sum():
        return rows
    kept = [column for column, board in boards.items() if board not in others]
    rows = replace(rows, table=replace(rows.table, columns=kept))
    return rows.without(theirs, f"answered on {listed(sorted(others))}")


def _choose(rows: Rows, role: str, scored: Array) -> Column | None:
    tiers = rows.candidates(role)
    if role == "action":
        # A keyboard that only ever takes one key is there to go on to the next screen.
        idle = [c for tier in tiers for c in tier if keyboard_of(c.name) and _is_idle(c, scored)]
        if len(idle) < sum(map(len, tiers)):
            tiers = [[column for column in tier if column not in idle] for tier in tiers]
    for tier in tiers:
        if filled := [column for column in tier if (column.filled & scored).any()]:
            if role in _MUST_AGREE:
                require_agreement(role, filled)
            return filled[0]
    # An empty column is no column, but for those whose absence must not pass unnoticed.
    needed = role in ("participant", "stimulus", "action")
    return next((column for tier in tiers for column in tier if needed), None)


def _is_idle(column: Column, scored: Array) -> bool:
    return len(column.take(scored).labels.names) < 2


def require_agreement(role: str, columns: list[Column]) -> None:
    first = columns[0]
    for other in columns[1:]:
        both = first.filled & other.filled
        if not both.any() or not _say_the_same(role, first.take(both), other.take(both)):
            raise InputError(
                f"{first.file}: both {first.name} and {other.name} could be {role} "
                f"({USUAL[role].meaning}), and they differ. "
                + (
                    "Rename one of them."
                    if first.name == other.name
                    else f"Pass --column {role}={first.name} or --column {role}={other.name}."
                )
            )


def _say_the_same(role: str, first: Column, other: Column) -> bool:
    if role == "rt_ms":
        timed = (first.numbers > 0) & (other.numbers > 0)
        a, b = (np.clip(column.numbers[timed], 0, 1e12) for column in (first, other))
        scales = ((1, 1), (1000, 1), (1, 1000))
        return any(np.allclose(a * i, b * j, rtol=0.01) for i, j in scales)
    n_pairs = len(pd.unique(joined(first.labels.codes, other.labels.codes)))
    return n_pairs == len(first.labels.names) == len(other.labels.names)


def joined(*codes: Array) -> Array:
    """One code for each combination of some codes, from 0 in order of first appearance."""
    result = np.zeros(len(codes[0]), np.int64)
    for part in codes:
        result = pd.factorize(result * (int(part.max(initial=0)) + 2) + part + 1)[0]
    return result


def _is_trial(rows: Rows) -> Array:
    """A miss may have no more than its stimulus, so it is known by looking like answered rows."""
    stimulus, roles = rows.roles["stimulus"], rows.roles
    has_score = np.any([roles[role].filled for role in SCORES if role in roles], axis=0)
    in_block = roles["block"].filled if "block" in roles else np.True_
    answered = roles["action"].filled & has_score & (stimulus.filled | in_block)
    if rows.is_ours:
        return np.asarray(answered | stimulus.filled | (in_block & roles["trial"].filled))
    like_answered = np.isin(stimulus.labels.codes, stimulus.labels.codes[answered])
    marked = roles["correct"].filled if "correct" in roles else np.False_
    # Feedback screens may repeat the score, and come more often than a picture can.
    rare = np.bincount(stimulus.labels.codes + 1)[stimulus.labels.codes + 1] <= MOST_PRESENTATIONS
    missed = ~answered & stimulus.filled & in_block & (like_answered | (marked & rare))
    for column in rows.table.columns:
        if plain(column.name) == "trialtype":
            missed &= np.isin(column.labels.codes, column.labels.codes[answered])
    shown = stimulus.labels.codes[answered | missed]
    echoes = (np.diff(shown) == 0) & np.diff(missed[answered | missed])
    if echoes.sum() >= 0.9 * answered.sum() > 20:
        problem = "nearly every trial has such a second row. Keep one row a trial."
        roles["action"].refuse(missed, f"this cannot be a miss: {problem}")
    return np.asarray(answered | missed)
