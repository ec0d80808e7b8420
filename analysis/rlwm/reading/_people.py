"""Whose each trial is, and of which phase."""

import itertools
import re

import numpy as np

from rlwm.common.words import listed
from rlwm.errors import InputError
from rlwm.reading._columns import Rows, joined
from rlwm.reading._names import phase_named
from rlwm.reading.cells import Array, Column, Labels, NoTrialsError, as_label, quoted
from rlwm.trials import PHASES

PRACTICE, LEARNING, TEST = range(len(PHASES))
UNKNOWN = -1
TRUTH = dict.fromkeys(
    ["1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro"], 1.0
)
TRUTH |= dict.fromkeys(["0", "false", "f", "no", "n", "falsch", "faux", "falso"], 0.0)

# The last is the weakest: beside another number, s1 or p1 may be a session or a part.
_IDS_IN_NAMES = (
    r"(?<![a-z])(?:id|subject|subj|sub|participant|pp)[-_ ]?(\d+)(?![a-z\d])",
    r"(?<![a-z])sub-([a-z\d]+)",
    r"^\D*(?<![a-z])[ps][-_ ]?(\d+)(?![a-z])\D*$",
)
BY_FILE = "take the participant from the file's name with --column participant="


def participants(rows: Rows) -> Labels:
    if "person" in rows.roles and "participant" not in rows.names.given:
        rows.roles.setdefault("participant", rows.roles["person"])
    column = rows.roles.get("participant")
    if column is None:
        rows.report.notes.append("No column names the participant, so the file or sheet does.")
        return Labels(np.zeros(len(rows.numbers), np.int64), [_named_by_file(rows)])
    people = column.spelled(str if rows.is_written_by_us else _participant_label)
    n_blank = (people.codes < 0).sum()
    column.refuse(
        people.codes < 0,
        f"every trial needs one, and it is blank on {n_blank:,} of {len(people.codes):,}. "
        f"Fill it in, name another column with --column participant=NAME, or {BY_FILE}",
    )
    if not rows.is_written_by_us:
        if len(people.names) > max(10, len(people.codes) / 2):
            raise InputError(
                f"{rows.file}: {column.name} differs on most rows, so it cannot be the "
                f"participant. Name another column with --column participant=NAME, or {BY_FILE}"
            )
        first_spelling = {name.casefold(): name for name in reversed(people.names)}
        column.refuse(
            people.map(lambda name: first_spelling.get(name.casefold(), "") != name, bool),
            "an earlier row has it in other letter case. Spell each participant one way.",
        )
    return people


def _named_by_file(rows: Rows) -> str:
    label = rows.table.label
    if "participant" not in rows.names.given and re.search(r"(?i)block[-_ ]?\d+$", label):
        raise InputError(
            f"{rows.file} seems to hold one block, and no column names the participant. Join each "
            f"participant's blocks in one file, or {BY_FILE}"
        )
    for pattern, part in itertools.product(_IDS_IN_NAMES, reversed(label.split("/"))):
        if found := re.search(pattern, part, re.IGNORECASE):
            return found[1]
    return label


def _participant_label(text: str) -> str:
    return re.sub(r"^(\d+)[.,]0$", r"\1", text) if as_label(text) else ""


def by_visit(rows: Rows, people: Labels) -> tuple[Labels, dict[str, Array]]:
    """Make each session of a person a participant of its own, and say whose it is.

    The report gets the visits' names, which are numbered once every file has been read.
    """
    column, owner = rows.roles.get("visit"), rows.roles.get("person")
    sessions = joined(people.codes, column.labels.codes) if column else people.codes
    first = np.unique(sessions, return_index=True)[1]
    person = people.map(str, object)
    is_split = len(first) > len(people.names)
    if owner and owner is not rows.roles.get("participant") and _is_steady(owner, sessions):
        person = owner.spelled(_participant_label).map(str, object)
    else:
        rows.roles.pop("person", None)
    if column and is_split:
        column.refuse(~column.filled, "other trials have one. To ignore it, pass --column visit=")
        labels = people.map(str, object)
        people = Labels(sessions, [f"{labels[row]}-{column.text(row)}" for row in first])
        rows.report.notes.append(f"Each {column.name} of a person is a participant of its own.")
    if column and column.filled.all():
        visits = [(person[row], column.text(row)) for row in first]
        rows.report.visits = dict(zip(people.names, visits, strict=True))
    else:
        rows.roles.pop("visit", None)
    return people, {"person": person} if is_split or "person" in rows.roles else {}


def _is_steady(column: Column, sessions: Array) -> bool:
    return bool(
        column.filled.all() and joined(sessions, column.labels.codes).max() == sessions.max()
    )


def _phase_of(label: str) -> int:
    return PHASES.index(phase) if (phase := phase_named(label)) else UNKNOWN


def _phase_column(rows: Rows) -> Column | None:
    """A column with a vague name, such as `task`, counts only if its values name phases."""
    own, usual, vague = rows.candidates("phase")
    chosen = {as_label(value) for value in rows.options.learning_phases}

    def names_phases(column: Column) -> bool:
        labels = column.labels.names
        return any(label in chosen or _phase_of(label) in (PRACTICE, TEST) for label in labels)

    clear = (column for column in own + usual if column.filled.any())
    return next(clear, None) or next(filter(names_phases, vague), None)


def phases(rows: Rows) -> Array:
    """Each row's index in `PHASES`, or `UNKNOWN` for rows that the user has ruled out."""
    phase = np.full(len(rows.numbers), LEARNING)
    rows.roles.pop("phase", None)
    if column := _phase_column(rows):
        rows.roles["phase"] = column
        phase = _named_phases(column, {as_label(value) for value in rows.options.learning_phases})
    elif rows.options.learning_phases:
        raise InputError(f"{rows.file} has no phase column. Name it with --column phase=NAME.")
    if flag := rows.roles.get("practice"):
        truth = flag.labels.map(lambda label: TRUTH.get(label, np.nan), float)
        problem = "it must be true or false. To ignore it, pass --column practice="
        flag.refuse(flag.filled & np.isnan(truth), problem)
        phase[truth == 1] = PRACTICE
    if block := rows.roles.get("block"):
        named = block.labels.map(_phase_of, int)
        phase = np.where(np.isin(named, (PRACTICE, TEST)), named, phase)
    if not (phase == LEARNING).any():
        marks = rows.roles.get("phase") or flag or block or rows.roles["action"]
        advice = "A test phase is read only with its learning trials, in the same file."
        if (phase == UNKNOWN).any():
            advice = "If one of these is the learning phase, pass it with --learning-phase."
        raise NoTrialsError(
            f"{rows.file} has no learning trials: {marks.name} is only "
            f"{listed([quoted(label) for label in marks.labels.names], 6, 62)}.",
            advice if (phase != PRACTICE).any() else "",
        )
    return phase


def _named_phases(column: Column, chosen: set[str]) -> Array:
    phase = column.labels.map(_phase_of, int)
    if chosen:
        others = np.where(phase == LEARNING, UNKNOWN, phase)
        return np.where(column.labels.map(chosen.__contains__, bool), LEARNING, others)
    settle = "Pass each value that marks learning trials with --learning-phase."
    if (phase == LEARNING).any():
        column.refuse(phase == UNKNOWN, f"it must name practice, learning or test. {settle}")
    training = column.labels.map(lambda label: "train" in label, bool) & (phase == LEARNING)
    if ((phase == LEARNING) & ~training).any():
        column.refuse(training, f"that may mean practice or learning. {settle}")
    return phase
