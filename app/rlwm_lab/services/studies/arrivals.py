"""Adding many people: in short transactions, so that no trial waits, and still all or nothing.

Each batch is made in the study and, before it commits, moved to a hidden one. The last transaction
moves all of them back. The hidden study is a preview, so it is purged if its process dies.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import TypeVar

from sqlalchemy import delete, func, select, update

from rlwm.errors import InputError
from rlwm_lab.services.jobs.queue import database_turns
from rlwm_lab.services.studies import rules
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Person, Study, lock

T = TypeVar("T")


def add_in_turns(
    database: Database,
    study_id: int,
    items: Sequence[T],
    add: Callable[[Db, Study, Sequence[T]], list[Session]],
    finish: Callable[[Db, Study, list[Session]], None],
    at_once: int,
) -> None:
    """`add` makes a batch's people and gives their sessions. `finish` commits with them all."""
    with database.write() as db:
        study = lock(db, rules.get(db, study_id))
        if len(items) <= at_once:
            return finish(db, study, add(db, study, items))
        hidden = Study(
            name=f"{study.name} (arriving {secrets.token_hex(4)})",
            purpose="preview",
            parent_id=study.parent_id or study.id,
            design=study.design,
            procedure=study.procedure,
        )
        db.add(hidden)
    sessions: list[Session] = []
    try:
        for batch in database_turns(items, at_once):
            with database.write() as db:
                sessions += (made := add(db, lock(db, rules.get(db, study_id)), batch))
                _move(db, {one.person_id for one in made}, hidden.id)
                db.info.pop("signals", None)
        with database.write() as db:
            study = lock(db, rules.get(db, study_id))
            _require_free_codes(db, study_id, hidden.id)
            for table in (Entry, Session, Person):
                moved = update(table).filter_by(study_id=hidden.id).values(study_id=study_id)
                db.execute(moved.execution_options(synchronize_session=False))
            signal(db, Topic.SESSION, *(one.id for one in sessions))
            finish(db, study, sessions)
    finally:
        with database.write() as db:
            db.execute(delete(Study).filter_by(id=hidden.id))


def _move(db: Db, person_ids: set[int], study_id: int) -> None:
    db.flush()
    theirs = select(Session.id).where(Session.person_id.in_(person_ids))
    for table, which in (
        (Entry, Entry.session_id.in_(theirs)),
        (Session, Session.person_id.in_(person_ids)),
        (Person, Person.id.in_(person_ids)),
    ):
        moved = update(table).where(which).values(study_id=study_id)
        db.execute(moved.execution_options(synchronize_session=False))


def _require_free_codes(db: Db, *study_ids: int) -> None:
    code = func.lower(Person.code)
    twice = select(func.min(Person.code)).where(Person.study_id.in_(study_ids)).group_by(code)
    if taken := db.scalar(twice.having(func.count() > 1).limit(1)):
        raise InputError(f"The code {taken} is already somebody else's.")
