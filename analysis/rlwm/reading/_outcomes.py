"""Feedback, points, conditions and pictures.

Labs use these headings for much else, so a column counts only if its values behave as one should.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from rlwm.common.words import counted
from rlwm.reading._columns import Rows, joined
from rlwm.reading._people import LEARNING, TEST
from rlwm.reading._responses import VERDICTS, score_column
from rlwm.reading._runs import count_distinct
from rlwm.reading._spreadsheets import plain
from rlwm.reading.cells import Array, Column
from rlwm.task.feedback import MAX_CONDITIONS
from rlwm.trials import DEVICES, OPTIONAL

# How much more often good feedback must follow right answers than wrong ones.
_LEAST_RELIABILITY = 0.2
_OF_LOAD = re.compile(r"\d|low|high|small|large")
_PICTURE = re.compile(r"[^\"'<>=]+\.(png|jpe?g|gif|bmp|svg|webp|tiff?)\b", re.IGNORECASE)

Cells = dict[str, Any]


def read_outcomes(rows: Rows, person: Array, cells: Cells) -> Cells:
    """`cells` with those of the optional columns that the file has."""
    block = joined(person, cells["phase"], cells["block"])
    found = _rewards(rows, cells, block) | _condition(rows, person, cells, block)
    if "picture" not in cells:
        found |= _pictures(rows)
    used = {
        rows.roles[role].name for role in ("reward", "points", "condition") if role in rows.roles
    }
    # Our own layout keeps every column, so one that means something else needs another name.
    others = set(OPTIONAL) - used - {"picture"}
    if "device" in cells and pd.Series(cells["device"]).dropna().isin([*DEVICES, ""]).all():
        others.discard("device")
    cells = {n: column for n, column in cells.items() if n not in used or plain(n) not in found}
    return {f"file_{n}" if n in others else n: column for n, column in cells.items()} | found


def _candidates(rows: Rows, role: str) -> list[Column]:
    return [column for tier in rows.candidates(role) for column in tier if column.filled.any()]


def _is_our_own(rows: Rows, column: Column, values: Array, block: Array) -> bool:
    """Our designs may have feedback that tells too little for `_follows` to see."""
    if not (rows.is_written_by_us and column.name in OPTIONAL and "feedback" in rows.table.header):
        return False
    by_block = pd.Series(values).groupby(block).nunique()
    return bool(1 < by_block.max() <= (2 if column.name == "feedback" else 3))


def _rewards(rows: Rows, cells: Cells, block: Array) -> Cells:
    correct, score = cells["correct"], score_column(rows)
    shown = ~np.isnan(correct) & (cells["phase"] != TEST)
    usable: list[tuple[str, Column, Array, Array]] = []
    for role in ("reward", "points"):
        rows.roles.pop(role, None)
        for column in _candidates(rows, role):
            words = column.labels.map(lambda label: VERDICTS.get(label, np.nan), float)
            values = np.where(np.isfinite(column.numbers), column.numbers, words)
            values[~shown] = np.nan
            if column is score:
                good = correct
            elif role == "reward" and _is_binary(values):
                good = values
            else:
                good = _good(values, correct, block, cells["stimulus"])
            is_read = not (shown & column.filled & np.isnan(values)).any()
            is_given = role in rows.names.given or _is_our_own(rows, column, values, block)
            if column is score or (is_read and (is_given or _follows(values, good, correct))):
                usable.append((role, column, values, good))
            else:
                rows.report.notes.append(
                    f"{column.name} is not used: it does not look like each answer's reward. "
                    f"If it is, give it as numbers, and pass --column {role}={column.name}."
                )
    if not usable:
        return {} if rows.is_written_by_us else {"feedback": correct}
    # A column of 1 and 0 says outright what points only imply.
    role, column, _, good = min(usable, key=lambda u: u[0] != "reward" or not _is_binary(u[2]))
    rows.roles[role], found = column, {"feedback": good}
    if n_other := (good == 1 - correct).sum():
        rows.report.notes.append(
            f"The feedback in {column.name} differs from correctness on "
            f"{counted(n_other, 'trial')}. The models learn from the feedback."
        )
    for role, column, values, _ in usable:
        if role == "points" or not _is_binary(values):
            rows.roles["points"], found["points"] = column, values
    if score and "correct" not in rows.roles:
        rows.roles["reward"] = score
    return found


def _is_binary(values: Array) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _good(values: Array, correct: Array, block: Array, stimulus: Array) -> Array:
    """A gain is good and a loss bad. Nothing is good beside losses, and bad beside gains."""
    if np.isnan(values).all():
        return values
    signs = np.sign(values - np.clip(0, np.nanmin(values), np.nanmax(values)))

    def judged(*groups: Array) -> Array:
        good = np.where(signs == 0, np.nan, (signs + 1) / 2)
        for group in (np.zeros_like(block), *groups):
            gains, losses = (np.bincount(group, signs == sign)[group] > 0 for sign in (1, -1))
            good = np.where((signs == 0) & np.isnan(good) & (gains != losses), losses, good)
        return np.where((signs == 0) & np.isnan(good), correct, good)

    # Where a block mixes gains and losses, a picture that never lost says nothing against itself.
    item = joined(block, stimulus)
    by_picture = judged(item)
    return judged(block, item) if (by_picture == 1 - correct).any() else by_picture


def _follows(values: Array, good: Array, correct: Array) -> bool:
    """Whether they depend on the answer, as a duration, a flag or a running total does not."""
    known = ~np.isnan(values)
    values, good, right = values[known], good[known], correct[known] == 1
    n_values = len(pd.unique(values))
    if n_values > 4 and np.mean(np.diff(values) ** 2) < 0.6 * values.var():
        return False
    if right.all() or not right.any():
        return bool(known.any() and (good == right).mean() > 0.5)
    return bool(n_values > 1 and good[right].mean() - good[~right].mean() > _LEAST_RELIABILITY)


def _condition(rows: Rows, person: Array, cells: Cells, block: Array) -> Cells:
    rows.roles.pop("condition", None)
    learning = cells["phase"] == LEARNING
    for column in _candidates(rows, "condition"):
        codes = column.labels.codes[learning]
        n_labels = len(pd.unique(codes))
        changing = learning.copy()
        changing[learning] = count_distinct(block[learning], codes)[block[learning]] > 1
        if "condition" in rows.names.given:
            column.refuse(changing, "a condition must last for its whole block.")
        is_set_size = 1 < n_labels == joined(codes, cells["set_size"][learning]).max() + 1
        is_set_size &= n_labels == len(pd.unique(cells["set_size"][learning]))
        is_set_size &= all(map(_OF_LOAD.search, column.take(learning).labels.names))
        is_other = is_set_size or n_labels > MAX_CONDITIONS or column in rows.roles.values()
        is_vouched_for = "condition" in rows.names.given or rows.is_written_by_us
        if changing.any() or (is_other and not is_vouched_for):
            if column not in rows.roles.values():
                why = "changes within blocks" if changing.any() else "follows set size or block"
                rows.report.notes.append(f"{column.name} is not used as a condition: it {why}.")
            continue
        role = "condition"
        is_vague = column in rows.candidates("condition")[2]
        if is_vague and count_distinct(person[learning], codes).max() == 1:
            if n_labels == 1 or "group" in cells:
                continue
            role = "group"
        rows.roles[role] = column
        first = np.unique(column.labels.codes, return_index=True)[1][-len(column.labels.names) :]
        # A heading such as "condition (HC=0,SZ=1)" says what its codes stand for.
        named = {code: name for name, code in re.findall(r"(\w+)\s*=\s*(\d+)", column.name)}
        labels = [named.get(text.removesuffix(".0"), text) for text in map(column.text, first)]
        return {role: np.array([*labels, None], object)[column.labels.codes]}
    return {}


def _pictures(rows: Rows) -> Cells:
    """Where a column names picture files."""
    for column in _candidates(rows, "stimulus"):
        files = column.spelled(_picture_file)
        if (files.codes >= 0).all():
            names = files.map(str, object)
            if sets := rows.roles.get("picture_set"):
                names = sets.texts.map(lambda text: text and f"{text}/", object) + names
            return {"picture": names}
    return {}


def _picture_file(text: str) -> str:
    """With its folder, but not the path above that, which may hold someone's name."""
    found = _PICTURE.search(text[-300:])
    return "/".join(re.split(r"[\\/]", found[0].strip())[-2:]) if found else ""
