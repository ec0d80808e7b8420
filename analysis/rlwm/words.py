"""Counts and lists for messages, and labels and numbers as people type them. Needs no pandas."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

# Unlike a thousands mark, it can follow 0 or the other mark, or precede other than three digits.
_DECIMAL_MARK = re.compile(r"(?:(?<=^0)|(?<=^[-−]0)|(?<=[.,]\d{3})|(?!.\d{3}$))([.,])\d+$")
_GROUPED = re.compile(r"[-−]?[1-9]\d{0,2}([.,])\d{3}(?:(?!\1)[.,]\d*)?")
_SPACED = re.compile(r"(?<=\d)[\s'’](?=\d{3})")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(items: Iterable[object]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    words = list(map(str, items))
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def one_spelling(labels: Iterable[str]) -> dict[str, str]:
    """For each label, the commonest of those that differ from it only in case or spacing."""
    chosen: dict[str, str] = {}
    spelled = {}
    for label, _ in Counter(labels).most_common():
        tidy = " ".join(unicodedata.normalize("NFC", label).split())
        spelled[label] = chosen.setdefault(tidy.casefold(), tidy)
    return spelled


def numbers_in(cells: Sequence[str]) -> list[float]:
    """A column's numbers, with NaN for the other cells.

    The comma of 1,234 marks thousands if the column's decimal mark is plainly a point.
    """
    marks = _decimal_marks(cells)

    def number(cell: str) -> float:
        text = _SPACED.sub("", cell.strip("[]").replace("−", "-"))
        if (grouped := _GROUPED.fullmatch(text)) and marks == {".", ","} - {grouped[1]}:
            text = text.replace(grouped[1], "")
        try:
            return float(text.replace(",", ".").replace("_", "?"))
        except ValueError:
            return math.nan

    return list(map(number, cells))


def maybe_thousands(cells: Sequence[str]) -> str | None:
    """A cell such as 1,250, if nothing in its column tells that from one and a quarter.

    A point is taken for a decimal one, unless there are whole hundreds beside it.
    """
    if _decimal_marks(cells):
        return None
    has_hundreds = any(re.fullmatch(r"[-−]?\d{3}", cell) for cell in cells)
    grouped = filter(None, map(_GROUPED.fullmatch, cells))
    return next((one[0] for one in grouped if one[1] == "," or has_hundreds), None)


def could_be_thousands(typed: str) -> bool:
    """Whether a number by itself, such as 1,250 or 1.250, reads differently in other countries."""
    return re.fullmatch(r"[-−+]?[1-9]\d{0,2}[.,]\d{3}", typed.strip()) is not None


def _decimal_marks(cells: Iterable[str]) -> set[str]:
    return {mark[1] for cell in cells if (mark := _DECIMAL_MARK.search(cell))}
