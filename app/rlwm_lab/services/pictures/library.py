"""The pictures that a study draws from."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select, update

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.plan import require_pictures
from rlwm.task.pictures import BUILTIN_CATEGORIES, Categories
from rlwm_lab.store.database import Db
from rlwm_lab.tables.pictures import Picture, own_id
from rlwm_lab.tables.studies import Study

MAX_PICTURES = 2000


class Upload(NamedTuple):
    category: str
    name: str
    content: bytes


def categories_of(db: Db, study: Study) -> Categories:
    """A rehearsal or a preview has its parent's pictures."""
    owner = db.get_one(Study, study.parent_id or study.id)
    if owner.picture_source == "builtin":
        return BUILTIN_CATEGORIES
    own = defaultdict(list)
    rows = select(Picture.category, Picture.digest).filter_by(study_id=owner.id, removed=False)
    for category, digest in db.execute(rows.order_by(Picture.digest)):
        own[category].append(own_id(digest))
    return own if owner.picture_source == "own" else {**BUILTIN_CATEGORIES, **own}


def require_playable(db: Db, study: Study, design: Design | None = None) -> None:
    """Refuse a change after which sessions could not begin. Hold the study's lock."""
    design = design or study.design
    whole_session = study.procedure.allocation.sets_task(design)
    require_pictures(design, categories_of(db, study), whole_session)


def own_pictures(db: Db, study: Study) -> Sequence[Picture]:
    rows = select(Picture).filter_by(study_id=study.id, removed=False)
    return db.scalars(rows.order_by(Picture.category, Picture.name)).all()


def add(db: Db, study: Study, uploads: list[Upload]) -> int:
    """Store prepared pictures, and give the number that were new."""
    held = {picture.digest: picture for picture in own_pictures(db, study)}
    before = len(held)
    for category, name, content in uploads:
        digest = hashlib.sha256(content).hexdigest()
        if digest not in held:
            picture = Picture(study_id=study.id, digest=digest, content=content, removed=False)
            picture.category, picture.name = category, name
            held[digest] = db.merge(picture)
        elif held[digest].category != category:
            raise InputError(
                f'{name} in "{category}" is the same picture as {held[digest].name} in '
                f'"{held[digest].category}". A picture can be in one category only.'
            )
    if len(held) > MAX_PICTURES:
        raise InputError(f"A study can have at most {MAX_PICTURES:,} pictures of its own.")
    require_playable(db, study)
    return len(held) - before


def remove(db: Db, study: Study, category: str, digest: str = "") -> None:
    """Take one picture, or without `digest` a whole category, out of future sessions."""
    rows = update(Picture).filter_by(study_id=study.id, category=category)
    db.execute((rows.filter_by(digest=digest) if digest else rows).values(removed=True))
    require_playable(db, study)


def content_of(db: Db, digest: str) -> bytes | None:
    return db.scalar(select(Picture.content).filter_by(digest=digest).limit(1))
