"""One table of any layout as the trial table."""

import itertools
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from rlwm.errors import InputError
from rlwm.reading._blocks import find_blocks
from rlwm.reading._columns import Rows, joined, trial_rows
from rlwm.reading._names import USUAL, Names
from rlwm.reading._outcomes import Cells, read_outcomes
from rlwm.reading._people import (
    LEARNING,
    PRACTICE,
    TEST,
    TRUTH,
    UNKNOWN,
    by_visit,
    participants,
    phases,
)
from rlwm.reading._report import FileReport, Options
from rlwm.reading._responses import check_right_keys, read_responses
from rlwm.reading._runs import count_within, pictures
from rlwm.reading._times import read_times
from rlwm.reading.cells import Array, Column, Labels, NoTrialsError, Table
from rlwm.trials import COLUMNS, PHASES, as_trials
from rlwm.variables.missing import is_marker

_PLACE = ("block", "trial", "set_size", "stimulus")


def read_layout(table: Table, names: Names, options: Options) -> tuple[pd.DataFrame, FileReport]:
    rows = trial_rows(table, names, options)
    if not len(rows.numbers):
        raise NoTrialsError(f"{table.name} has no learning trials: no row has a scored response.")
    phase = phases(rows)
    arrange = _as_written if _is_numbered_our_way(rows, phase) else _renumbered
    rows, person, cells = arrange(rows, phase)
    responses = read_responses(rows, person)
    learned = np.where(cells["phase"] == LEARNING, joined(person, cells["block"]), -1)
    check_right_keys(
        rows, responses, np.where(learned < 0, np.nan, joined(learned, cells["stimulus"]))
    )
    cells = read_outcomes(rows, person, cells | asdict(responses))
    cells["rt_ms"] = read_times(rows, person, answered=~np.isnan(responses.action))
    cells["phase"] = np.array(PHASES, object)[cells["phase"]]
    frame = pd.DataFrame(dict.fromkeys(COLUMNS) | cells, index=rows.numbers, copy=False)
    trials = as_trials(frame, lambda row: f"{table.name}, row {row}")

    report = rows.report
    report.columns = {role: rows.roles[role].name for role in USUAL if role in rows.roles}
    report.n_participants, report.n_trials = int(person.max()) + 1, len(trials)
    report.n_missed = int(np.isnan(responses.action).sum())
    return trials, report


def _is_numbered_our_way(rows: Rows, phase: Array) -> bool:
    if not rows.is_ours or rows.options.practice_blocks or (phase == UNKNOWN).any():
        return False
    if not all(rows.roles[role].is_whole for role in _PLACE):
        return False
    block, trial, set_size, stimulus = (rows.roles[role].numbers for role in _PLACE)
    from_one = (block >= (phase != PRACTICE)) & (trial >= 1) & (stimulus >= 1)
    return bool((from_one & (stimulus <= set_size)).all())


def _as_written(rows: Rows, phase: Array) -> tuple[Rows, Array, Cells]:
    """Our own table keeps its numbers, its practice trials and its further columns."""
    people = participants(rows)
    visits: Cells = {}
    # A task that goes on in a second sitting, with new blocks, is still one session.
    if (column := rows.roles.get("visit")) and not rows.is_written_by_us:
        places = joined(people.codes, phase, *(rows.roles[r].labels.codes for r in _PLACE[:2]))
        is_steady = joined(people.codes, column.labels.codes).max() == people.codes.max()
        if places.max() + 1 < len(places) or is_steady:
            people, visits = by_visit(rows, people)
    cells: Cells = {"participant": people.map(str, object), "phase": phase, **visits}
    cells |= {role: rows.roles[role].numbers.astype(np.int64) for role in _PLACE}
    for role in set(rows.roles) - {*COLUMNS, "n_actions"}:
        del rows.roles[role]
    used = {column for role, column in rows.roles.items() if role != "n_actions"}
    for column in rows.table.columns:
        if column.name and column not in used and column.name not in COLUMNS:
            cells.setdefault(column.name, _carried(column))
    if (stated := rows.roles.get("n_actions")) and stated.name != "n_actions":
        del cells[stated.name]
    return rows, people.codes, cells


