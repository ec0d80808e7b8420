"""The invitation that an experimenter sends, and calendar files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import quote, urlencode

from babel.dates import format_date, format_time, get_timezone_location
from icalendar import Calendar, Event

from rlwm_lab.domain import summary
from rlwm_lab.domain.procedure import Language
from rlwm_lab.services.schedule.listing import CANCELLED, Visit
from rlwm_lab.services.schedule.zones import country_of
from rlwm_lab.services.studies import invitations
from rlwm_lab.services.studies.wording import key_for, say
from rlwm_lab.settings import Settings
from rlwm_lab.store.schema import now
from rlwm_lab.tokens import digest


@dataclass(frozen=True)
class Invitation:
    subject: str
    text: str
    link: str
    email: str
    phone: str
    country: str | None

    @property
    def email_url(self) -> str:
        body = self.text.replace("\n", "\r\n")
        return f"mailto:{quote(self.email, '@')}?{_query(subject=self.subject, body=body)}"

    @property
    def whatsapp_number(self) -> str:
        """With its country's code, which a local number takes from their time zone."""
        import phonenumbers  # for its tables, which few pages need

        typed = re.sub(r"^\W*00", "+", self.phone)
        try:
            number = phonenumbers.parse(typed, self.country)
        except phonenumbers.NumberParseException:
            return ""
        if "+" not in typed and not phonenumbers.is_valid_number(number):
            return ""
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)[1:]

    @property
    def whatsapp_url(self) -> str:
        return f"https://wa.me/{self.whatsapp_number}?{_query(text=self.text)}"

    @property
    def telegram_url(self) -> str:
        return f"https://t.me/share/url?{_query(url=self.link, text=self.text)}"


def invitation(settings: Settings, visit: Visit) -> Invitation:
    """In the participant's language, with the appointment on their own clock."""
    study, identity = visit.session.study, visit.identity
    language = visit.session.language or study.procedure.language
    link = invitations.link(settings, visit.session)
    appointment = ""
    if when := visit.their_time:
        time = time_in_words(when, language)
        appointment = say(study.procedure, language, "invitation_appointment", time=time)
    text = say(
        study.procedure,
        language,
        key_for(study, language, "invitation_message"),
        name=identity.name,
        minutes=summary.minutes(study.design, study.procedure.at_visit(visit.session.visit)),
        appointment=appointment,
        link=link,
    )
    subject = say(study.procedure, language, "invitation_subject")
    return Invitation(
        subject,
        without_gaps(text),
        link,
        identity.email,
        identity.phone,
        country_of(visit.time_zone),
    )


def time_in_words(local: datetime, language: Language) -> str:
    day, clock = format_date(local, "full", language), format_time(local, "short", None, language)
    return f"{day}, {clock} ({get_timezone_location(local, language, return_city=True)})"


def without_gaps(text: str) -> str:
    """Close the gaps that a missing name or appointment leaves."""
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m) ([,:!])$", r"\1", text))


def participant_calendar(settings: Settings, visit: Visit) -> bytes:
    invited = invitation(settings, visit)
    return _calendar([_event(visit, "participant", invited.subject, invited.text, invited.link)])


def staff_calendar(settings: Settings, visits: Iterable[Visit]) -> bytes:
    """It holds codes only, and no participant's link: calendars are synced to other companies."""
    events = []
    for visit in visits:
        session, appointment = visit.session, visit.appointment
        who = appointment.experimenter.name if appointment and appointment.experimenter else ""
        page = f"{settings.address}/studies/{session.study_id}/people/{session.person_id}"
        title = f"{session.study.name}: {session.participant}"
        events.append(_event(visit, "staff", title, f"{who}\n{page}".strip(), page))
    return _calendar(events)


def _event(visit: Visit, reader: str, title: str, description: str, url: str) -> Event:
    session, study = visit.session, visit.session.study
    assert visit.appointment
    length = timedelta(
        minutes=summary.minutes(study.design, study.procedure.at_visit(session.visit))
    )
    event, is_off = Event(), visit.state == CANCELLED
    # With the same UID and a higher sequence, a later file moves the event instead of doubling it.
    event.add("uid", digest(f"{reader} {session.id} {session.created_at.isoformat()}"))
    event.add("sequence", 2 * max(0, int((now() - session.created_at).total_seconds())) + is_off)
    event.add("status", "CANCELLED" if is_off else "CONFIRMED")
    event.add("dtstamp", now())
    event.add("dtstart", visit.appointment.starts_at)
    event.add("dtend", visit.appointment.starts_at + length)
    event.add("summary", f"Cancelled: {title}" if is_off and reader == "staff" else title)
    event.add("description", description)
    event.add("url", url)
    return event


def _calendar(events: list[Event]) -> bytes:
    calendar = Calendar()
    calendar.add("prodid", "-//RLWM Lab//EN")
    calendar.add("version", "2.0")
    for event in events:
        calendar.add_component(event)
    return bytes(calendar.to_ical())


def _query(**values: str) -> str:
    # Mail programs show a + as it stands.
    return urlencode(values, quote_via=quote)
