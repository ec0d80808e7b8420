"""Writing and reading the file: a zip of `study.json` and the study's own pictures."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from rlwm.errors import InputError
from rlwm_lab.domain.records import first_problem
from rlwm_lab.services.accounts import roles
from rlwm_lab.services.jobs.processes import File, Installation
from rlwm_lab.services.labbook import book
from rlwm_lab.services.pictures import images, library
from rlwm_lab.services.studies import rules
from rlwm_lab.services.study_file.contents import SETTINGS
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.studies import Study

FORMAT = 1
INDEX = "study.json"
MAX_FILE_BYTES = 200_000_000
MAX_INDEX_BYTES = 10_000_000
MAX_INDEX_VALUES = 100_000
MAX_PICTURE_BYTES = 1_000_000

Label = Annotated[str, Field(min_length=1, max_length=100)]


class Listed(BaseModel, extra="forbid"):
    category: Label
    name: Label
    file: Label


class Index(BaseModel):
    rlwm_study: int  # the format
    made_with: Label
    name: Label
    settings: dict[str, Any]
    pictures: list[Listed] = Field(default=[], max_length=library.MAX_PICTURES)


@dataclass(frozen=True)
class StudyFile:
    """One that has been read and checked."""

    name: str
    made_with: str
    settings: dict[str, Any]
    pictures: list[library.Upload]


def write(db: Db, study: Study) -> bytes:
    index = Index(rlwm_study=FORMAT, made_with=version("rlwm-lab"), name=study.name, settings={})
    for setting in SETTINGS:
        value = setting.read(db, study) if setting.read else getattr(study, setting.name)
        index.settings[setting.name] = TypeAdapter(setting.shape).dump_python(value, mode="json")
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for picture in library.own_pictures(db, study):
            file = f"pictures/{picture.digest}.webp"
            index.pictures.append(Listed(category=picture.category, name=picture.name, file=file))
            archive.writestr(file, picture.content)
        archive.writestr(INDEX, index.model_dump_json(indent=2), zipfile.ZIP_DEFLATED)
    return out.getvalue()


def require_small(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise InputError(f"A study file has at most {MAX_FILE_BYTES // 10**6} MB.")


def read(name: str, content: bytes) -> StudyFile:
    """Also takes the zip of its unpacked folder, or `study.json` alone."""
    with _naming(name):
        members = _Members(content)
        index = _index(members.read(INDEX, MAX_INDEX_BYTES) if members.is_zip else content)
        settings = _settings(index)
        pictures = [
            library.Upload(
                picture.category.lower(),
                picture.name,
                images.as_prepared(picture.file, members.read(picture.file, MAX_PICTURE_BYTES)),
            )
            for picture in index.pictures
        ]
    return StudyFile(index.name, index.made_with, settings, pictures)


def create_study(db: Db, file: StudyFile, name: str, *, by: str | None) -> Study:
    given = [
        (setting, file.settings[setting.name])
        for setting in SETTINGS
        if setting.name in file.settings
    ]
    columns = {setting.name: value for setting, value in given if not setting.write}
    study = rules.add_study(db, name or file.name, file.pictures, **columns)
    for setting, value in given:
        if setting.write:
            setting.write(db, study, value)
    book.record_for_study(db, study.id, "study_imported", text=f"Made with {file.made_with}", by=by)
    return study


def import_file(here: Installation, files: list[File], name: str, staff_id: int) -> int:
    """For a process of its own. Gives the id of the study, whose PI that member of staff is."""
    file = read(*files[0])
    with here.database.write() as db:
        staff = db.get_one(Staff, staff_id)
        study = create_study(db, file, name, by=staff.name)
        roles.grant(db, staff, study, "pi")
    return study.id


def _index(text: bytes) -> Index:
    # Millions of tiny values would take far more memory than their bytes.
    if len(text) > MAX_INDEX_BYTES or sum(map(text.count, b",[{")) > MAX_INDEX_VALUES:
        raise InputError(f"{INDEX} is too large to be a study's.")
    if b'"rlwm_study"' not in text:
        raise InputError("this is not a study file. Make one on a study's overview.")
    if rb"\u0000" in text.replace(rb"\\", b""):
        raise InputError("a text has a NUL character in it.")
    return Index.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))


def _settings(index: Index) -> dict[str, Any]:
    known = {setting.name: setting for setting in SETTINGS}
    if index.rlwm_study != FORMAT or index.settings.keys() - known.keys():
        raise InputError(
            f"it has settings that this release does not know. It was made with {index.made_with}."
        )
    if lacking := {"design", "procedure"} - index.settings.keys():
        raise InputError(f"it has no {min(lacking)}.")
    settings = {}
    for name, value in index.settings.items():
        with _naming(name):
            settings[name] = known[name].vet(TypeAdapter(known[name].shape).validate_python(value))
    return settings


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{place}: {first_problem(error)}") from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise InputError(f"{place} is damaged or encrypted. Download it again.") from None


class _Members:
    """Reads no more than it is allowed, whatever the zip says of its sizes."""

    def __init__(self, content: bytes) -> None:
        require_small(len(content))
        if content.count(b"PK\1\2") > 3 * library.MAX_PICTURES:
            raise InputError(f"it holds more than a study's {library.MAX_PICTURES:,} pictures.")
        self.is_zip = content.startswith(b"PK")
        self._archive = zipfile.ZipFile(io.BytesIO(content)) if self.is_zip else None
        self._found = (
            {member.filename: member for member in self._archive.infolist()}
            if self._archive
            else {}
        )
        indexes = [name for name in self._found if name.rpartition("/")[2] == INDEX]
        self._folder = min(indexes, key=len, default=INDEX).removesuffix(INDEX)
        self._left = MAX_FILE_BYTES

    def read(self, name: str, most: int) -> bytes:
        member = self._found.get(self._folder + name)
        if not self._archive or not member:
            raise InputError(
                f"{name} is missing. Choose the study's zip file, as it was downloaded."
            )
        # Other methods unpack without regard to how much is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} is compressed in an unusual way. Make a plain zip.")
        with self._archive.open(member) as file:
            content = file.read(most + 1)
        self._left -= len(content)
        if len(content) > most or self._left < 0:
            raise InputError(f"{name} is too large to be a study's.")
        return content
