"""Response times in milliseconds."""

import re

import numpy as np
import pandas as pd

from rlwm.common.words import counted
from rlwm.errors import InputError
from rlwm.reading._columns import Rows
from rlwm.reading._report import RT_UNITS
from rlwm.reading.cells import Array, Column

# The medians that a person's choices can have, and the wider range that a named unit allows.
# Logarithms of milliseconds are about 6, and must not pass for seconds.
_TYPICAL = {"s": (0.1, 5.0), "ms": (100.0, 20_000.0)}
_POSSIBLE = {"s": (0.0, 60.0), "ms": (5.0, np.inf)}
_NAMED = {"ms": r"(ms|msec|milliseconds)\W*$", "s": r"[\W_](s|sec|secs|seconds)\W*$"}
_NINES = (99, 999, 9999, 99_999, 999_999, 999_000)
_SETTLE = "Give the unit with --rt-unit ms or --rt-unit s, or read no times with --column rt_ms="


def coded_misses(rows: Rows) -> Array:
    """Modelling tools write a miss as a time of 999 or -999, and leave any key beside it."""
    column = rows.roles.get("rt_ms")
    if column is None or rows.is_written_by_us:
        return np.zeros(len(rows.numbers), bool)
    size = np.abs(column.numbers)
    is_code = np.isin(size, _NINES)
    # In milliseconds, 999 is as good a time as any.
    longest = np.nanmax(size[~is_code], initial=0)
    missed = is_code & ((size > 2 * longest) & (longest > 0) | (column.numbers <= -999))
    if missed.any():
        rows.report.notes.append(
            f"Counted as missed: {counted(missed.sum(), 'trial')} where {column.name} is "
            f"{column.text(int(np.argmax(missed)))}."
        )
    return np.asarray(missed)


def read_times(rows: Rows, person: Array, answered: Array) -> Array:
    column = rows.roles.get("rt_ms")
    if column is None:
        if unused := [name for name in rows.table.header if name.casefold().endswith(".rt")]:
            rows.report.notes.append(
                f"If {unused[0]} is the time of the response, pass --column rt_ms={unused[0]}."
            )
        return np.full(len(answered), np.nan)
    unreadable = answered & column.filled & ~(np.abs(column.numbers) < 1e15)
    column.refuse(unreadable, "it must be a number or empty")
    times = np.where(answered & (column.numbers >= 0), column.numbers, np.nan)
    if np.isnan(times).all():
        return times
    if n_untimed := (answered & np.isnan(times)).sum():
        rows.report.notes.append(
            f"{column.name} is empty or negative on {counted(n_untimed, 'answered trial')}, "
            "which analyses of response times leave out."
        )
    stated = rows.options.rt_unit or ("ms" if rows.is_written_by_us else None)
    rows.report.rt_unit = stated or _unit(column, times, person)
    # Rounding to a nanosecond keeps 0.6932 s from becoming 693.1999999999999 ms.
    return np.round(times * 1000, 6) if rows.report.rt_unit == "s" else times


def _unit(column: Column, times: Array, person: Array) -> str:
    timed = times > 0
    median = float(np.median(times[timed])) if timed.any() else 0.0
    named = [unit for unit, end in _NAMED.items() if re.search(end, column.name.casefold())]
    ranges = {named[0]: _POSSIBLE[named[0]]} if named else _TYPICAL
    unit = next((unit for unit, (low, high) in ranges.items() if low <= median <= high), None)
    if unit is None:
        doubt = f"is odd for {RT_UNITS[named[0]]}" if named else "fits no unit of response time"
        raise InputError(
            f"{column.file}: the median of {column.name} is {median:g}, which {doubt}. {_SETTLE}"
        )
    other = "s" if unit == "ms" else "ms"
    own = pd.Series(np.where(timed, times, np.nan)).groupby(person)
    medians = own.median().where(own.count() >= 20).to_numpy()[person]
    column.refuse(
        timed
        & ~((medians >= _POSSIBLE[unit][0]) & (medians <= _POSSIBLE[unit][1]))
        & (medians > 0),
        f"this participant's times seem to be in {RT_UNITS[other]} and the others' in "
        f"{RT_UNITS[unit]}. Put each unit in a file of its own. {_SETTLE}",
    )
    small = (times >= 1) & (times < 100) & (times != np.floor(times))
    if (
        unit == "ms"
        and np.nanmax(times) < 1000
        and not (times[times >= 100] % 1).any()
        and median > 100
    ):
        column.refuse(
            small, f"the mark in it may separate thousands. Save the file without those. {_SETTLE}"
        )
    return unit
