"""Deleting all that says who a study's people are, while their data stay."""

from datetime import datetime

from sqlalchemy import delete, or_, select, update

from rlwm_lab.store.database import Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.mail import Letter
from rlwm_lab.tables.recruitment import OpenLink
from rlwm_lab.tables.sessions import Session, SessionDetails
from rlwm_lab.tables.studies import Identity, Person

_IDENTIFYING = [column for column in Identity.__table__.c if not column.primary_key]


def has_names(db: Db, study_id: int) -> bool:
    known = or_(*(column != "" for column in _IDENTIFYING))
    people = select(Person.id).join(Identity).where(Person.study_id == study_id, known)
    return db.scalar(people.limit(1)) is not None


def blank_names(db: Db, study_id: int, until: datetime) -> None:
    """Of everyone who had been added by that time."""
    ours = Session.study_id == study_id
    people = select(Session.person_id).where(ours, Session.created_at <= until).correlate(None)
    sessions = select(Session.id).where(Session.person_id.in_(people))
    blank = {column.name: "" for column in _IDENTIFYING}
    for statement in (
        update(Identity).where(Identity.person_id.in_(people)).values(blank),
        # The platform can tell who it was from either of these.
        update(SessionDetails)
        .where(SessionDetails.session_id.in_(sessions))
        .values(recruitment_session_id="", redirect_url=None),
        delete(Letter).where(Letter.session_id.in_(sessions)),
        # Nobody could be recognised any more, and so anyone could take part twice.
        update(OpenLink).filter_by(study_id=study_id).values(is_open=False),
    ):
        db.connection().execute(statement)
    signal(db, Topic.SESSION, *db.scalars(sessions))
