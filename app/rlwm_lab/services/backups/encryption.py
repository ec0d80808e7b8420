"""Encrypting with age. The server holds only public keys, so it cannot read what it has written.

Each function imports pyrage itself, so that a server which encrypts nothing does not load it.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

from rlwm.errors import InputError

HEADER = b"age-encryption.org/"
SUFFIX = ".age"
CHECKSUM_SUFFIX = ".sha256"

Identities = Sequence[Any]  # private keys; pyrage has no types


def new_key_pair() -> tuple[str, str]:
    """The public key and the private one."""
    import pyrage

    identity = pyrage.x25519.Identity.generate()
    return str(identity.to_public()), str(identity)


def read_identities(text: str) -> Identities:
    """From a file as `age-keygen` writes it."""
    import pyrage

    lines = [line.strip() for line in text.lstrip("\ufeff").splitlines()]
    try:
        keys = [pyrage.x25519.Identity.from_str(line) for line in lines if line[:1] not in "#"]
    except pyrage.IdentityError:
        keys = []
    if not keys:
        raise InputError("--identity must name a file with a key that starts with AGE-SECRET-KEY-.")
    return keys


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADER)) == HEADER


def encrypt(
    write: Callable[[IO[bytes]], object], target: IO[bytes], recipients: Sequence[str]
) -> None:
    """What `write` writes goes through a pipe, so that it never lies on a disk unencrypted."""
    import pyrage

    keys = [pyrage.x25519.Recipient.from_str(recipient) for recipient in recipients]
    reading, writing = os.pipe()

    def produce() -> None:
        with os.fdopen(writing, "wb") as pipe:
            write(pipe)

    with ThreadPoolExecutor(1) as thread:
        produced = thread.submit(produce)
        with os.fdopen(reading, "rb") as pipe:  # closing it also ends a writer that is stuck
            try:
                pyrage.encrypt_io(pipe, target, keys)
            except pyrage.EncryptError as error:
                raise OSError(f"The encrypted file cannot be written: {error}") from None
        produced.result()


def decrypt(path: Path, target: IO[bytes], identities: Identities) -> None:
    import pyrage

    if not identities:
        raise InputError(f"{path.name} is encrypted. Name its private key's file with --identity.")
    try:
        with path.open("rb") as source:
            pyrage.decrypt_io(source, target, list(identities))
    except (pyrage.DecryptError, OSError) as error:
        raise InputError(
            f"{path.name} is damaged, or is not for this key ({error}). Nothing has been changed."
        ) from None
    target.seek(0)


def checksum_file(path: Path) -> Path:
    return path.with_name(path.name + CHECKSUM_SUFFIX)


def checksum_line(path: Path, name: str) -> str:
    """As `sha256sum` writes it. Without the private key, it is how a file is known to be whole."""
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n"
