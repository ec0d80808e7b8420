"""Counts and lists for messages, and labels and numbers as people type them. Needs no pandas."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

# Unlike a thousands mark, it can follow 0 or the other mark, or precede other than three digits.
_DECIMAL_MARK = re.compile(r"(?:(?<=^0)|(?<=^[-−]0)|(?<=[.,]\d{3})|(?!.\d{3}$))([.,])\d+$")
_GROUPED = re.compile(r"[-−]?[1-9]\d{0,2}([.,])\d{3}(?:(?!\1)[.,]\d*)?")
_NUMBER = re.compile(r"[-−+]?(\d{1,3}([.,\s'’]\d{3})+|\d*)([.,]\d+)?")
_SPACED = re.compile(r"(?<=\d)[\s'’](?=\d{3})")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listing(items: Iterable[object]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    words = list(map(str, items))
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def listed(names: Sequence[str], most: int = 30, width: int = 60) -> str:
    shown = ", ".join(name[:width] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def comma_separated(text: str | None) -> list[str]:
    return [part.strip() for part in (text or "").split(",") if part.strip()]


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """Text without case, accents or punctuation, so that "São Paulo" equals "sao_paulo"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def one_spelling(labels: Iterable[str]) -> dict[str, str]:
    """For each label, the commonest of those that differ from it only in case or spacing."""
    chosen: dict[str, str] = {}
    spelled = {}
    for label, _ in Counter(labels).most_common():
        spelled[label] = chosen.setdefault(tidy(label).casefold(), tidy(label))
    return spelled


def numbers_in(cells: Sequence[str], file_marks: Collection[str] = ()) -> list[float]:
    """A column's numbers, with NaN for the other cells.

    The comma of 1,234 marks thousands if the column's decimal mark is plainly a point. Where
    the column does not show its mark, that of the file counts.
    """
    marks = decimal_marks(cells) or set(file_marks)

    def number(cell: str) -> float:
        text = _SPACED.sub("", cell.strip("[]").replace("−", "-"))
        if (grouped := _GROUPED.fullmatch(text)) and marks == {".", ","} - {grouped[1]}:
            text = text.replace(grouped[1], "")
        try:
            return float(text.replace(",", ".").replace("_", "?"))
        except ValueError:
            return math.nan

    return list(map(number, cells))


def maybe_thousands(cells: Sequence[str], file_marks: Collection[str] = ()) -> str | None:
    """A cell such as 1,250, if nothing in its column tells that from one and a quarter.

    A point is taken for a decimal one, unless there are whole hundreds beside it, or the file may
    have either mark.
    """
    if decimal_marks(cells) or len(file_marks) == 1:
        return None
    has_hundreds = any(re.fullmatch(r"[-−]?\d{3}", cell) for cell in cells)
    grouped = filter(None, map(_GROUPED.fullmatch, cells))
    return next(
        (match[0] for match in grouped if match[1] == "," or has_hundreds or file_marks), None
    )


def could_be_thousands(typed: str) -> bool:
    """Whether a number by itself, such as 1,250 or 1.250, reads differently in other countries."""
    return re.fullmatch(r"[-−+]?[1-9]\d{0,2}[.,]\d{3}", typed.strip()) is not None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Those that some number among the cells plainly has."""
    numbers = filter(_NUMBER.fullmatch, cells)
    return {mark[1] for cell in numbers if (mark := _DECIMAL_MARK.search(cell))}
