"""A zip that is given out as it grows."""

import io
import time
import zipfile
from collections.abc import Iterator

from rlwm.common.writing import Files


class _Outlet(io.RawIOBase):
    """A stream that cannot seek, so `zipfile` never goes back to bytes that have been sent."""

    def __init__(self) -> None:
        self._waiting = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._waiting += data
        return len(data)

    def drain(self) -> Iterator[bytes]:
        if self._waiting:
            sent, self._waiting = self._waiting, bytearray()
            yield bytes(sent)


def zip_bytes(files: Files) -> Iterator[bytes]:
    """Some files as a zip, which is given out as it grows.

    Parameters
    ----------
    files : Files
        Each file's path and content.

    Yields
    ------
    bytes
        The next piece of the zip.

    Examples
    --------
    >>> import rlwm
    >>> b"".join(rlwm.exports.zip_bytes([("notes.txt", [b"Pilot"])]))[:2]
    b'PK'
    """
    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w") as archive:
        for name, content in files:
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            # The usual level takes several times as long. Python 3.13 makes this name public.
            entry._compresslevel = 1  # type: ignore[attr-defined]
            entry.compress_type = zipfile.ZIP_DEFLATED
            # The size is not known beforehand, and only the trials could pass 2 GiB.
            with archive.open(entry, "w", force_zip64="trials" in name) as member:
                for block in content:
                    member.write(block)
                    yield from outlet.drain()
    yield from outlet.drain()
