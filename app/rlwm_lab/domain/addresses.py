"""Addresses that staff type for participants to follow."""

from urllib.parse import urlsplit

from rlwm.errors import InputError

MAX_URL_CHARACTERS = 2000


def web_address(url: str, what: str) -> str:
    """An address that is safe to send a participant's browser to."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and url.isprintable()
    except ValueError:
        usable = False
    if not usable or " " in url or len(url) > MAX_URL_CHARACTERS:
        raise InputError(f"{what} must be a whole address that starts with https://.")
    return url
