"""Passwords, and the limits on guessing them."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor

from limits import RateLimitItemPerHour, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from pwdlib import PasswordHash

from rlwm.errors import InputError
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tokens import digest

MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 200
MAX_TRIES_FROM_ONE_PLACE = RateLimitItemPerMinute(10, 10)
MAX_TRIES_FROM_NEW_BROWSERS = RateLimitItemPerHour(100)

_ARGON2 = PasswordHash.recommended()
# A hash takes 64 MB and a core. One at a time, so that a flood of logins delays no trial.
_HASHING = ThreadPoolExecutor(1, thread_name_prefix="passwords")


async def hash_new(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InputError(
            f"A password must have {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters. "
            "A few unrelated words make a good one."
        )
    return await asyncio.wrap_future(_HASHING.submit(_ARGON2.hash, password))


async def matches(staff: Staff | None, password: str) -> bool:
    """Takes as long without an account, so that the time does not tell who has one."""
    if staff and staff.password_hash:
        checked = _HASHING.submit(_ARGON2.verify, password, staff.password_hash)
        return await asyncio.wrap_future(checked) and staff.active
    await asyncio.wrap_future(_HASHING.submit(_ARGON2.hash, password))
    return False


def browser_mark(staff: Staff) -> str:
    """A cookie's value that shows that its browser once knew the present password."""
    return digest(f"browser {staff.password_hash}")


class Tries:
    """Limits guesses account by account, never by address alone, which a whole lab may share.

    A browser that has logged in before has its own allowance, so nobody else can use that up.
    """

    def __init__(self) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def take(self, username: str, place: str, *, known: bool) -> bool:
        return self._limiter.hit(MAX_TRIES_FROM_ONE_PLACE, username, place) and (
            known or self._limiter.hit(MAX_TRIES_FROM_NEW_BROWSERS, username)
        )

    def forgive(self, username: str, place: str) -> None:
        self._limiter.clear(MAX_TRIES_FROM_ONE_PLACE, username, place)


def knows(staff: Staff | None, mark: str) -> bool:
    if staff is None or staff.password_hash is None:
        return False
    return secrets.compare_digest(mark.encode(), browser_mark(staff).encode())