def _carried(column: Column) -> Any:
    if column.values.dtype != object:
        return column.values
    if column.name != "person" and not _is_only_none(column):
        if np.isfinite(column.numbers[column.filled]).all():
            return column.numbers.astype(np.int64) if column.is_whole else column.numbers
        if set(column.labels.names) <= {"true", "false"}:
            truth = column.labels.map(lambda label: TRUTH.get(label, np.nan), float)
            return truth == 1 if column.filled.all() else pd.array(truth, "boolean")
    return column.texts.map(lambda text: text or None, object)


def _is_only_none(column: Column) -> bool:
    """In one person's file that may be their medication, so it is not an empty column."""
    return not column.filled.any() and not all(map(is_marker, column.texts.names))


def _renumbered(rows: Rows, phase: Array) -> tuple[Rows, Array, Cells]:
    """The learning trials, then the test trials if each one's picture was learned in this file."""
    rows.report.leave_out((phase == PRACTICE).sum(), "of practice")
    rows.report.leave_out((phase == UNKNOWN).sum(), "of other phases")
    wanted = np.isin(phase, (LEARNING, TEST))
    rows, phase = rows.take(wanted), phase[wanted]
    people, visits = by_visit(rows, participants(rows))

    learning = np.flatnonzero(phase == LEARNING)
    learning_rows = rows.take(learning)
    blocks = find_blocks(learning_rows, pd.factorize(people.codes[learning])[0])
    rows = rows.with_roles_of(learning_rows)
    order = learning[blocks.order]
    place = pd.DataFrame({name: getattr(blocks, name) for name in _PLACE}, index=order)
    if n_practice := rows.options.practice_blocks:
        nth = place["block"].groupby(people.codes[order]).rank(method="dense")
        rows.report.leave_out(int((nth <= n_practice).sum()), "of practice")
        place = place[nth > n_practice]
        if place.empty:
            raise InputError(f"{rows.file} has no blocks beyond --practice-blocks {n_practice}.")
        place["block"] -= place["block"].min() - 1
    if (phase == TEST).any():
        place = pd.concat([place, _test_places(rows, people, phase, place)])

    order = place.index.to_numpy()
    cells: Cells = {"participant": people.map(str, object), "phase": phase, **visits}
    untreated = filter(_is_only_none, itertools.chain(*rows.candidates("group")))
    if group := rows.roles.get("group") or next(untreated, None):
        cells["group"] = group.texts.map(lambda text: None if is_marker(text) else text, object)
    cells = {name: values[order] for name, values in cells.items()}
    cells |= {name: place[name].to_numpy(np.int64) for name in _PLACE}
    return rows.take(order), pd.factorize(people.codes[order])[0], cells


def _test_places(rows: Rows, people: Labels, phase: Array, learned: pd.DataFrame) -> pd.DataFrame:
    """Where each test picture was learned: known by its name alone, or by its name and block."""
    test = np.flatnonzero(phase == TEST)
    identities = [joined(people.codes, pictures(rows))]
    block = rows.roles.get("block")
    if block:
        by_block = joined(identities[0], block.labels.codes)
        if len(block.take(test).labels.names) > 1 or _keeps_its_keys(rows, by_block):
            identities.append(by_block)
    for identity in identities:
        known = learned.drop(columns="trial").assign(identity=identity[learned.index])
        known = known.drop_duplicates().drop_duplicates("identity", keep=False)
        place = known.set_index("identity").reindex(identity[test]).set_axis(test)
        if place.notna().all(axis=None) and _same_sizes(rows, place):
            return place.assign(trial=count_within(people.codes[test]))
    if len(test) > 2 * len(learned):
        column = rows.roles.get("phase") or rows.roles["stimulus"]
        column.refuse(
            phase == TEST,
            "most trials are of this phase, and its pictures were not learned before. "
            "If it is the learning phase, pass it with --learning-phase.",
        )
    rows.report.leave_out(len(test), "of a test phase whose pictures match no one learning block")
    return learned.iloc[:0]


def _keeps_its_keys(rows: Rows, identity: Array) -> bool:
    """One number on all test trials may be the test's own, unless the right keys bear it out."""
    keys = rows.roles.get("correct_action")
    return bool(keys and joined(identity, keys.labels.codes).max() == identity.max())


def _same_sizes(rows: Rows, place: pd.DataFrame) -> bool:
    column = rows.roles.get("set_size")
    stated = column.numbers[place.index] if column else np.array(np.nan)
    return bool((np.isnan(stated) | (stated == place["set_size"].to_numpy())).all())
