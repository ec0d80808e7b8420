"""Which of a person's visits came first, from the names that a file gives them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rlwm.common.words import fold, listed
from rlwm.errors import Doubt
from rlwm.variables.declaration import as_level

VISIT_NAME = "visit_name"
"""The column in which the reader of trial files keeps names such as pre and post."""
AS_LISTED = "as-listed"
"""In place of an order: each person's visits are in the order of the rows or files."""

# From the earliest to the latest, in English, Portuguese and Spanish, as `fold` spells them.
_STAGES = (
    "screening triagem",
    "baseline base bl pre pretest preteste pretreatment before antes first test teste",
    "mid midpoint during",
    "post pos posttest posteste postest posttreatment after depois despues second retest reteste",
    "followup fu third seguimento seguimiento",
)
_STAGE_OF = {word: stage for stage, words in enumerate(_STAGES) for word in words.split()}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d.*")


def visit_order(names: Sequence[str], order: Sequence[str] = ()) -> list[str]:
    """The names from first to last. Without an `order`, they must leave no doubt of it."""
    distinct = list({name.casefold(): name for name in reversed(names)}.values())[::-1]
    option = "Give their order with --visits FIRST,SECOND."
    if order:
        if unknown := [
            name for name in distinct if name.casefold() not in map(str.casefold, order)
        ]:
            known = listed(list(order), 12)
            raise Doubt(f'The visit "{unknown[0]:.60}" is not one of {known}.', option)
        return list(order)
    # REDCap ends an event's name with its arm.
    plain = {name: re.sub(r"(?i)_arm_\d+$", "", name) for name in distinct}
    numbered = {name: re.fullmatch(r"(\D*)(\d{1,9})(\D*)", text) for name, text in plain.items()}
    if len({found and (fold(found[1]), fold(found[3])) for found in numbered.values()}) == 1:
        ranks = {name: int(found[2]) for name, found in numbered.items() if found}
    else:
        ranks = {}
    ranks = ranks or {n: _STAGE_OF[fold(t)] for n, t in plain.items() if fold(t) in _STAGE_OF}
    if len(set(ranks.values())) < len(distinct):
        raise Doubt(f"The order of the visits {listed(distinct, 12)} is not certain.", option)
    return sorted(distinct, key=lambda name: ranks[name])


def number_visits(
    persons: Sequence[str], names: Sequence[str], order: Sequence[str] = ()
) -> tuple[list[int], list[str]]:
    """The number of each session's visit, and the names of visit 1, 2 and so on, if they have any.

    A name has one number for everyone, so someone who missed the first begins with the second.
    """
    names = list(map(as_level, names))
    is_listed = list(order) == [AS_LISTED]
    if is_listed or (not order and all(map(_ISO_DATE.fullmatch, names))):
        theirs = defaultdict(list)
        for person, name in zip(persons, names, strict=True):
            theirs[person].append(name)
        ordered = {person: own if is_listed else sorted(own) for person, own in theirs.items()}
        return [ordered[p].index(name) + 1 for p, name in zip(persons, names, strict=True)], []
    if all(re.fullmatch(r"\d{1,9}", name) for name in names) and not set(names) <= set(order):
        return list(map(int, names)), list(order)
    order = visit_order(names, order)
    numbers = {name.casefold(): number for number, name in enumerate(order, 1)}
    return [numbers[name.casefold()] for name in names], order
