"""Adding participants with their appointments, and what happens to an appointment."""

from collections.abc import Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import Row, delete, func, select

from rlwm.errors import InputError
from rlwm_lab.services.accounts.roles import role_in
from rlwm_lab.services.labbook import book
from rlwm_lab.services.schedule.entries import Booking, Entry
from rlwm_lab.services.schedule.matching import newcomers
from rlwm_lab.services.studies import invitations
from rlwm_lab.services.studies.invitations import require_not_begun
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import Membership, Staff
from rlwm_lab.tables.schedule import Appointment, DroppedAppointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Person, Study, lock
from rlwm_lab.tokens import new_token

# Someone who missed this morning's session may still be entered, and marked as a no-show.
LATEST_BOOKING = timedelta(days=1)


def team_of(db: Db, study: Study) -> Sequence[Staff]:
    members = select(Membership.staff_id).filter_by(study_id=study.parent_id or study.id)
    team = select(Staff).where(Staff.active, Staff.id.in_(members) | (Staff.kind == "admin"))
    return db.scalars(team.order_by(Staff.name)).all()


def identities(db: Db, study_id: int) -> Sequence[Row[str, Identity]]:
    people = select(Person.code, Identity).join(Identity).where(Person.study_id == study_id)
    return db.execute(people.order_by(Person.id)).all()


def add_new(db: Db, study: Study, entries: Sequence[Entry], *, by: str) -> list[Session]:
    """Add those who are not in the study yet."""
    new, _ = newcomers(entries, identities(db, lock(db, study).id))
    return add(db, study, new, by=by)


def add(db: Db, study: Study, entries: Sequence[Entry], *, by: str) -> list[Session]:
    sessions = invitations.invite_people(db, study, [entry.invitee for entry in entries])
    for session, entry in zip(sessions, entries, strict=True):
        if entry.booking:
            _book(db, session, Appointment(session_id=session.id), entry.booking, by)
    return sessions


def of_session(db: Db, session: Session) -> Appointment | None:
    return db.get(Appointment, session.id)


def unassign_outsider(db: Db, staff: Staff, *, by: str | None) -> None:
    """Free their coming appointments in the studies whose team they are no longer on."""
    db.flush()
    db.refresh(staff)
    theirs = (
        select(Appointment, Session).join(Session).where(Appointment.experimenter_id == staff.id)
    )
    for appointment, session in db.execute(theirs.where(Session.status == "invited")).all():
        if not (staff.active and role_in(staff, session.study)):
            _assign(db, session, appointment, None, by)


def schedule(db: Db, session: Session, booking: Booking, *, by: str) -> None:
    require_not_begun(session)
    session.person.identity.time_zone = booking.time_zone
    appointment = db.get(Appointment, session.id) or Appointment(session_id=session.id)
    _book(db, session, appointment, booking, by)


def cancel(db: Db, session: Session, *, by: str) -> None:
    db.delete(appointment := _appointment(db, session))
    _note_dropped(db, appointment)
    book.record(db, session, "appointment_cancelled", by=by)


def remove_visit(db: Db, session: Session, *, by: str) -> None:
    """Take back a repeat visit that was added by mistake."""
    lock(db, session.study)
    require_not_begun(session)
    last = db.scalar(select(func.max(Session.visit)).filter_by(person_id=session.person_id))
    if session.visit == 1 or session.visit != last:
        raise InputError("Only the last repeat visit can be removed.")
    invitations.replace_link(db, session, new_token(), by=by)  # so that no restore revives it
    db.flush()
    book.record_for_study(db, session.study_id, "visit_removed", by=by)
    db.execute(delete(Session).filter_by(id=session.id))


def mark_no_show(db: Db, session: Session, *, by: str) -> None:
    """The link goes on working, in case they are only late."""
    appointment = _appointment(db, session)
    if appointment.starts_at > now():
        raise InputError("That appointment has not come yet. Move or cancel it instead.")
    if not appointment.no_show:
        appointment.no_show = True
        book.record(db, session, "no_show", by=by)


def _appointment(db: Db, session: Session) -> Appointment:
    require_not_begun(session)
    if appointment := db.get(Appointment, session.id):
        return appointment
    raise InputError(f"{session.participant} has no appointment.")


def require_coming(booking: Booking, who: str) -> None:
    if booking.starts_at < now() - LATEST_BOOKING:
        when = booking.starts_at.astimezone(ZoneInfo(booking.time_zone))
        raise InputError(
            f"The appointment of {who}, {when:%d %b %Y %H:%M}, is in the past. Check its date."
        )


def _book(db: Db, session: Session, appointment: Appointment, booking: Booking, by: str) -> None:
    appointment.time_zone = booking.time_zone
    if appointment.starts_at != booking.starts_at:
        require_coming(booking, session.person.identity.name or session.participant)
        kind = "appointment_moved" if appointment in db else "appointment_set"
        book.record(db, session, kind, f"{booking.starts_at:%Y-%m-%d %H:%M} UTC", by=by)
        appointment.starts_at, appointment.no_show = booking.starts_at, False
    _assign(db, session, appointment, booking.experimenter, by)
    db.add(appointment)


def _assign(
    db: Db, session: Session, appointment: Appointment, staff: Staff | None, by: str | None
) -> None:
    staff_id = staff.id if staff else None
    if appointment in db and appointment.experimenter_id != staff_id:
        _note_dropped(db, appointment)
        book.record(
            db, session, "experimenter_changed", text=staff.name if staff else "Not decided", by=by
        )
    appointment.experimenter_id = staff_id


def _note_dropped(db: Db, was: Appointment) -> None:
    db.add(
        DroppedAppointment(
            session_id=was.session_id, starts_at=was.starts_at, experimenter_id=was.experimenter_id
        )
    )
