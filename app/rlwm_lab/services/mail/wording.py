"""What each kind of mail says, in the participant's language and on their clock."""

import tomllib
from datetime import timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from rlwm_lab.domain import summary
from rlwm_lab.domain.mail_settings import MailKind, MailSettings
from rlwm_lab.domain.procedure import Language
from rlwm_lab.domain.repeats import Window
from rlwm_lab.domain.texts import fill
from rlwm_lab.services.mail import opt_outs
from rlwm_lab.services.mail.smtp import Mail
from rlwm_lab.services.schedule import messages
from rlwm_lab.services.schedule.listing import Visit
from rlwm_lab.services.studies import invitations
from rlwm_lab.settings import Settings
from rlwm_lab.store.schema import now
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Person, Study


@cache
def texts(language: Language) -> dict[str, str]:
    file = files("rlwm_lab.services.mail") / "texts.toml"
    return dict(tomllib.loads(file.read_text(encoding="utf-8"))[language])


def language_of(session: Session) -> Language:
    return session.language or session.study.procedure.language


def compose(settings: Settings, chosen: MailSettings, kind: MailKind, visit: Visit) -> Mail:
    language = language_of(visit.session)
    if kind == "invitation":
        invitation = messages.invitation(settings, visit)
        subject, text = invitation.subject, invitation.text
    else:
        subject = texts(language)[f"{kind}_subject"]
        text = fill(texts(language)[kind], **_values(settings, chosen, visit))
    stop_link = opt_outs.link(settings, visit.session)
    footer = fill(texts(language)["footer"], link=stop_link)
    headers = {
        "Content-Language": language.replace("_", "-"),
        "List-Unsubscribe": f"<{stop_link}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",  # RFC 8058
    }
    if chosen.reply_to:
        headers["Reply-To"] = chosen.reply_to
    has_calendar = visit.appointment and kind != "visit_open"
    return Mail(
        to=visit.identity.email,
        subject=subject,
        text=f"{messages.without_gaps(text)}\n\n-- \n{footer}\n",
        calendar=messages.participant_calendar(settings, visit) if has_calendar else b"",
        headers=headers,
    )


def example(
    settings: Settings, study: Study, chosen: MailSettings, kind: MailKind, language: Language
) -> Mail:
    """As someone would get it whose appointment is tomorrow. Nothing is stored."""
    identity = Identity(name="[name]", email="", phone="", time_zone=chosen.time_zone or "UTC")
    number = min(2, study.procedure.n_visits) if kind == "visit_open" else 1
    session = Session(id=0, token="[own-link]", visit=number, language=language, created_at=now())
    session.study = Study(design=study.design, procedure=study.procedure)
    session.person = Person(identity=identity)
    tomorrow = now().replace(minute=0, second=0, microsecond=0) + timedelta(days=1)
    window = study.procedure.repeats[0].after(now()) if number > 1 else Window()
    visit = Visit(session, Appointment(starts_at=tomorrow), "booked", window)
    return compose(settings, chosen, kind, visit)


def _values(settings: Settings, chosen: MailSettings, visit: Visit) -> dict[str, object]:
    session, study, language = visit.session, visit.session.study, language_of(visit.session)
    deadline = ""
    if visit.window and visit.window.late_at:
        late_at = visit.window.late_at.astimezone(
            ZoneInfo(visit.time_zone or chosen.time_zone or "UTC")
        )
        deadline = fill(texts(language)["deadline"], time=messages.time_in_words(late_at, language))
    return {
        "name": visit.identity.name,
        "minutes": summary.minutes(study.design, study.procedure.at_visit(session.visit)),
        "time": messages.time_in_words(visit.their_time, language) if visit.their_time else "",
        "deadline": deadline,
        "link": invitations.link(settings, session),
    }
