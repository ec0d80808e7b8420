"""Whose each row of a table is. Where a row could be two people's, nobody gets it unasked."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from rlwm.common.words import counted, listed, listing
from rlwm.errors import Doubt, InputError
from rlwm.variables.declaration import USUAL, VISIT, Value, Variable, as_level, column_name
from rlwm.variables.visits import number_visits

CODE = "code"
KEYS = (
    *("participant", "person", "code", "participant_id", "participant_code", "participante"),
    *("codigo", "código", "subject", "subject_id", "subj", "record_id", "prolific_pid"),
    *("prolific_id", "externalreference", "id", "email", "e_mail", "recipientemail", "name"),
    *("nome", "nombre"),
)
"""The usual names of a column that says whose a row is, from the most to the least certain."""
VISITS = (
    *(VISIT, "visit_nr", "visit_number", "visita", "session", "session_nr", "session_number"),
    *("sess", "ses", "sessão", "sesión", "timepoint", "time_point", "redcap_event_name"),
)
# These mean a visit only in a table that has several rows for a person.
_VAGUE_VISITS = ("session_id", "wave", "time", "phase", "occasion", "event")

Whose = tuple[str, int | None]
"""A person, and one of their visits or else None for all of them."""


@dataclass(frozen=True)
class Session:
    """`known_as` has the person's other labels by their kind, such as `e-mail address`."""

    label: str
    person: str
    visit: int
    known_as: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Join:
    """How the rows were matched.

    Attributes:
        key, visit: The headings of the columns that name the person and the visit, if any.
        labels: The cells of `key`.
        whose: For each row, or None if it is nobody's.
        by: For each row, the kind of label that it was matched by.
    """

    key: str
    visit: str
    labels: Sequence[str]
    whose: list[Whose | None]
    by: list[str]

    @property
    def is_by_visit(self) -> bool:
        return any(whose and whose[1] is not None for whose in self.whose)

    @property
    def unmatched(self) -> list[str]:
        rows = zip(self.labels, self.whose, strict=True)
        return list(dict.fromkeys(label for label, whose in rows if label and not whose))

    def in_words(self) -> str:
        n_people = len({whose[0] for whose in self.whose if whose})
        columns = listing(filter(None, [self.key, self.visit]))
        kinds = listing(f"the {kind}" for kind in dict.fromkeys(self.by) if kind)
        return (
            f"{sum(map(bool, self.whose)):,} of {counted(len(self.whose), 'row')} match "
            f"{counted(n_people, 'participant')}, by {columns}, with {self.key} taken as {kinds}."
        )


def collect(
    name: str, labels: Sequence[str], owners: Sequence[Whose | None], values: Sequence[Value]
) -> dict[Whose, Value]:
    """A column's values by whose they are. Rows of the same visit must agree."""
    found: dict[Whose, Value] = {}
    for label, whose, value in zip(labels, owners, values, strict=True):
        if whose and value is not None and found.setdefault(whose, value) != value:
            raise InputError(
                f"The table has participant {label} twice, with different values of {name}. "
                "Keep one row for each, or tell the rows apart in a column headed visit."
            )
    return found


def level_of(variable: Variable, values: Mapping[Whose, Value]) -> Variable:
    """With `of` proposed: what is given visit by visit is the visit's, unless it is a usual one."""
    if variable.of:
        return variable
    by_visit = any(visit is not None for _, visit in values)
    is_usual = variable.name in USUAL and not differing(values)
    return variable.changed(of="visit" if by_visit and not is_usual else "person")


def differing(values: Mapping[Whose, Value]) -> list[str]:
    """The people who have several values."""
    theirs = defaultdict(set)
    for (person, _), value in values.items():
        theirs[person].add(value)
    return [person for person, own in theirs.items() if len(own) > 1]


