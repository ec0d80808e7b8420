"""Where the blocks of a file's learning trials begin, their set sizes, and the order of play."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rlwm.errors import InputError
from rlwm.reading._columns import Rows, joined, require_agreement
from rlwm.reading._runs import (
    MOST_STIMULI,
    changes,
    count_distinct,
    count_within,
    ever_restarts,
    is_mixed,
    nth_block,
    only_a_test,
    pictures,
    unnumbered_blocks,
)
from rlwm.reading._sources import natural_order
from rlwm.reading.cells import Array, Column
from rlwm.trials import MAX_SET_SIZE


@dataclass(frozen=True)
class Blocks:
    """`order` puts the rows in the order of play, and the other arrays are in that order."""

    order: Array
    block: Array
    trial: Array
    set_size: Array
    stimulus: Array


def find_blocks(rows: Rows, person: Array) -> Blocks:
    rows.roles["stimulus"].refuse(~rows.roles["stimulus"].filled, "every trial needs a stimulus.")
    _settle_block_column(rows, person)
    _settle_counter(rows)
    if sizes := rows.roles.get("set_size"):
        size = sizes.numbers
        usable = (size >= 1) & (size <= MAX_SET_SIZE) & (size == np.floor(size))
        limits = f"a whole number from 1 to {MAX_SET_SIZE}"
        sizes.refuse(~usable, f"a set size must be {limits}. {_OTHER_SIZES}")
    if "block" in rows.roles:
        order, number = _numbered_blocks(rows, person)
    else:
        order, number = unnumbered_blocks(rows, person)
    rows = rows.take(order)
    block = np.cumsum(changes(person[order], number)) - 1
    set_size = _set_sizes(rows, block)
    presentations = np.bincount(block) / set_size[changes(block)]
    if "phase" not in rows.roles and len(presentations) >= 8 and presentations.max() <= 2:
        advice = "If it is learning, add a column named phase that says so."
        raise only_a_test(rows, "no block shows its pictures more than twice", advice)
    return Blocks(order, number, _trials(rows, block), set_size, _stimuli(rows, block, set_size))


def _trials(rows: Rows, block: Array) -> Array:
    """From 1 in each block. Gaps in a counter are deleted trials, which delays must count."""
    counter, starts = rows.roles.get("trial"), changes(block)
    if counter and counter.is_whole:
        steps = np.diff(counter.numbers, prepend=0)[~starts]
        if steps.size and steps.min() == 1 < steps.max() and (steps == 1).mean() > 0.7:
            rows.report.notes.append(
                f"{counter.name} skips {(steps - 1).sum():,.0f} numbers within blocks, which are "
                "taken for deleted trials."
            )
            return np.asarray(counter.numbers - counter.numbers[starts][block] + 1, np.int64)
    return count_within(block)


_OTHER_SIZES = (
    "Name the right column with --column set_size=NAME, or have the stimuli counted with "
    "--column set_size="
)


def _holds_set_sizes(column: Column, person: Array, picture: Array) -> bool:
    """In the files of Weydmann et al., `Block` is the set size."""
    size = column.numbers
    if not column.is_whole or size.min() < 1 or size.max() > MOST_STIMULI:
        return False
    starts = changes(person, size)
    run = np.cumsum(starts) - 1
    counts_up = (size[starts] == count_within(person[starts])).all()
    if counts_up:
        return False
    fits = count_distinct(run, picture) % size[starts] == 0
    # Mixed set sizes, as in a test phase, leave runs too short to count.
    mixed = size.min() > 1 and len(column.labels.names) <= 3 and np.median(np.bincount(run)) < 4
    recurs = joined(person[starts], size[starts].astype(np.int64)).max() < starts.sum() - 1
    last = np.append(changes(person[starts])[1:], True)
    if size.min() == 1 and not recurs:  # blocks 3, 2, 1 may divide their pictures by chance
        fits = count_distinct(run, picture) == size[starts]
    return bool(mixed or (fits.any() and (fits | last).mean() > (0.5 if recurs else 0.9)))


def _settle_block_column(rows: Rows, person: Array) -> None:
    if "block" in rows.names.given:
        return
    rows.roles.pop("block", None)
    picture = pictures(rows)
    for tier in rows.candidates("block"):
        filled = [column for column in tier if column.filled.any()]
        sizes = [column for column in filled if _holds_set_sizes(column, person, picture)]
        known = rows.roles.get("set_size")
        sizes = [c for c in sizes if known is None or np.array_equal(c.numbers, known.numbers)]
        if sizes and known is None and "set_size" not in rows.names.given:
            rows.roles["set_size"] = sizes[0]
            rows.report.notes.append(f"{sizes[0].name} is the set size, not the block's number.")
        if blocks := [column for column in filled if column not in sizes]:
            require_agreement("block", blocks)
            rows.roles["block"] = blocks[0]
            return


def _settle_counter(rows: Rows) -> None:
    """A column with a vague name, such as `time`, orders the trials only if it counts."""

    def counts(column: Column) -> bool:
        if not column.is_whole or len(column.numbers) < 2:
            return False
        steps, distinct = np.diff(column.numbers), np.unique(column.numbers)
        steady = np.median(steps) > 0 and (steps == np.median(steps)).mean() > 0.7
        return bool(steady or (distinct[0] <= 1 < distinct[-1] and (np.diff(distinct) == 1).all()))

    own, usual, vague = rows.candidates("trial")
    rows.roles.pop("trial", None)
    clear = (column for column in own + usual if column.filled.any())
    if column := next(clear, None) or next(filter(counts, vague), None):
        problem = "it must be a number. To keep the order of the rows, pass --column trial="
        column.refuse(~np.isfinite(column.numbers), problem)
        rows.roles["trial"] = column


def _numbered_blocks(rows: Rows, person: Array) -> tuple[Array, Array]:
    column, counter = rows.roles["block"], rows.roles.get("trial")
    column.refuse(~column.filled, "every learning trial needs a block. Fill it in.")
    block = joined(person, column.labels.codes)
    if column.is_whole:
        number = (column.numbers - column.numbers.min()).astype(np.int64) + 1
        if column.numbers.min() == 0 and not rows.options.practice_blocks:
            rows.report.notes.append(
                "Blocks count from 0. If block 0 is practice, pass --practice-blocks 1."
            )
    else:
        number = pd.Series(block).groupby(person).rank(method="dense").to_numpy(np.int64)
    settle = (
        "If these are two sessions, tell them apart with --column visit=NAME. "
        "Otherwise name the right column with --column block=NAME"
    )
    if counter and ever_restarts(counter, person):
        twice = pd.Series(joined(block, counter.labels.codes)).duplicated().to_numpy()
        problem = "this participant already has that trial in this block."
        counter.refuse(twice, f"{problem} {settle} or --column trial=NAME.")
        order = np.lexsort((counter.numbers, number, person))
        return order, number[order]
    order = np.lexsort((counter.numbers, person) if counter else (person,))
    person, block, number = person[order], block[order], number[order]
    again = changes(block) & pd.Series(block).duplicated().to_numpy()
    if again.any() and is_mixed(block):
        advice = "If its rows are out of order, name their order with --column trial=NAME."
        raise only_a_test(rows, f"{column.name} changes from trial to trial", advice)
    column.take(order).refuse(again, f"this participant has finished that block before. {settle}.")
    if not ((np.diff(number, prepend=0) < 0) & ~changes(person)).any():
        return order, number
    if counter:
        rows.report.notes.append(f"Blocks are numbered anew, in the order of {counter.name}.")
        return order, nth_block(person, changes(block))
    rows.report.notes.append(f"Blocks are in the order of {column.name}, not that of the rows.")
    by_number = np.lexsort((number, person))
    return order[by_number], number[by_number]


def _set_sizes(rows: Rows, block: Array) -> Array:
    picture, stimulus = pictures(rows), rows.roles["stimulus"]
    shown = count_distinct(block, picture)
    long_enough = np.bincount(block) >= 3 * shown
    grouped = np.bincount(block, changes(block, picture)) == shown
    if (long_enough & (shown > 1)).sum() > 2 and grouped[long_enough].all():
        raise InputError(
            f"{rows.file} seems to be sorted by {stimulus.name}. Put its rows in the order of "
            "play, or name the column that gives it with --column trial=NAME."
        )
    which = "with --column block=NAME or --column stimulus=NAME"
    if sets := rows.roles.get("picture_set"):
        which += f" (if each {sets.name} is a block, --column block={sets.name})"
    column = rows.roles.get("set_size")
    if column is None:
        stimulus.refuse(
            shown[block] > MOST_STIMULI,
            lambda row: (
                f"its block has {shown[block[row]]} different ones, too many to be taken for a "
                f"set size. Name the right columns {which}, or give --column set_size=NAME."
            ),
        )
        rows.report.notes.append("A block's set size is the number of stimuli that it shows.")
        return np.asarray(shown[block])
    size = column.numbers.astype(np.int64)
    resized = changes(size) & ~changes(block)
    if resized.any() and is_mixed(size):
        raise only_a_test(rows, f"{column.name} changes from trial to trial", _OTHER_SIZES)
    column.refuse(resized, f"it was another earlier in the block. Name the right columns {which}.")
    # A block that was cut short may lack a stimulus, but most blocks cannot.
    sizes = size[changes(block)]
    too_few = (shown < sizes) & long_enough
    wrong = (shown > sizes) | (too_few if too_few.sum() > long_enough.sum() / 4 else False)
    of_set = f" of {rows.roles['picture_set'].name} and" if "picture_set" in rows.roles else " of"
    column.refuse(
        wrong[block],
        lambda row: (
            f"its block has {shown[block[row]]} different values{of_set} {stimulus.name}. "
            f"Name the right columns {which}. {_OTHER_SIZES}"
        ),
    )
    return size


def _stimuli(rows: Rows, block: Array, set_size: Array) -> Array:
    """Numbers within the block: the file's own where they fit, or else in order of name."""
    column, picture = rows.roles["stimulus"], pictures(rows)
    one_each = (count_distinct(block, picture) == count_distinct(block, column.labels.codes)).all()
    if column.is_whole and one_each:
        number = column.numbers.astype(np.int64) + (column.numbers.min() == 0)
        if ((number >= 1) & (number <= set_size)).all():
            return np.asarray(number)
    ranks = {name: rank for rank, name in enumerate(sorted(column.labels.names, key=natural_order))}
    rank = column.labels.map(lambda name: ranks.get(name, -1), np.int64)
    ordered = pd.Series(rank if one_each else picture).groupby(block).rank(method="dense")
    return ordered.to_numpy(np.int64)
