"""Runs of rows, and the blocks of a file that does not number them."""

import numpy as np
import pandas as pd

from rlwm.errors import InputError
from rlwm.reading._columns import MOST_PRESENTATIONS, Rows, joined
from rlwm.reading._people import BY_FILE
from rlwm.reading.cells import Array, Column, NoTrialsError

# Published designs stay well within these, so a block beyond them is several blocks run together.
MOST_STIMULI = 12
_USUAL_PRESENTATIONS = 15
_MOST_TRIALS = 1_000


def pictures(rows: Rows) -> Array:
    """A code for each distinct picture."""
    found = (rows.roles.get(role) for role in ("picture_set", "stimulus"))
    return joined(*(column.labels.codes for column in found if column))


def changes(*arrays: Array) -> Array:
    """True on the first row, and wherever one of the arrays differs from the row before."""
    return np.concatenate([[True], np.any([a[1:] != a[:-1] for a in arrays], axis=0)])


def count_within(groups: Array) -> Array:
    return pd.Series(groups).groupby(groups).cumcount().to_numpy() + 1


def count_distinct(groups: Array, values: Array) -> Array:
    """The number of distinct values in each group."""
    return np.bincount(groups[np.unique(joined(groups, values), return_index=True)[1]])


def ever_restarts(counter: Column, person: Array) -> bool:
    return bool(joined(person, counter.labels.codes).max() < len(person) - 1)


def nth_block(person: Array, starts: Array) -> Array:
    return np.asarray(count_within(person[starts])[np.cumsum(starts) - 1])


def is_mixed(values: Array) -> bool:
    """Whether what should last for a block changes from trial to trial."""
    return bool(changes(values)[1:].sum() > max(5, 0.2 * len(values)))


def only_a_test(rows: Rows, sign: str, advice: str) -> NoTrialsError:
    cause = f"{rows.file} has no learning trials that can be found: {sign}, as in a test phase."
    return NoTrialsError(cause, advice)


def unnumbered_blocks(rows: Rows, person: Array) -> tuple[Array, Array]:
    counter = rows.roles.get("trial")
    order = np.argsort(person, kind="stable")
    if counter and not ever_restarts(counter, person):
        order, counter = np.lexsort((counter.numbers, person)), None
    rows, person = rows.take(order), person[order]
    picture = joined(person, pictures(rows))
    size = rows.roles["set_size"].numbers if "set_size" in rows.roles else np.zeros(len(person))
    runs = _new_pictures(picture, size)
    # Labels that are used again in every block would make a whole session one long run.
    is_one_run = not (runs & ~changes(person)).any()
    reused = is_one_run and (counter or np.bincount(picture).max() > _USUAL_PRESENTATIONS)
    ways = {} if reused else {"A block is a run of pictures that appear nowhere else.": runs}
    if counter:
        restarts = np.diff(counter.numbers[order], prepend=np.inf) <= 0
        ways[f"A block begins where {counter.name} restarts."] = restarts
    ways = {note: starts | changes(person) for note, starts in ways.items()}
    ways = {note: starts for note, starts in ways.items() if _plausible(starts, picture, size)}
    settle = "Name the column of block numbers with --column block=NAME."
    if not ways and _looks_like_test(person, picture, size):
        raise only_a_test(rows, "the pictures of many blocks are mixed", settle)
    if not ways and (sizes := rows.roles.get("set_size")) and rows.names.fits(sizes.name, "block"):
        raise InputError(
            f"{rows.file}: the numbers in {sizes.name} come again, so they seem to be set sizes, "
            "and nothing else shows where blocks begin. If the file holds several people, name "
            f"their column with --column participant=NAME. Otherwise: {settle}"
        )
    if not ways:
        raise InputError(
            f"{rows.file} has no column for block, and neither a trial counter nor the pictures "
            f"show where blocks begin. {settle}"
        )
    _refuse_several_people_as_one(rows)
    note, starts = ways.popitem()
    if counter and ways:
        problem = f"the pictures put the start of a block elsewhere. {settle}"
        rows.roles["trial"].refuse(starts != ways.popitem()[1], problem)
    rows.report.notes.append(note)
    return order, nth_block(person, starts)


def _refuse_several_people_as_one(rows: Rows) -> None:
    """Without block numbers that come again, nothing else shows where the next person begins."""
    named = "participant" in rows.roles or "participant" in rows.names.given
    if not named and len(rows.numbers) > _MOST_TRIALS:
        raise InputError(
            f"{rows.file} has no column for participant, and {len(rows.numbers):,} trials are many "
            f"for one. Name the column with --column participant=NAME, or {BY_FILE}"
        )


def _new_pictures(picture: Array, size: Array) -> Array:
    """Where no earlier picture comes again, and the block so far has shown all of its own."""
    index = np.arange(len(picture))
    last = np.zeros(picture.max() + 1, np.int64)
    last[picture] = index
    breaks = np.flatnonzero(np.maximum.accumulate(last[picture]) == index) + 1
    seen = np.maximum.accumulate(picture) + 1
    starts, first = np.zeros(len(picture), bool), 0
    for start in breaks[:-1]:
        n_pictures = seen[start - 1] - picture[first]
        complete = n_pictures >= size[first] and start - first > n_pictures
        if complete or size[start] != size[first]:
            starts[start], first = True, start
    return starts


def _plausible(starts: Array, picture: Array, size: Array) -> bool:
    """One picture too many passes here, to be refused later with its row."""
    block = np.cumsum(starts) - 1
    n_pictures = count_distinct(block, picture)
    presentations = np.bincount(block) / n_pictures
    return bool(
        not (changes(size) & ~starts).any()
        and (n_pictures <= np.where(size[starts], size[starts] + 1, MOST_STIMULI)).all()
        and np.median(presentations) >= 2
        and presentations.max() <= MOST_PRESENTATIONS
    )


def _looks_like_test(person: Array, picture: Array, size: Array) -> bool:
    first_rows = count_within(person) <= 4 * MOST_STIMULI
    variety = count_distinct(person[first_rows], picture[first_rows])
    return bool(np.median(variety) > 1.5 * MOST_STIMULI or is_mixed(size))
