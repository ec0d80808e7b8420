"""How much may be read. Memory goes by rows and cells, which a small file can hold many of."""

from dataclasses import dataclass

from rlwm.errors import InputError

MEGABYTE = 1_000_000
MAX_UPLOAD_BYTES = 100 * MEGABYTE
MAX_UNPACKED_BYTES = 400 * MEGABYTE
MAX_FILES = 10_000
MAX_COLUMNS = 5_000
MAX_DEPTH = 20


@dataclass(frozen=True)
class Limits:
    """Of one file or table. `rows` and `cells` also bound the trials of a whole upload."""

    unpacked: int
    rows: int
    cells: int
    objects: int
    """Cells of a workbook and values in JSON, which take far more memory than a CSV's."""
    arrays: int
    """In a Matlab file."""
    advice: str


OF_UPLOADS = Limits(
    unpacked=MAX_UPLOAD_BYTES,
    rows=1_000_000,
    cells=15_000_000,
    objects=4_000_000,
    arrays=500_000,
    advice="Upload it in parts, or use the rlwm command.",
)
OF_OWN_FILES = Limits(
    unpacked=MAX_UNPACKED_BYTES,
    rows=200_000_000,
    cells=200_000_000,
    objects=40_000_000,
    arrays=40_000_000,
    advice="Split it, or save it as CSV.",
)


class Allowance:
    """The limits of one upload or one file, and what it may still unpack to."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.left = MAX_UNPACKED_BYTES

    def check(self, name: str, count: float, most: int, unit: str) -> None:
        if count > most:
            raise InputError(
                f"{name} has more than the limit of {most:,} {unit}. {self.limits.advice}"
            )

    def check_table(self, name: str, n_rows: int, n_columns: int) -> None:
        self.check(name, n_columns, MAX_COLUMNS, "columns")
        self.check(name, n_rows, self.limits.rows, "rows")
        self.check(name, n_rows * n_columns, self.limits.cells, "cells")

    def spend(self, name: str, size: int, at_once: int) -> None:
        """Unpack `size` bytes. `at_once` is the most that one file then holds in memory."""
        self.left -= size
        spent, most = MAX_UNPACKED_BYTES - self.left, self.limits.unpacked
        self.check(name, spent / MEGABYTE, MAX_UNPACKED_BYTES // MEGABYTE, "MB unpacked")
        self.check(name, at_once / MEGABYTE, most // MEGABYTE, "MB unpacked in one file")
