"""From paths, folders, zips and uploads to the bytes of single files, within stated limits."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeGuard

from rlwm.errors import InputError
from rlwm.reading._limits import MAX_FILES, MAX_UPLOAD_BYTES, MEGABYTE, Allowance

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".json", ".jsonl", ".mat")
_UNSUPPORTED = (".xls", ".ods", ".zip")


@dataclass(frozen=True)
class Upload:
    """A file that is in memory."""

    name: str
    content: bytes
    is_own: bool = False
    """Made by the caller, and so not held to the limits of uploads."""


File = str | Path | Upload


@dataclass(frozen=True)
class Source:
    name: str
    read: Callable[[], bytes]
    label: str
    """Its path within its folder or zip, without the suffix."""
    one_of_many: bool = False
    """Folders and zips hold other things beside trials, so such a file may be passed over."""


@contextmanager
def parsing(name: str, kind: str) -> Iterator[None]:
    """Turn whatever a parser raises on damaged bytes into a plain message."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    # Parsers raise a dozen undocumented types, and a panic in Rust is not even an Exception.
    except BaseException as error:
        reason = str(error).strip()[:200] or type(error).__name__
        raise InputError(f"{name} cannot be read as {kind}: {reason}") from error


def is_upload(file: File) -> TypeGuard[Upload]:
    return isinstance(file, Upload) and not file.is_own


def check_uploads(files: Iterable[File]) -> None:
    sizes = [len(file.content) for file in files if is_upload(file)]
    if sum(sizes) > MAX_UPLOAD_BYTES or len(sizes) > MAX_FILES:
        raise InputError(
            f"An upload may hold up to {MAX_UPLOAD_BYTES // MEGABYTE} MB in {MAX_FILES:,} files. "
            "Zip the files, or upload them in parts."
        )


def single_source(file: File) -> Source:
    if isinstance(file, Upload):
        return Source(file.name, lambda: file.content, PurePosixPath(file.name).stem)
    if not Path(file).exists():
        raise InputError(f"{file} does not exist.")
    return Source(str(file), Path(file).read_bytes, Path(file).stem)


def sources_in(file: File, allowance: Allowance) -> list[Source]:
    """The file itself, or the data files of a folder or zip in the order of their names."""
    source = single_source(file)
    if not isinstance(file, Upload) and Path(file).is_dir():
        found = (path for path in Path(file).rglob("*") if path.is_file())
        readers = {path.relative_to(file).as_posix(): path.read_bytes for path in found}
        return _data_files(source.name, readers)
    if not source.name.lower().endswith(".zip"):
        return [source]
    with parsing(source.name, "a zip"):
        archive = open_zip(source.name, source.read(), allowance)

    def unpack(member: zipfile.ZipInfo) -> bytes:
        with parsing(source.name, "a zip"):
            return unpacked(archive, member)

    members = {member.filename: partial(unpack, member) for member in archive.infolist()}
    return _data_files(source.name, dict(members))


def open_zip(name: str, content: bytes, allowance: Allowance) -> zipfile.ZipFile:
    # Counted in the raw bytes, because listing a million members takes long by itself.
    if content.count(b"PK\x01\x02") > MAX_FILES:
        raise InputError(f"{name} holds more than the limit of {MAX_FILES:,} files.")
    archive = zipfile.ZipFile(io.BytesIO(content))
    sizes = [member.file_size for member in archive.infolist()]
    allowance.spend(name, sum(sizes), at_once=max(sizes, default=0))
    return archive


def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member's bytes. One that is longer than it declares is cut there and fails its checksum."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it is not packed with the usual method, Deflate")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts "p2" before "p10"."""
    parts = re.split(r"([0-9]+)", text)
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)]


def _data_files(container: str, readers: dict[str, Callable[[], bytes]]) -> list[Source]:
    def wanted(path: PurePosixPath) -> bool:
        if any(part.startswith((".", "~$", "__MACOSX")) for part in path.parts):
            return False
        in_export = all(str(path.parent / n) in readers for n in ("trials.csv", "settings.toml"))
        if in_export:
            return path.name == "trials.csv"
        # Data in a form that we cannot read must be named, and not silently passed over.
        return path.suffix.lower() in SUFFIXES + _UNSUPPORTED

    names = sorted((name for name in readers if wanted(PurePosixPath(name))), key=natural_order)
    if not names:
        raise InputError(f"{container} holds no file that ends in {', '.join(SUFFIXES)}.")
    return [
        Source(f"{container.rstrip('/')}/{name}", readers[name], name.rpartition(".")[0], True)
        for name in names
    ]
