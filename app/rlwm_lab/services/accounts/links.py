"""One-time links. They are never mailed: whoever makes a link passes it on."""

from datetime import timedelta
from urllib.parse import urlencode

from sqlalchemy import delete, select

from rlwm.errors import InputError
from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import audit, roles
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import Kind, OneTimeLink, Purpose, Role, Staff
from rlwm_lab.tables.studies import Study
from rlwm_lab.tokens import digest, new_token

USED_UP = "This link has been used or has expired. Ask for a new one, or log in."
LIFETIMES: dict[Purpose, timedelta] = {
    "first": timedelta(days=1),
    "invitation": timedelta(days=7),
    "reset": timedelta(days=1),
    "login": timedelta(days=1),
    "tie": timedelta(minutes=15),
}


def first_account(db: Db, settings: Settings) -> str | None:
    """The link that makes the first administrator, or None if there is one."""
    if accounts.has_administrator(db):
        return None
    return _issue(db, settings, OneTimeLink(purpose="first", kind="admin"))


def login(db: Db, settings: Settings, staff: Staff, then: str = "/") -> str:
    """A link that logs in whoever opens it first, and goes on to the path `then`."""
    link = _issue(db, settings, OneTimeLink(purpose="login", staff_id=staff.id))
    return link if then == "/" else f"{link}?{urlencode({'then': then})}"


def reset(db: Db, settings: Settings, staff: Staff, *, by: Staff | None) -> str:
    if not staff.active:
        raise InputError(f"The account {staff.username} is closed. Reopen it first.")
    db.execute(delete(OneTimeLink).filter_by(purpose="reset", staff_id=staff.id))
    audit.record(db, by, "password link made", staff.username)
    return _issue(db, settings, OneTimeLink(purpose="reset", staff_id=staff.id))


def for_tying(db: Db, settings: Settings, staff: Staff) -> str:
    """The token by which a sign-on that they are about to begin is tied to their account."""
    return _issue(db, settings, OneTimeLink(purpose="tie", staff_id=staff.id)).rpartition("/")[2]


def invitation(db: Db, settings: Settings, name: str, kind: Kind, *, by: Staff) -> str:
    audit.record(db, by, "staff invited", kind)
    return _invite(db, settings, name, by, OneTimeLink(kind=kind))


def invitation_to_team(
    db: Db, settings: Settings, name: str, study: Study, role: Role, *, by: Staff
) -> str:
    kind = role if by.may_create_studies else "experimenter"
    audit.record(db, by, "staff invited", role, study=study)
    return _invite(db, settings, name, by, OneTimeLink(kind=kind, role=role, study_id=study.id))


def open_invitations(db: Db, study: Study | None = None) -> list[OneTimeLink]:
    """All that can still be used, or those to one study's team."""
    chosen = select(OneTimeLink).filter_by(purpose="invitation").order_by(OneTimeLink.id)
    links = db.scalars(chosen.filter_by(study_id=study.id) if study else chosen)
    return [link for link in links if _is_good(db, link)]


def withdraw(db: Db, link_id: int, study: Study | None = None) -> None:
    chosen = delete(OneTimeLink).filter_by(id=link_id, purpose="invitation")
    db.execute(chosen.filter_by(study_id=study.id) if study else chosen)


def find(db: Db, token: str, *, may_tie: bool = False) -> OneTimeLink | None:
    link = db.scalar(select(OneTimeLink).filter_by(digest=digest(token)))
    return link if link and _is_good(db, link) and (may_tie or link.purpose != "tie") else None


def use(db: Db, token: str, *, may_tie: bool = False) -> OneTimeLink:
    """Use a link up, unless someone was faster. Each start prints a first link, and all go."""
    if link := find(db, token, may_tie=may_tie):
        which = (
            OneTimeLink.purpose == "first" if link.purpose == "first" else OneTimeLink.id == link.id
        )
        if link.id in db.scalars(delete(OneTimeLink).where(which).returning(OneTimeLink.id)).all():
            return link
    raise NotFound(USED_UP)


def set_password(db: Db, token: str, password_hash: str, username: str, name: str) -> Staff:
    """For the link's account, or for the new one that it offers."""
    link = use(db, token)
    is_new = link.purpose in ("first", "invitation")
    staff = make_account(db, link, username, name) if is_new else accounts.get(db, link.staff_id)
    staff.sso_subject = None  # whoever had the old password could have tied their own login
    accounts.set_password(db, staff, password_hash)
    return staff


def join_team(db: Db, token: str, staff: Staff) -> Study:
    """Accept an invitation with an account that exists. It never lowers a role."""
    link = use(db, token)
    if not (link.role and link.study_id):
        raise InputError("This link is not an invitation to a study's team.")
    study = db.get_one(Study, link.study_id)
    if roles.role_in(staff, study) in ("pi", link.role):
        raise InputError("You are on this team already. The link still works for someone else.")
    roles.grant(db, accounts.get(db, staff.id), study, link.role, by=db.get(Staff, link.staff_id))
    return study


def make_account(db: Db, link: OneTimeLink, username: str, name: str) -> Staff:
    """What a first link or an invitation offers."""
    assert link.kind
    inviter = db.get(Staff, link.staff_id) if link.staff_id else None
    staff = accounts.create(db, username, name, link.kind, by=inviter)
    if link.role:
        roles.grant(db, staff, db.get_one(Study, link.study_id), link.role, by=inviter)
    return staff


def _invite(db: Db, settings: Settings, name: str, by: Staff, offer: OneTimeLink) -> str:
    offer.purpose, offer.name, offer.staff_id = "invitation", accounts.checked_name(name), by.id
    return _issue(db, settings, offer)


def _issue(db: Db, settings: Settings, link: OneTimeLink) -> str:
    token = new_token(32)
    link.digest, link.expires_at = digest(token), now() + LIFETIMES[link.purpose]
    db.execute(delete(OneTimeLink).where(OneTimeLink.expires_at < now()))
    db.add(link)
    return f"{settings.address}/welcome/{token}"


def _is_good(db: Db, link: OneTimeLink) -> bool:
    if link.expires_at < now():
        return False
    if link.purpose == "first":
        return not accounts.has_administrator(db)
    staff = db.get_one(Staff, link.staff_id)
    if link.purpose != "invitation" or staff.is_admin:
        return staff.active
    # Nobody keeps a way in by inviting themselves before they lose their role.
    is_pi = link.study_id is not None and staff.roles.get(link.study_id) == "pi"
    return staff.active and is_pi and (link.kind == "experimenter" or staff.may_create_studies)
