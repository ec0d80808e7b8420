"""The ways to reach staff, and whom a notice goes to."""

import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlalchemy import select

from rlwm.errors import InputError
from rlwm_lab.domain.notice_kinds import NOTICE_KINDS
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.mail import smtp
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.notices import StaffChannels
from rlwm_lab.tables.studies import Study
from rlwm_lab.tokens import digest

if TYPE_CHECKING:  # it loads over a hundred plugins, so only a server that uses it imports it
    from apprise import Apprise

UNKNOWN_URL = "Apprise does not know that kind of URL, or a part of it is missing"


@dataclass(frozen=True)
class Channel:
    address: str = field(repr=False)
    is_mail: bool

    @property
    def key(self) -> str:
        return digest(self.address)[:32]

    @property
    def label(self) -> str:
        """The rest of a URL is as good as a password."""
        return self.address if self.is_mail else f"{self.address.partition(':')[0]}://…"

    def send(self, settings: Settings, title: str, text: str) -> None:
        """Raises `NotSent`."""
        if self.is_mail:
            smtp.send(settings, smtp.Mail(self.address, f"RLWM Lab: {title}", text))
        elif (service := _service(self.address)) is None:
            raise smtp.NotSent(UNKNOWN_URL)
        elif not service.notify(text, title, body_format="text"):
            raise smtp.NotSent("the service cannot be reached, or refused the notice")

    def send_test(self, settings: Settings) -> None:
        text = f"Notices from this server reach you here.\n\n{settings.address}/account\n"
        self.send(settings, "A test", text)


def is_known_url(url: str) -> bool:
    return _service(url) is not None


def _service(url: str) -> "Apprise | None":
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").disabled = True  # its warnings quote URLs
    # Without these, messages would point at pictures on Apprise's own site.
    service = Apprise(asset=AppriseAsset(app_id="RLWM Lab", image_url_mask="", image_url_logo=""))
    return service if service.add(url) and len(service) == 1 else None


def choices_of(db: Db, staff_id: int) -> StaffChannels:
    unset = StaffChannels(staff_id=staff_id, email="", url="", muted=frozenset())
    return db.get(StaffChannels, staff_id) or unset


def choose(db: Db, staff: Staff, email: str, wanted: set[str]) -> None:
    choices = choices_of(db, staff.id)
    choices.email = email
    optional = {name for name, kind in NOTICE_KINDS.items() if kind.may_be_muted}
    choices.muted = frozenset(optional - wanted)
    db.add(choices)


def set_url(db: Db, staff: Staff, url: str, *, by: Staff) -> None:
    """For administrators alone, since the server contacts only what they have set."""
    choices = choices_of(db, staff.id)
    choices.url = url
    db.add(choices)
    audit.record(db, by, "notice URL set" if url else "notice URL removed", staff.username)


def checked_url(typed: str) -> str:
    """Loading Apprise takes a second, so do this before opening a transaction."""
    if (url := typed.strip()) and not is_known_url(url):
        raise InputError(f"{UNKNOWN_URL}. One looks like ntfys://ntfy.example.org/topic.")
    return url


def of_staff(settings: Settings, choices: StaffChannels) -> list[Channel]:
    channels = [Channel(choices.url, is_mail=False)] if choices.url else []
    if choices.email and settings.smtp_url:
        channels.insert(0, Channel(choices.email, is_mail=True))
    return channels


def of_whole_lab(settings: Settings) -> list[Channel]:
    return [Channel(url, is_mail=False) for url in (settings.notify_urls or "").split()]


class Directory:
    """Everyone who can be reached, read once."""

    def __init__(self, db: Db, settings: Settings) -> None:
        self._settings = settings
        chosen = db.execute(select(Staff, StaffChannels).join(StaffChannels).where(Staff.active))
        self._staff = [(staff, own) for staff, own in chosen if of_staff(settings, own)]

    def everyone(self) -> set[Channel]:
        personal = (of_staff(self._settings, own) for _, own in self._staff)
        return set(of_whole_lab(self._settings)).union(*personal)

    def recipients(self, kind: str, study: Study | None) -> set[Channel]:
        """Administrators stand in for a team of which nobody can be reached."""
        roles = {"team": ("pi", "experimenter"), "pis": ("pi",), "administrators": ()}
        wanted, team_id = (
            roles[NOTICE_KINDS[kind].audience],
            study and (study.parent_id or study.id),
        )
        team = [own for staff, own in self._staff if staff.roles.get(team_id or 0) in wanted]
        told = team or [own for staff, own in self._staff if staff.is_admin]
        personal = (of_staff(self._settings, own) for own in told if kind not in own.muted)
        return set(of_whole_lab(self._settings)).union(*personal)


def leaves_safety_untold(db: Db, settings: Settings, study: Study) -> bool:
    """Whether the study has marked answers, and a notice of one would reach nobody."""
    asked = study.procedure.asked().values()
    is_marked = any(item.alerts for questionnaire in asked for item in questionnaire.items)
    if not is_marked or study.purpose != "research":
        return False
    return not Directory(db, settings).recipients("safety", study)
