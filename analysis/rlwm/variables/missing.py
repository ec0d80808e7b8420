"""What stands for a missing value: for certain, or so probably that somebody must be asked."""

import re
from collections.abc import Sequence

from rlwm.common.words import fold

MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#n/d", "<na>", "nan", "null", "#null!", "undefined", "[]"}
    | {"-", "–", "—", ".", "?"}
)
"""In lower case. "None" is not among them, because it is a level of a medication."""

_CODE = re.compile(r"-?(([789])\2+|9+[678])|9|-[1789]")
# As `fold` spells them.
_NO_ANSWER = re.compile(
    "prefernot|rathernot|dono?tknow|notapplicable|doesno?tapply|noanswer|^na$|^refused?$|^decline"
    "|^missing$|^skip|^unknown$|^consentrevoked$|^dataexpired$"
    "|prefironao|naosei|naoseaplica|prefierono|^no(lo)?se$|noaplica"
)


def is_marker(text: str) -> bool:
    return text.strip().casefold() in MARKERS


def says_no_answer(label: str) -> bool:
    """Such as "Prefer not to say", in English, Portuguese or Spanish."""
    return bool(_NO_ANSWER.search(fold(label)))


def looks_like_code(number: float) -> bool:
    """Such as 99, 999 or -1, which statistical packages and their users write for no value."""
    return bool(_CODE.fullmatch(f"{number:.15g}"))


def likely_codes(numbers: Sequence[float]) -> list[float]:
    """Those of a column's numbers that look like a code, and lie apart from all the others."""
    others = [number for number in numbers if not looks_like_code(number)]
    if not others:
        return []
    low, high, n_distinct = min(others), max(others), len(set(others))

    def is_apart(code: float) -> bool:
        if code < 0:  # -1 beside 0 and 1 alone is a coding of groups
            return code < 2 * low if low < 0 else n_distinct >= (3 if code == -1 else 1)
        if code == 9:  # it follows a few answers that each come often
            return high <= 5 and len(others) >= 2 * n_distinct
        # Ages of 77 and 88 are commoner than those codes, so they must lie further out than 99.
        factor = 2 if code < 99 else 1.25
        return code > factor * high and code - high > (high - low) / 2

    return sorted(code for code in set(numbers) if looks_like_code(code) and is_apart(code))
