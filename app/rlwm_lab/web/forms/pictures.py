"""Uploaded files as pictures in categories."""

from pathlib import PurePosixPath

from starlette.datastructures import UploadFile

from rlwm.errors import InputError
from rlwm_lab.services.jobs.processes import File, Installation, Processes
from rlwm_lab.services.pictures import images
from rlwm_lab.services.pictures.library import Upload

MAX_NAME_CHARACTERS = 100
# What operating systems leave in folders.
_LITTER = ("thumbs.db", "desktop.ini")
_SUFFIXES = ".png .jpg .jpeg .jfif .webp .gif .bmp .tif .tiff .svg .heic .avif".split()  # noqa: SIM905
_SAY_NOTHING = ("img", "images", "pictures", "stimuli")


def read(
    files: list[UploadFile], category: str, processes: Processes
) -> tuple[list[Upload], list[str]]:
    """The pictures, each in the category given or else in its folder's, and the other files."""
    paths = [(PurePosixPath(file.filename or ""), file) for file in files]
    paths = [(path, file) for path, file in paths if not _is_litter(path)]
    # A picture that cannot be read is an error, and so is any file that was chosen by itself.
    others = [path for path, _ in paths if not category and path.suffix.lower() not in _SUFFIXES]
    paths = [(path, file) for path, file in paths if path not in others]
    if not paths:
        raise InputError("Choose some pictures first: PNG, JPEG, WebP, GIF, BMP or TIFF.")
    folders = _categories({path.parent for path, _ in paths})
    uploads = []
    for path, file in paths:
        if not (name := category or folders[path.parent]):
            raise InputError("Name the category that these pictures belong to.")
        content = processes.call(f"{__name__}:convert", files=[(str(path), file.file)])
        uploads.append(Upload(_category(name), _tidy(path.name), content))
    return uploads, [path.name for path in others]


def convert(_here: Installation, files: list[File]) -> bytes:
    """In a process of its own, as the largest picture takes 400 MB."""
    return images.prepare(*files[0])


def _is_litter(path: PurePosixPath) -> bool:
    is_hidden = any(part.startswith(".") or part == "__MACOSX" for part in path.parts[1:])
    return is_hidden or path.name[:1] in ("", ".") or path.name.lower() in _LITTER


def _categories(folders: set[PurePosixPath]) -> dict[PurePosixPath, str]:
    """Each folder is a category of its own, named by as much of its path as tells it apart."""
    parts = {folder: [part.lower() for part in folder.parts] for folder in folders}
    for path, own in parts.items():
        # "faces/png" is faces, unless "faces" or "faces/jpg" holds pictures too.
        alone = sum(other == path.parent or other.parent == path.parent for other in folders) == 1
        if alone and len(own) > 1 and (f".{own[-1]}" in _SUFFIXES or own[-1] in _SAY_NOTHING):
            own.pop()
    names = {}
    for path, own in parts.items():
        others = [theirs for theirs in parts.values() if theirs != own]
        depth = 1
        while depth < len(own) and any(theirs[-depth:] == own[-depth:] for theirs in others):
            depth += 1
        names[path] = " ".join(own[-depth:])
    return names


def _tidy(name: str) -> str:
    return " ".join(name.replace("\0", "").split())[:MAX_NAME_CHARACTERS]


def _category(name: str) -> str:
    # In lower case, like the built-in ones, so that "Fruit" takes the place of "fruit".
    return _tidy(name).lower()
