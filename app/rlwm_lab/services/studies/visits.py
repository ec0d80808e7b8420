"""The visits that a study plans: everyone has them, and each opens when it is due."""

from datetime import timedelta
from functools import partial
from zoneinfo import ZoneInfo

from babel.dates import format_datetime
from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import aliased

from rlwm_lab.domain.repeats import Repeat, Window
from rlwm_lab.services.studies import invitations, rules
from rlwm_lab.services.studies.wording import say
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Person, Study

# A visit that was never finished must not hold up the next for ever.
ABANDONED_AFTER = timedelta(hours=6)
BEFORE_APPOINTMENT = timedelta(hours=1)


def set_repeats(db: Db, study: Study, repeats: tuple[Repeat, ...], *, by: str) -> int:
    """Those in the study get the visits that they lack, and lose dropped ones that are unbooked.

    Returns how many links no longer work.
    """
    before = study.procedure.n_visits
    rules.change_procedure(db, study, by=by, repeats=repeats)
    after = study.procedure.n_visits
    unbooked = Session.id.not_in(select(Appointment.session_id))
    unused = delete(Session).filter_by(study_id=study.id, status="invited").where(unbooked)
    dropped = unused.where(Session.visit > after, Session.visit <= before)
    n_removed = len(db.scalars(dropped.returning(Session.id)).all())
    theirs = select(Session.person_id).filter_by(study_id=study.id)
    have_left = theirs.where(Session.status.in_(("declined", "withdrawn")))
    not_uploaded = theirs.where(Session.started_at.is_not(None) | (Session.status == "invited"))
    lacking = (
        select(Person, func.max(Session.visit), func.max(Session.language))
        .join(Session, Session.person_id == Person.id)
        .where(Person.id.in_(not_uploaded), Person.id.not_in(have_left), ~Person.asked_erasure)
        .group_by(Person.id)
        .having(func.max(Session.visit) < after)
    )
    for person, last, language in db.execute(lacking).all():
        db.add_all(invitations.planned_after(study, person, last, language))
    return n_removed


def windows(db: Db, *which: ColumnElement[bool]) -> dict[int, Window]:
    """Of planned repeat visits that have not begun, by session. Staff can book one early."""
    last = aliased(Session)
    found = db.execute(
        select(Session.id, Session.study_id, Session.visit, Appointment.starts_at)
        .add_columns(last.status, last.ended_at, last.active_at, last.created_at)
        .join(last, (last.person_id == Session.person_id) & (last.visit == Session.visit - 1))
        .outerjoin(Appointment, Appointment.session_id == Session.id)
        .where(Session.status == "invited", *which)
    ).all()
    repeats = {id_: rules.get(db, id_).procedure.repeats for id_ in {row[1] for row in found}}
    planned = {}
    for id_, study_id, visit, booked_at, status, ended_at, active_at, created_at in found:
        if visit - 1 > len(repeats[study_id]):
            continue
        if status == "invited":
            planned[id_] = Window()
            continue
        opens_at, late_at = repeats[study_id][visit - 2].after(ended_at or active_at or created_at)
        assert opens_at
        if status == "running":
            opens_at = max(opens_at, active_at + ABANDONED_AFTER)
        if booked_at:
            opens_at = min(opens_at, booked_at - BEFORE_APPOINTMENT)
        planned[id_] = Window(opens_at, late_at)
    return planned


def not_due(db: Db, session: Session) -> Window | None:
    """The window of a visit that cannot begin yet."""
    if session.status != "invited" or session.visit == 1:
        return None
    window = windows(db, Session.id == session.id).get(session.id)
    return window if window and window.state(now()) == "not_due" else None


def too_early(session: Session, window: Window) -> str:
    """What someone reads who comes before their visit is due."""
    language = session.language or session.study.procedure.language
    words = partial(say, session.study.procedure, language)
    if window.opens_at is None:
        return words("visit_early")
    zone = ZoneInfo(session.person.identity.time_zone or "UTC")
    rounded_up = window.opens_at + timedelta(minutes=1)
    shown = format_datetime(rounded_up, "d MMMM y, HH:mm", zone, language)
    opens = words("visit_opens", time=f"{shown} ({zone.key.replace('_', ' ')})")
    return f"{words('visit_early')}\n\n{opens}"
