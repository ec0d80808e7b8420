"""Adding many people: in short transactions, so that no trial waits, and still all or nothing.

Each batch is made in the study and, before it commits, moved to a hidden one. The last transaction
moves all of them back. If the process dies, the hidden study goes with the next erasure, or once it
has stopped growing.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from sqlalchemy import func, select

from rlwm.errors import InputError
from rlwm_lab.services.erasure.discarding import discard_study, move_people, set_apart
from rlwm_lab.services.jobs.queue import database_turns
from rlwm_lab.services.studies import rules
from rlwm_lab.store.database import Database, Db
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
        hidden = set_apart(db, study, [])
    sessions: list[Session] = []
    try:
        for batch in database_turns(items, at_once):
            with database.write() as db:
                sessions += (made := add(db, _locked(db, study_id, hidden.id), batch))
                move_people(db, Person.id.in_({one.person_id for one in made}), hidden.id)
                db.info.pop("signals", None)
        with database.write() as db:
            study = _locked(db, study_id, hidden.id)
            _require_free_codes(db, study_id, hidden.id)
            move_people(db, Person.study_id == hidden.id, study_id)
            finish(db, study, sessions)
    finally:
        with database.write() as db:
            discard_study(db, hidden.id)


def discard_abandoned(database: Database, sizes: dict[int, int]) -> None:
    """End the imports that have not grown since the last call. The caller keeps `sizes`."""
    people = select(Study.id, func.count(Person.id)).outerjoin(Person).group_by(Study.id)
    with database.read() as db:
        present = dict(db.execute(people.where(Study.purpose == "import")).all())
    for id_, size in present.items():
        if sizes.get(id_) == size:
            with database.write() as db:
                discard_study(db, id_)
    sizes.clear()
    sizes.update(present)


def _locked(db: Db, study_id: int, hidden_id: int) -> Study:
    study = lock(db, rules.get(db, study_id))
    hidden = select(Study.id).filter_by(id=hidden_id, purpose="import")
    if not db.scalar(hidden.with_for_update(key_share=True)):
        raise InputError(
            "Nobody was added, because this was interrupted, as it is when someone in the study "
            "is erased meanwhile. Check that your file no longer has them, and try again."
        )
    return study


def _require_free_codes(db: Db, *study_ids: int) -> None:
    code = func.lower(Person.code)
    twice = select(func.min(Person.code)).where(Person.study_id.in_(study_ids)).group_by(code)
    if taken := db.scalar(twice.having(func.count() > 1).limit(1)):
        raise InputError(f"The code {taken} is already somebody else's.")