def join(
    table: Mapping[str, Sequence[str]],
    sessions: Sequence[Session],
    *,
    key: str = "",
    by: str = "",
    visit: str | None = None,
    visit_names: Sequence[str] = (),
) -> Join:
    """Match the rows of a table, given as its columns by heading, to the sessions.

    `key` and `visit` name its columns, and `by` the one kind of label that `key` holds. Where they
    are not given, they are proposed. An empty `visit` says that no column names the visit.
    """
    index = _Index(sessions, visit_names)
    key = key or _choose_key(table, index)
    labels = table[key]
    found = index.match(labels, [by] if by else index.kinds)
    if not any(found):
        raise InputError(
            f"No {key} of the table ({listed(list(labels), 3)}) is among the participants "
            f"({listed([session.person for session in sessions], 3)}). Label them alike."
        )
    _require_one_owner(key, labels, found)
    whose = [next(iter(row), None) for row in found]
    if visit is None:
        visit = _choose_visit(table, whose, sessions)
    if visit:
        whose = _at_visits(whose, table[visit], sessions, visit_names)
    elif any(owner and owner[1] is not None for owner in whose):
        # Beside P01-v2, P01 is the label of the first visit, and not of the person.
        first = {
            session.person: session.visit for session in sessions if session.label == session.person
        }
        whose = [owner and (owner[0], owner[1] or first.get(owner[0])) for owner in whose]
    return Join(key, visit, labels, whose, [next(iter(row.values()), "") for row in found])


def _exactly(label: str) -> str:
    return label.strip()


def _loosely(label: str) -> str:
    """Without letter case, accents, leading zeros, or the "sub-" of BIDS."""
    letters = unicodedata.normalize("NFKD", as_level(label).casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"^(sub-)?(0+(?=\d))?", "", plain)


class _Index:
    """Who is meant by each label of each kind."""

    def __init__(self, sessions: Sequence[Session], visit_names: Sequence[str]) -> None:
        people: dict[str, dict[str, set[Whose]]] = defaultdict(lambda: defaultdict(set))
        visits: dict[str, dict[str, set[Whose]]] = defaultdict(lambda: defaultdict(set))
        for session in sessions:
            own = (session.person, session.visit)
            visits[CODE][session.label].add(own)
            endings = [f"v{session.visit}", *visit_names[session.visit - 1 : session.visit]]
            for kind, label in {CODE: session.person, **session.known_as}.items():
                if label:
                    people[kind][label].add((session.person, None))
                    for ending in endings:
                        visits[kind][f"{label}-{ending}"].add(own)
        self.kinds = list(people)
        self._spelled: dict[tuple[str, Callable[[str], str]], dict[str, set[Whose]]] = {}
        for kind in self.kinds:
            for spell in (_exactly, _loosely):
                spelled = self._spelled[kind, spell] = defaultdict(set)
                for label, whose in (visits[kind] | people[kind]).items():
                    spelled[spell(label)] |= whose

    def match(self, labels: Sequence[str], kinds: Sequence[str]) -> list[dict[Whose, str]]:
        """For each row, everyone whom it could be, with the kind of label that says so."""
        found: list[dict[Whose, str]] = [{} for _ in labels]
        for kind in filter(self.kinds.__contains__, kinds):
            exact = [self._spelled[kind, _exactly].get(_exactly(label), set()) for label in labels]
            # 007 is not participant 7 if the table has a 7 as well.
            taken = set[Whose]().union(*exact)
            for row, label, whose in zip(found, labels, exact, strict=True):
                loose = self._spelled[kind, _loosely].get(_loosely(label), set()) - taken
                for owner in sorted(whose or loose, key=str):
                    row.setdefault(owner, kind)
        return found


