"""Visits with their people and appointments, as the lists show them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import defer, joinedload, selectinload

from rlwm.common.words import fold
from rlwm_lab.domain.repeats import Window
from rlwm_lab.services.accounts.roles import studies_of
from rlwm_lab.services.studies.visits import windows
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.schedule import Appointment, DroppedAppointment
from rlwm_lab.tables.sessions import ASKED_ERASURE, Session
from rlwm_lab.tables.studies import Identity, Person, Study

MOST_TO_BOOK = 100
CANCELLED = "appointment_cancelled"
IS_UPLOADED = Session.learned_at.is_not(None) & Session.started_at.is_(None)
_STATE = case(
    (IS_UPLOADED, "uploaded"),
    (Session.status != "invited", Session.shown_status),
    (Appointment.no_show, "no_show"),
    (Appointment.session_id.is_not(None), "booked"),
    else_="invited",
)


@dataclass(frozen=True)
class Visit:
    session: Session
    appointment: Appointment | None
    state: str
    window: Window | None = None  # of a planned repeat visit that has not begun

    @property
    def identity(self) -> Identity:
        return self.session.person.identity

    @property
    def time_zone(self) -> str:
        return (self.appointment and self.appointment.time_zone) or self.identity.time_zone

    @property
    def their_time(self) -> datetime | None:
        """The appointment on the participant's own clock."""
        zone = ZoneInfo(self.time_zone or "UTC")
        return self.appointment.starts_at.astimezone(zone) if self.appointment else None

    @property
    def is_overdue(self) -> bool:
        return bool(
            self.state == "booked" and self.appointment and self.appointment.starts_at < now()
        )


def _visits(db: Db, *conditions: ColumnElement[bool]) -> list[Visit]:
    rows = (
        select(Session, Appointment, _STATE)
        .outerjoin(Appointment)
        .where(*conditions)
        .order_by(Session.person_id, Session.visit)
        .options(
            defer(Session.progress),
            joinedload(Session.person).joinedload(Person.identity),
            selectinload(Session.study),
            selectinload(Appointment.experimenter),
        )
    )
    planned = windows(db, *conditions)
    return [
        Visit(session, booked, _state(state, planned.get(session.id)), planned.get(session.id))
        for session, booked, state in db.execute(rows)
    ]


def _state(stored: str, window: Window | None) -> str:
    return window.state(now()) if window and stored == "invited" else stored


def with_ids(db: Db, session_ids: Collection[int]) -> list[Visit]:
    return _visits(db, Session.id.in_(session_ids))


def of_person(db: Db, person: Person) -> list[Visit]:
    return _visits(db, Session.person_id == person.id)


def not_begun(db: Db, study: Study) -> list[Visit]:
    return _visits(db, Session.study_id == study.id, Session.status == "invited")


def booked(db: Db, study: Study) -> list[Visit]:
    return _visits(db, Session.study_id == study.id, ~ASKED_ERASURE, Appointment.no_show.is_(False))


def dropped(db: Db, whose: Study | Staff | Session) -> list[Visit]:
    """With the appointment that this calendar once had, and has no longer."""
    still = select(Appointment.session_id)
    if isinstance(whose, Staff):
        still = still.filter_by(experimenter_id=whose.id)
        theirs = [*_whose(whose, mine=False), DroppedAppointment.experimenter_id == whose.id]
    else:
        theirs = [(Session.study_id if isinstance(whose, Study) else Session.id) == whose.id]
    rows = (
        select(Session.id, DroppedAppointment.starts_at)
        .join(DroppedAppointment)
        .where(*theirs, Session.id.not_in(still))
        .order_by(DroppedAppointment.id)
    )
    last = dict(db.execute(rows).all())
    return [
        Visit(visit.session, Appointment(starts_at=last[visit.session.id]), CANCELLED)
        for visit in with_ids(db, last.keys())
    ]


def due(
    db: Db, staff: Staff, start: datetime, end: datetime | None = None, *, mine: bool
) -> list[Visit]:
    """In their studies, or with `mine` only where they are the experimenter; the earliest first."""
    until = [Appointment.starts_at < end] if end else []
    return by_time(_visits(db, *_whose(staff, mine), Appointment.starts_at >= start, *until))


def to_book(db: Db, staff: Staff) -> list[Visit]:
    """Planned visits that are due or late and have no appointment to come, longest due first."""
    is_unbooked = Appointment.starts_at.is_(None) | Appointment.no_show
    planned = windows(db, Session.study_id.in_(studies_of(staff)), is_unbooked)
    time = now()
    ids = [id_ for id_, window in planned.items() if window.state(time) != "not_due"]
    ids.sort(key=lambda id_: planned[id_].opens_at or time)
    first = ids[:MOST_TO_BOOK]
    return sorted(with_ids(db, first), key=lambda visit: first.index(visit.session.id))


def next_due(db: Db, staff: Staff, start: datetime, *, mine: bool) -> datetime | None:
    earliest = select(func.min(Appointment.starts_at)).join(Session)
    return db.scalar(earliest.where(*_whose(staff, mine), Appointment.starts_at >= start))


def _whose(staff: Staff, mine: bool) -> list[ColumnElement[bool]]:
    in_their_studies = Session.study_id.in_(studies_of(staff))
    return [in_their_studies, *([Appointment.experimenter_id == staff.id] if mine else [])]


def by_time(found: list[Visit]) -> list[Visit]:
    """Those with an appointment, the earliest first."""
    timed = [(visit.appointment.starts_at, visit) for visit in found if visit.appointment]
    return [visit for _, visit in sorted(timed, key=lambda pair: pair[0])]


def search(db: Db, study: Study, words: str) -> dict[int, str]:
    """The state of each session that has all the words, by id. SQL would heed accents."""
    about = (Identity.name, Identity.stated_name, Identity.email, Identity.phone)
    rows = (
        select(Session.id, _STATE, Session.participant, Identity.recruitment_id, *about)
        .join(Identity, Identity.person_id == Session.person_id)
        .outerjoin(Appointment)
        .where(Session.study_id == study.id)
        .order_by(Session.person_id, Session.visit)
    )
    planned = windows(db, Session.study_id == study.id)
    wanted = [fold(word) for word in words.split()]
    return {
        id_: _state(state, planned.get(id_))
        for id_, state, *texts in db.execute(rows)
        if all(any(word in fold(text) for text in texts) for word in wanted)
    }
