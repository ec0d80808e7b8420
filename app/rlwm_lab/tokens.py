"""The random parts of links, and what is stored in place of one."""

import hashlib
import secrets
import string

# Mail and chat programs drop a link's last character if it is a - or a _.
_ALPHABET = string.ascii_letters + string.digits


def new_token(length: int = 24) -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(length))


def digest(token: str) -> str:
    """What is stored in place of a random token, so that a copy of the database opens nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


def key_digest(secret: str) -> str:
    """Tells one authenticator key from another. It is as long as the key, and can overwrite it."""
    return digest(secret)[: len(secret)]