def _choose_key(table: Mapping[str, Sequence[str]], index: _Index) -> str:
    usual = [heading for name in KEYS for heading in table if column_name(heading) == name]

    def owners(heading: str) -> list[set[str]]:
        return [{person for person, _ in row} for row in index.match(table[heading], index.kinds)]

    def holds_numbers(heading: str) -> bool:
        return all(cell.isdecimal() for cell in map(as_level, table[heading]) if cell)

    found = {heading: own for heading in usual if any(own := owners(heading))}
    if not found:  # a question's number, say, above codes that cannot match by chance
        others = (heading for heading in table if heading not in usual)
        found = {
            heading: own
            for heading in others
            if not holds_numbers(heading) and 2 * sum(map(bool, own := owners(heading))) > len(own)
        }
    if not (found or usual):
        raise Doubt(
            f"The table needs a column participant or person. It has {listed(list(table))}.",
            "Name the one that says whose each row is with --key COLUMN.",
        )
    best = max(found, key=lambda heading: sum(map(bool, found[heading])), default=None)
    if best is None:
        return usual[0]
    rivals = [
        heading
        for heading, own in found.items()
        if any(a and b and not a & b for a, b in zip(own, found[best], strict=True))
    ]
    if usual and usual[0] not in found and holds_numbers(best):  # it may only count the rows
        rivals.append(usual[0])
    if rivals:
        raise Doubt(
            f"Both {best} and {rivals[0]} could say whose each row is, and they disagree.",
            f'Pass --key "{best}" or --key "{rivals[0]}".',
        )
    return best


def _require_one_owner(key: str, labels: Sequence[str], found: list[dict[Whose, str]]) -> None:
    kinds_of: dict[Whose, dict[str, str]] = defaultdict(dict)
    for label, row in zip(labels, found, strict=True):
        if len({person for person, _ in row}) > 1:
            owners = listing(f"the {kind} of {person}" for (person, _), kind in [*row.items()][:3])
            if len(set(row.values())) == 1:
                raise InputError(
                    f"In the column {key}, {label} is {owners}. Use labels that tell them apart."
                )
            raise Doubt(
                f"In the column {key}, {label} is {owners}. Choose what the rows name people by."
            )
        for whose, kind in row.items():
            kinds_of[whose][kind] = label
    for (person, _), kinds in kinds_of.items():
        if len(set(map(_loosely, kinds.values()))) > 1:
            both = listing(f"{label} by the {kind}" for kind, label in kinds.items())
            raise Doubt(
                f"Two rows could be {person}'s: {both}. Choose what the rows name people by."
            )


def _choose_visit(
    table: Mapping[str, Sequence[str]], whose: list[Whose | None], sessions: Sequence[Session]
) -> str:
    matched = [owner for owner in whose if owner]
    names: tuple[str, ...] = (VISIT,)
    if len(set(matched)) < len(matched):
        names = (*VISITS, *_VAGUE_VISITS)
    elif any(session.visit > 1 for session in sessions):
        names = VISITS
    return next(
        (heading for name in names for heading in table if column_name(heading) == name), ""
    )


def _at_visits(
    whose: list[Whose | None],
    cells: Sequence[str],
    sessions: Sequence[Session],
    visit_names: Sequence[str],
) -> list[Whose | None]:
    """A row whose visit is empty is the person's, and one that names a session keeps that."""
    rows = {
        row: owner[0]
        for row, owner in enumerate(whose)
        if owner and owner[1] is None and cells[row].strip()
    }
    stated = [cells[row] for row in rows]
    numbers, names = number_visits(list(rows.values()), stated, visit_names)
    visits = {session.visit for session in sessions}
    if rows and not visit_names:
        # Of three visits, a table with two names or dates could mean any two.
        is_ranked = bool(names) or not all(as_level(cell).isdecimal() for cell in stated)
        if (is_ranked and set(numbers) != visits) or min(numbers) < min(visits):
            raise Doubt(
                f"The table has the visits {listed(list(dict.fromkeys(stated)), 6)}, and the "
                f"participants have {listed([str(visit) for visit in sorted(visits)], 6)}.",
                "Name every visit in its order with --visits FIRST,SECOND.",
            )
    at = {row: (person, n) for (row, person), n in zip(rows.items(), numbers, strict=True)}
    return [at.get(row, owner) for row, owner in enumerate(whose)]
