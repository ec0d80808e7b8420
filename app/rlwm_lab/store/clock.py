"""One clock for all of an installation's processes: that of the database's computer.

On PostgreSQL, web processes and workers may run on computers whose clocks differ, so each follows
the database's. On SQLite they all run on one computer.
"""

import math
import time
from typing import Any

import sqlalchemy as sa

COMPARE_EVERY_S = 5.0
# A smaller difference is left alone, so that the network's jitter cannot make our time run back.
TOLERANCE_S = 0.05

_offset_s = 0.0


def seconds() -> float:
    """Since 1970."""
    return time.time() + _offset_s


def follow(engine: sa.Engine) -> None:
    """Compare our clock with PostgreSQL's every few seconds, as connections come to be used."""
    compared_at = -math.inf

    @sa.event.listens_for(engine, "checkout")
    def compare(connection: Any, _record: object, _proxy: object) -> None:
        global _offset_s
        nonlocal compared_at
        if time.monotonic() - compared_at < COMPARE_EVERY_S:
            return
        before = time.time()
        try:
            [theirs] = connection.execute("SELECT clock_timestamp()").fetchone()
            after = time.time()
            connection.rollback()
        except engine.dialect.loaded_dbapi.Error as error:
            raise sa.exc.DisconnectionError from error  # the pool then tries another connection
        compared_at = time.monotonic()
        # The database read its clock at some moment between our two readings.
        least_s, most_s = theirs.timestamp() - after, theirs.timestamp() - before
        if not least_s - TOLERANCE_S <= _offset_s <= most_s + TOLERANCE_S:
            _offset_s = (least_s + most_s) / 2
