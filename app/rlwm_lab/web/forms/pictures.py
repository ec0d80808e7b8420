"""Uploaded files as pictures in categories."""

from pathlib import PurePosixPath

from starlette.datastructures import UploadFile

from rlwm.errors import InputError
from rlwm_lab.services.pictures import images
from rlwm_lab.services.pictures.library import Upload

MAX_NAME_CHARACTERS = 100
# What operating systems leave in folders.
_LITTER = ("thumbs.db", "desktop.ini")


def read(files: list[UploadFile], category: str) -> list[Upload]:
    """Each picture goes in the category given, or else in that of its own folder's name."""
    uploads = []
    for file in files:
        path = PurePosixPath(file.filename or "")
        if not path.name or path.name.startswith(".") or path.name.lower() in _LITTER:
            continue
        if not (category or path.parent.name):
            raise InputError("Name the category that these pictures belong to.")
        content = images.prepare(str(path), file.file.read(images.MAX_BYTES + 1))
        uploads.append(Upload(_category(category or path.parent.name), _tidy(path.name), content))
    if not uploads:
        raise InputError("Choose some pictures first.")
    return uploads


def _tidy(name: str) -> str:
    return " ".join(name.replace("\0", "").split())[:MAX_NAME_CHARACTERS]


def _category(name: str) -> str:
    # In lower case, like the built-in ones, so that "Fruit" takes the place of "fruit".
    return _tidy(name).lower()
