"""Keys as actions from 1, misses, and whether each response was right."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rlwm.common.words import counted, listed
from rlwm.errors import InputError
from rlwm.reading._columns import Rows
from rlwm.reading._people import TRUTH
from rlwm.reading._sources import natural_order
from rlwm.reading._times import coded_misses
from rlwm.reading.cells import Array, Column, as_label, quoted
from rlwm.trials import MAX_ACTIONS

_NO_RESPONSE = re.compile(r"-\d+|miss(ed|ing)?|time.?out|too.?(slow|late)|no.?(resp(onse)?|answer)")
VERDICTS = TRUTH | {"correct": 1.0, "right": 1.0, "incorrect": 0.0, "wrong": 0.0, "error": 0.0}
_USUAL_KEYS = 3
# In this many trials, every key on offer has been the right one for some picture.
_ENOUGH_TRIALS = 200
_STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Responses:
    """Floats, with NaN where the trial table is empty."""

    correct_action: Array
    action: Array
    correct: Array
    n_actions: Array


def _key(text: str) -> str:
    """PsychoPy writes a key as ['j'], or online as ["j"]. A comma or a full stop can be a key."""
    bare = text[2:-2] if re.fullmatch(r"""\[(['"]).+\1\]""", text) else text
    label = bare if bare in (".", "?") else as_label(bare)
    return "" if _NO_RESPONSE.fullmatch(label) else label


def read_responses(rows: Rows, person: Array) -> Responses:
    columns = [rows.roles.get(role) for role in ("action", "correct_action")]
    spelled = [column.spelled(_key) for column in columns if column]
    given = [_key(key.strip()) for key in rows.options.keys]
    if given and not (2 <= len(set(given) - {""}) == len(given) <= MAX_ACTIONS):
        raise InputError(f"--keys must list 2 to {MAX_ACTIONS} different keys, such as c,b,m.")
    keys = sorted({name for labels in spelled for name in labels.names}, key=natural_order)
    if len(keys) > 200:
        raise InputError(
            f"{rows.file}: {rows.roles['action'].name} has {len(keys):,} different values, too "
            "many to be keys. Name the key pressed with --column action=NAME."
        )
    index = {key: code for code, key in enumerate(keys)}
    pressed, *known = (labels.map(lambda key: index.get(key, -1), int) for labels in spelled)
    right = known[0] if known else np.full(len(pressed), -1)

    missed = coded_misses(rows)
    pressed[missed] = -1
    verdict = np.where(missed, np.nan, _verdicts(rows, pressed, right))
    ever_right = np.where(right >= 0, right, np.where(verdict == 1, pressed, -1))
    offers = [given] * (person.max() + 1) if given else None
    offers = offers or _keys_on_offer(rows, person, keys, pressed, ever_right)
    rows.report.keys = [list(offer) for offer in dict.fromkeys(map(tuple, offers))]
    numbers = np.array(
        [
            [offer.index(key) + 1 if key in offer else np.nan for key in [*keys, ""]]
            for offer in offers
        ]
    )
    action, correct_action = numbers[person, pressed], numbers[person, right]
    unlisted = (ever_right >= 0) & np.isnan(numbers[person, ever_right])
    (columns[1] or rows.roles["action"]).refuse(unlisted, "--keys does not list that right key.")
    stray = (pressed >= 0) & np.isnan(action)
    _refuse_other_numbering(rows, stray, keys, pressed, right)
    _report_strays(rows, stray, keys, pressed)
    correct = _checked(rows, verdict, action, correct_action)
    n_actions = np.array([len(offer) for offer in offers])[person]
    return Responses(correct_action, action, correct, n_actions)


def score_column(rows: Rows) -> Column | None:
    """Feedback stands in for correctness only when nothing better is there."""
    reward = None if "correct_action" in rows.roles else rows.roles.get("reward")
    return rows.roles.get("correct", reward)


def _verdicts(rows: Rows, pressed: Array, right: Array) -> Array:
    """1 or 0 as the file scores each row, and NaN where it does not."""
    derived = np.where((right >= 0) & (pressed >= 0), pressed == right, np.nan)
    column = score_column(rows)
    if column is None:
        return derived
    verdict = column.labels.map(lambda label: VERDICTS.get(label, np.nan), float)
    values = column.numbers
    answered = pressed >= 0
    if not (verdict[answered] == 0).any():
        verdict[values == -1] = 0
    if "correct" not in rows.roles:
        if (values[answered] > 0).all() and len(set(values[answered])) > 1:
            problem = "it is above 0 on every trial, so it cannot tell right from wrong."
            column.refuse(answered, f"{problem} Name the score with --column correct=NAME.")
        verdict[values > 0] = 1
        rows.report.notes.append(f"A response is correct where {column.name} is above 0.")
    return np.where(column.filled, verdict, derived)


def _checked(rows: Rows, verdict: Array, action: Array, correct_action: Array) -> Array:
    answered, key, column = ~np.isnan(action), rows.roles["action"], score_column(rows)
    if column is None:
        rows.roles["correct_action"].refuse(
            answered & np.isnan(verdict), "without it the response cannot be scored."
        )
        return np.where(answered, verdict, np.nan)
    column.refuse(
        answered & np.isnan(verdict),
        f"after a response it must be 1 or 0, true or false. If it is the right key, pass --column "
        f"correct_action={column.name}. Or name another column with --column correct=NAME.",
    )
    column.refuse(
        ~answered & (verdict == 1),
        f"{key.name} shows no response. Name the key pressed with --column action=NAME.",
    )
    if right := rows.roles.get("correct_action"):
        clash = answered & ~np.isnan(correct_action) & ((action == correct_action) != verdict)
        column.refuse(
            clash,
            lambda row: (
                f"{key.name} is {quoted(key.text(row))} and {right.name} is "
                f"{quoted(right.text(row))}. They disagree on {counted(clash.sum(), 'row')}. To go "
                f"by {column.name}, pass --column correct_action= and to go by {right.name}, pass "
                "--column correct="
            ),
        )
    return np.where(answered, verdict, np.nan)


def _keys_on_offer(
    rows: Rows, person: Array, keys: list[str], pressed: Array, ever_right: Array
) -> list[list[str]]:
    """Each participant's keys: as the file states them, or else those that are ever right."""
    n_people = person.max() + 1
    is_right = np.zeros((n_people, len(keys) + 1), bool)
    is_right[person, ever_right] = True
    own = [[key for key, right in zip(keys, row, strict=False) if right] for row in is_right]
    shared = [key for key, right in zip(keys, is_right.sum(axis=0), strict=False) if right]
    first = 0 if "0" in shared else 1

    def numbered(count: int) -> list[str]:
        return [str(first + number) for number in range(count)]

    if (stated := rows.roles.get("n_actions")) and stated.filled.all():
        count = stated.numbers
        usable = np.isin(count, range(2, MAX_ACTIONS + 1))
        stated.refuse(~usable, f"it must be a whole number from 2 to {MAX_ACTIONS}.")
        most = pd.Series(count).groupby(person).max().astype(int)
        stated.refuse(count != most.to_numpy()[person], "this participant has another elsewhere.")
        if all(set(right) <= set(numbered(n)) for right, n in zip(own, most, strict=True)):
            return [numbered(n) for n in most]
    shared = _with_wrong_keys(rows, shared, keys, pressed)
    if len(person) < _ENOUGH_TRIALS and set(shared) <= set(numbered(4)):
        shared = numbered(max(2, *(int(key) - first + 1 for key in shared or ["1"])))
    # Without the right keys, one that a participant never found would seem not to be on offer.
    telling = "correct_action" in rows.roles or len(shared) > 4
    enough = np.bincount(person) >= (0 if len(shared) > 4 else _ENOUGH_TRIALS)
    offers = [
        right if telling and long and len(right) > 1 else shared
        for right, long in zip(own, enough, strict=True)
    ]
    for offer in offers:
        if not 2 <= len(offer) <= MAX_ACTIONS:
            raise InputError(
                f"{rows.file}: the keys on offer cannot be told, as the right ones are "
                f"{listed(offer) or 'none'}. List them with --keys, or name the key pressed with "
                "--column action=NAME."
            )
    return offers


def _with_wrong_keys(rows: Rows, right: list[str], keys: list[str], pressed: Array) -> list[str]:
    """Beside fewer than three right keys, one that is often pressed may well be on offer."""
    if len(right) >= _USUAL_KEYS:
        return right
    answers = pressed[pressed >= 0]
    share = np.bincount(answers, minlength=len(keys)) / max(len(answers), 1)
    often = [
        key for key, s in zip(keys, share, strict=True) if s > _STRAY_SHARE and key not in right
    ]
    offer = [key for key in keys if key in right + often]
    if often and len(pressed) >= _ENOUGH_TRIALS:
        rows.roles["action"].refuse(
            pressed == keys.index(often[0]),
            "that key is never right, though often pressed. List the keys on offer, as --keys "
            f"{','.join(offer)} or, to count it as a miss, --keys {','.join(right)}",
        )
    return offer


def _refuse_other_numbering(
    rows: Rows, stray: Array, keys: list[str], pressed: Array, right: Array
) -> None:
    """Keys from 0 beside right keys from 1 would pass for a stray key and many errors."""
    unpressed = [keys[code] for code in np.setdiff1d(right[right >= 0], pressed)]
    if stray.sum() > (pressed >= 0).sum() * (_STRAY_SHARE if unpressed else 0.5):
        sign = f"nobody presses {listed(unpressed)}" if unpressed else "most responses are not"
        rows.roles["action"].refuse(
            stray,
            f"that is none of the right keys ({listed(rows.report.keys[0])}), and {sign}. Name "
            "two columns that spell the keys alike with --column action=NAME and --column "
            "correct_action=NAME, or go by a score alone with --column correct_action=",
        )


def _report_strays(rows: Rows, stray: Array, keys: list[str], pressed: Array) -> None:
    column = rows.roles["action"]
    if stray.any():
        strays = listed([quoted(keys[code]) for code in np.unique(pressed[stray])], most=8)
        rows.report.notes.append(
            f"Counted as missed: {counted(stray.sum(), 'response')} with a stray key that is never "
            f"right ({strays}), first in row {column.rows[stray].min()}."
        )


def check_right_keys(rows: Rows, responses: Responses, stimulus: Array) -> None:
    """Say where a stimulus has not the one right key that the models assume."""
    correct = responses.correct
    right = np.where(correct == 1, responses.action, responses.correct_action)
    by_stimulus = pd.DataFrame({"right": right, "correct": correct}).groupby(stimulus)
    low, high = by_stimulus.min(), by_stimulus.max()
    if n_reversed := (high["right"] > low["right"]).sum():
        rows.report.notes.append(
            f"The right key changes within the block for {n_reversed:,} of {len(low):,} stimuli. "
            "This is read as it stands."
        )
    column = score_column(rows)
    fixed = (low["correct"] == high["correct"]).all() and low["correct"].nunique() == 2
    if column and fixed and "correct_action" not in rows.roles and len(correct) >= _ENOUGH_TRIALS:
        raise InputError(
            f"{rows.file}: {column.name} never changes for a stimulus, so it cannot score the "
            f"responses. If it is the right key, pass --column correct_action={column.name}."
        )
