"""What the user may settle before reading, and what was assumed in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from rlwm.common.words import counted, listed
from rlwm.errors import InputError
from rlwm.variables.visits import VISIT_NAME

RT_UNITS = {"ms": "milliseconds", "s": "seconds"}


@dataclass(frozen=True)
class Options:
    """Each field is the option of the same name in the commands."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name to the file's name. An empty name says that the file has no such column."""
    rt_unit: str | None = None
    keys: Sequence[str] = ()
    """The keys on offer as the file writes them. The first becomes action 1."""
    learning_phases: Sequence[str] = ()
    """The values of the phase column that mark learning trials."""
    practice_blocks: int = 0
    """How many of each participant's first blocks are practice, where the file does not say."""

    visits: Sequence[str] = ()
    """The names of the visits, from first to last."""

    def __post_init__(self) -> None:
        if self.rt_unit is not None and self.rt_unit not in RT_UNITS:
            raise InputError(f'--rt-unit is "{self.rt_unit}", but it must be ms or s.')


@dataclass
class FileReport:
    """What was understood of one file, or of one sheet."""

    name: str
    columns: dict[str, str] = field(default_factory=dict)
    """Our name to the file's name."""
    header: list[str] = field(default_factory=list)
    n_participants: int = 0
    n_trials: int = 0
    n_missed: int = 0
    rt_unit: str | None = None
    """`None` when the file has no response times."""
    keys: list[list[str]] = field(default_factory=list)
    """Each set of keys on offer, in the order of their numbers. Most files have one."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many rows were left out for each reason."""
    notes: list[str] = field(default_factory=list)
    visits: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each participant's person and the name of their visit, where the file gives one."""
    persons: list[str] = field(default_factory=list)
    """The person of each session."""

    def leave_out(self, count: int, reason: str) -> None:
        if count:
            self.left_out[reason] = self.left_out.get(reason, 0) + int(count)

    def assumptions(self) -> list[str]:
        """The sentences that hold for the whole layout, and so are alike in a folder's files."""
        pairs = [f"{ours}={theirs}" for ours, theirs in self.columns.items() if ours != theirs]
        columns = ", ".join(pairs) + ("; the rest" if len(pairs) < len(self.columns) else "")
        if len(pairs) < len(self.columns):
            columns = f"{columns if pairs else 'all'} under our own names"
        return [
            f"Columns: {columns}.",
            f"Response times are in {RT_UNITS[self.rt_unit]}."
            if self.rt_unit
            else "There are no response times, so analyses that need them are left out.",
            *(f"{len(keys)} keys, numbered in this order: {listed(keys)}." for keys in self.keys),
        ]


@dataclass(frozen=True)
class Reading:
    """The trial table of some files, and how it came about."""

    trials: pd.DataFrame
    files: list[FileReport]
    skipped: list[str]
    """Why each other file of a folder or zip was passed over."""

    @property
    def visit_names(self) -> list[str]:
        """Of visit 1, 2 and so on, if the files name them."""
        if VISIT_NAME not in self.trials:
            return []
        names = self.trials.groupby("visit")[VISIT_NAME].first().dropna().to_dict()
        return [names.get(n, str(n)) for n in range(1, int(self.trials["visit"].max()) + 1)]

    def describe(self) -> str:
        """All that was assumed, in plain text. Files that were read alike share a paragraph."""
        alike: dict[tuple[str, ...], list[FileReport]] = {}
        for report in self.files:
            alike.setdefault(tuple(report.assumptions()), []).append(report)
        lines = []
        for assumptions, reports in alike.items():
            lines.append(_headline(reports))
            lines += [f"  {line}" for line in (*assumptions, *_particulars(reports))]
        return "\n".join(lines + [f"Passed over: {reason}" for reason in self.skipped])


def _headline(reports: list[FileReport]) -> str:
    persons = [person for report in reports for person in report.persons]
    who = counted(len(set(persons)), "participant")
    if len(set(persons)) < len(persons):
        who += f" with {len(persons):,} visits"
    return (
        f"{listed([report.name for report in reports], most=2, width=1000)}: {who}, "
        f"{counted(sum(report.n_trials for report in reports), 'trial')}, "
        f"{sum(report.n_missed for report in reports):,} missed."
    )


def _particulars(reports: list[FileReport]) -> list[str]:
    total = FileReport("")
    notes: dict[str, list[str]] = {}
    for report in reports:
        for reason, count in report.left_out.items():
            total.leave_out(count, reason)
        for note in report.notes:
            notes.setdefault(note, []).append(report.name)
    lines = [
        note if len(names) == len(reports) else f"{listed(names, most=2, width=1000)}: {note}"
        for note, names in notes.items()
    ]
    return lines + [f"Left out: {counted(n, 'row')} {why}." for why, n in total.left_out.items()]
