"""Counts and lists in English, for messages and reports. Needs no pandas."""

import unicodedata
from collections import Counter
from collections.abc import Iterable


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
