"""Which rows of a list are people whom the study has already.

Relatives share addresses and strangers share names, so it takes the name and no contact that
differs. Each person answers for one row, so that a namesake in the same list is someone else.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from rlwm.common.words import fold
from rlwm_lab.services.schedule.entries import Entry
from rlwm_lab.tables.studies import Identity


def newcomers(
    entries: Sequence[Entry], people: Iterable[Sequence[Any]]
) -> tuple[list[Entry], list[tuple[Entry, Identity]]]:
    """The rows to add, and the others with who they are.

    `people` are codes with identities, whose empty names and contacts get filled in.
    """
    known = []
    named: dict[str, list[tuple[str, Identity]]] = defaultdict(list)
    for code, identity in people:
        named[fold(identity.name)].append((code, identity))
    nameless = {
        key: person for code, person in named[""] for key in (code, *_contacts(person)) if key
    }
    taken: set[Identity] = set()
    # First those whom a code or a contact makes certain, among them a row that is there twice.
    doubtful = []
    for entry in entries:
        code, who = entry.invitee.code, entry.invitee.identity
        alike = [
            person
            for theirs, person in named[fold(who.name)]
            if _is_same(code, who, theirs, person)
        ]
        # A list that was first imported without its names gives them now.
        unnamed = (nameless.get(key) for key in ([code] if code else _contacts(who)))
        alike += [
            person
            for person in unnamed
            if person and person not in taken and not _differ(who, person)
        ]
        if alike:
            taken.add(_complete(alike[0], who))
            known.append((entry, alike[0]))
        else:
            doubtful.append(entry)
            taken.add(who)
            named[fold(who.name)].append((code, who))
    new = []
    for entry in doubtful:
        who, name = entry.invitee.identity, fold(entry.invitee.identity.name)
        free = (
            person for _, person in named[name] if person not in taken and not _differ(who, person)
        )
        if name and not entry.invitee.code and (found := next(free, None)):
            taken.add(_complete(found, who))
            known.append((entry, found))
        else:
            new.append(entry)
    return new, known


def _contacts(who: Identity) -> tuple[str, str]:
    return who.email.lower(), "".join(filter(str.isdigit, who.phone))


def _differ(first: Identity, other: Identity) -> bool:
    """By e-mail if both have one, as phones are shared and changed more often."""
    both = [(a, b) for a, b in zip(_contacts(first), _contacts(other), strict=True) if a and b]
    return bool(both) and both[0][0] != both[0][1]


def _is_same(code: str, who: Identity, their_code: str, other: Identity) -> bool:
    shares = any(a and a == b for a, b in zip(_contacts(who), _contacts(other), strict=True))
    return (code == their_code if code else shares) and not _differ(who, other)


def _complete(known: Identity, row: Identity) -> Identity:
    known.name = known.name or row.name
    known.email, known.phone = known.email or row.email, known.phone or row.phone
    return known
