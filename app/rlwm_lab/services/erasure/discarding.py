"""Deleting many people: out of everyone's reach at once, and their rows in short transactions.

They wait in a study whose purpose is `deleted`, in which nobody has a role and no link works.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, delete, select, update

from rlwm_lab.services.jobs.queue import database_turns
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.accounts import Membership
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.recruitment import OpenLink
from rlwm_lab.tables.sessions import GuestLink, Session
from rlwm_lab.tables.studies import Person, Study
from rlwm_lab.tables.uploads import TrialUpload
from rlwm_lab.tokens import new_token

PEOPLE_AT_ONCE = 10
_DELETED = select(Study.id).filter_by(purpose="deleted")


def discard_study(db: Db, study_id: int) -> bool:
    """With its rehearsals and previews. Says whether there was such a study."""
    for child in db.scalars(select(Study.id).filter_by(parent_id=study_id)).all():
        discard_study(db, child)
    theirs = Session.study_id == study_id
    _let_go(db, theirs)  # before the study's row, as a trial locks them, or the two deadlock
    hidden = update(Study).where(Study.id == study_id, Study.purpose != "deleted")
    hidden = hidden.values(purpose="deleted", name=new_token(), parent_id=None)
    # Objects that the caller holds still say what the study was.
    if not db.connection().scalar(hidden.returning(Study.id)):
        return False
    people = db.scalars(select(Person.id).filter_by(study_id=study_id)).all()
    if len(people) <= PEOPLE_AT_ONCE:
        db.execute(delete(Study).filter_by(id=study_id))
        return True
    running = select(Session.person_id).where(theirs, Session.status == "running")
    delete_people(db, db.scalars(running).all())
    for statement in (
        update(Session).where(theirs).values(token=Session.token + new_token()),
        delete(GuestLink).where(GuestLink.session_id.in_(select(Session.id).where(theirs))),
        *(delete(table).filter_by(study_id=study_id) for table in (Job, Membership, OpenLink)),
    ):
        db.connection().execute(statement)
    return True


def discard_upload(db: Db, study: Study, upload_id: int, person_ids: Collection[int]) -> None:
    """Move it with its people to a study of their own, and discard that."""
    apart = Study(name=new_token(), design=study.design, procedure=study.procedure)
    db.add(apart)
    db.flush()
    sessions = Session.person_id.in_(person_ids)
    ids = select(Session.id).where(sessions)
    _let_go(db, sessions)
    for moved in (
        update(Entry).where(Entry.session_id.in_(ids)),
        update(Job).where(Job.session_id.in_(ids)),
        update(Session).where(sessions),
        update(Person).where(Person.id.in_(person_ids)),
        update(TrialUpload).filter_by(id=upload_id, study_id=study.id),
    ):
        db.connection().execute(moved.values(study_id=apart.id))
    discard_study(db, apart.id)


def delete_people(db: Db, ids: Collection[int]) -> list[int]:
    """All that is a person's hangs on their row by cascade. Returns those who were there."""
    _let_go(db, Session.person_id.in_(ids))
    return list(db.scalars(delete(Person).where(Person.id.in_(ids)).returning(Person.id)))


def delete_discarded(database: Database) -> None:
    with database.glance() as connection:
        discarded = connection.execute(_DELETED).all()
    for (study_id,) in discarded:
        with database.read() as db:
            people = db.scalars(select(Person.id).filter_by(study_id=study_id)).all()
        for batch in database_turns(sorted(people), PEOPLE_AT_ONCE):
            with database.write() as db:
                delete_people(db, batch)
        with database.write() as db:
            db.execute(delete(Study).filter_by(id=study_id))


def _let_go(db: Db, which: ColumnElement[bool]) -> None:
    """Wait for trials being stored, and have browsers and boards look again after the commit."""
    ids = db.scalars(select(Session.id).where(which).order_by(Session.id).with_for_update()).all()
    signal(db, Topic.CONTROL, *ids)
    signal(db, Topic.SESSION, *ids)
