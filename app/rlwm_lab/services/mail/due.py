"""Which mail a study owes at this moment. It follows from the sessions' state and the time alone.

It is asked when a letter is queued and again as it is sent, so no change needs to cancel one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, select

from rlwm_lab.domain.mail_settings import MailKind, MailSettings, daytime_before, daytime_from
from rlwm_lab.domain.repeats import Window
from rlwm_lab.services.studies.visits import windows
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.mail import Letter, OptOut
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import ASKED_ERASURE, Session
from rlwm_lab.tables.studies import Identity, Study
from rlwm_lab.tokens import digest

# A visit that opened longer ago is no news, as when this kind of mail is switched on late.
NEWS_FOR = timedelta(days=7)

_PEOPLE = select(Session.person_id).correlate(None)
_HAS_LEFT = Session.person_id.in_(_PEOPLE.where(Session.status.in_(("declined", "withdrawn"))))
_ASKED_TO_LEAVE = Session.person_id.in_(
    _PEOPLE.join(Alert).where(Alert.kind == "withdrawal_asked", Alert.active)
)
_OPTED_OUT = Session.person_id.in_(select(OptOut.person_id).where(OptOut.active))
_WAS_STOPPED = Session.person_id.in_(_PEOPLE.where(Session.status == "stopped"))
MAY_BE_MAILED = ~_HAS_LEFT & ~_ASKED_TO_LEAVE & ~ASKED_ERASURE & ~_OPTED_OUT


@dataclass(frozen=True)
class Due:
    session_id: int
    kind: MailKind
    recipient: str  # as in `Letter`
    appointment_at: datetime | None
    send_at: datetime  # now, or the participant's next morning

    def is_covered_by(self, letter: Letter | None) -> bool:
        """A new address, link or time calls for a new letter. A cancelled appointment does not."""
        if letter is None or letter.recipient != self.recipient:
            return False
        return self.appointment_at in (None, letter.appointment_at)


def letters_of(db: Db, *which: ColumnElement[bool]) -> dict[tuple[int, str], Letter]:
    """Those of visits that have not begun, by session and kind."""
    chosen = select(Letter).join(Session).where(Session.status == "invited", *which)
    return {(letter.session_id, letter.kind): letter for letter in db.scalars(chosen)}


def owed(db: Db, chosen: MailSettings, *which: ColumnElement[bool]) -> Iterator[Due]:
    """Whether or not it has been sent. `which` are conditions on one study's sessions."""
    moment, planned = now(), windows(db, *which)
    told = select(Letter.session_id, Letter.at).join(Session).where(*which)
    told = told.where(Letter.kind == "invitation", Letter.state == "sent")
    invited_at = dict(db.execute(told).all())
    visits = (
        select(Session.id, Session.token, Identity.email, Identity.time_zone)
        .add_columns(Appointment.starts_at, Appointment.time_zone.label("zone_then"))
        .add_columns(_WAS_STOPPED.label("was_stopped"))
        .join(Identity, Identity.person_id == Session.person_id)
        .join(Study, Study.id == Session.study_id)
        .outerjoin(Appointment, Appointment.session_id == Session.id)
        .where(*which, Session.status == "invited", Study.purpose == "research")
        .where(Identity.email != "", MAY_BE_MAILED)
        .order_by(Session.id)
    )
    for visit in db.execute(visits).all():
        zone = ZoneInfo(visit.zone_then or visit.time_zone or chosen.time_zone or "UTC")
        morning, starts_at = daytime_from(moment.astimezone(zone)), visit.starts_at
        times: dict[MailKind, datetime] = {}
        if starts_at is None and visit.id not in planned:
            times["invitation"] = morning
        elif starts_at is None:
            # After a stop, it is for staff to decide whether to ask them back.
            if _has_just_opened(planned[visit.id], moment) and not visit.was_stopped:
                times["visit_open"] = morning
        elif moment < starts_at:
            times["invitation"] = morning if morning < starts_at else moment
            ahead = starts_at - timedelta(hours=chosen.reminder_hours)
            remind_at = daytime_before(ahead.astimezone(zone))
            # An invitation that has only just gone is reminder enough.
            is_fresh = visit.id in invited_at and invited_at[visit.id] >= remind_at
            if remind_at <= moment and morning < starts_at and not is_fresh:
                times["reminder"] = morning
        recipient = digest(f"{visit.token} {visit.email}")
        for kind, send_at in times.items():
            if kind in chosen.switched_on:
                yield Due(visit.id, kind, recipient, starts_at, send_at)


def unqueued(db: Db, study_id: int, chosen: MailSettings) -> list[Due]:
    """What is owed and has no letter yet."""
    ours = Session.study_id == study_id
    letters = letters_of(db, ours)
    return [
        due
        for due in owed(db, chosen, ours)
        if not due.is_covered_by(letters.get((due.session_id, due.kind)))
    ]


def _has_just_opened(window: Window, moment: datetime) -> bool:
    is_recent = window.opens_at is not None and moment < window.opens_at + NEWS_FOR
    return is_recent and window.state(moment) == "due"
