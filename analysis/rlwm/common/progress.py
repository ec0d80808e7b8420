"""Telling how far slow work has come: on a terminal, or to a function such as a server's."""

import io
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

Progress = bool | Callable[[str], None] | None
"""Whether to show a bar, which None does on a terminal; or a function to call with a sentence."""

_TELL_EVERY_S = 2


class _Sentences(io.StringIO):
    def __init__(self, tell: Callable[[str], None]) -> None:
        super().__init__()
        self._tell = tell

    def write(self, text: str) -> int:
        if text.strip():
            self._tell(text.strip())
        return len(text)


def progress_bar(progress: Progress, description: str, total: int, unit: str) -> "tqdm[Any]":
    if callable(progress):
        return tqdm(
            desc=description,
            total=total,
            unit=unit,
            file=_Sentences(progress),
            bar_format="{desc}: {unit} {n:,} of about {total:,}{postfix}",
            mininterval=_TELL_EVERY_S,
            leave=False,
        )
    hidden = None if progress is None else not progress
    return tqdm(desc=description, total=total, unit=unit, disable=hidden, leave=False)
