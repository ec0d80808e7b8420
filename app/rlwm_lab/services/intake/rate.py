"""The limit on a participant's messages, over a socket or HTTP."""

import time
from collections import Counter

from rlwm_lab.domain.protocol import MAX_MESSAGES_PER_S

TOO_FAST = f"At most {MAX_MESSAGES_PER_S} messages a second."


class MessageRate:
    """Counts by link and not by address, which a whole classroom may share.

    The in-memory store of `limits` would look over thousands of keys a hundred times a second.
    """

    def __init__(self) -> None:
        self._second = 0
        self._counts: Counter[str] = Counter()

    def allows(self, token: str = "") -> bool:
        if self._second != (second := int(time.monotonic())):
            self._second = second
            self._counts.clear()
        self._counts[token] += 1
        return self._counts[token] <= MAX_MESSAGES_PER_S
