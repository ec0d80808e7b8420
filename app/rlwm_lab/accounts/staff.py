"""Making and changing accounts."""

import re

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from rlwm.errors import InputError
from rlwm_lab.accounts import audit, logins
from rlwm_lab.accounts.tables import Kind, OneTimeLink, Staff
from rlwm_lab.store.database import Db
from rlwm_lab.store.signals import Topic, signal

MAX_NAME_LENGTH = 100
KINDS: dict[Kind, str] = {"experimenter": "Experimenter", "pi": "PI", "admin": "Administrator"}


def plain_username(typed: str) -> str:
    return typed.strip().casefold()


def checked_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or "\0" in name:
        raise InputError(f"A name must have 1 to {MAX_NAME_LENGTH} characters.")
    return name


def find(db: Db, username: str) -> Staff | None:
    return db.scalar(select(Staff).filter_by(username=plain_username(username)))


def has_administrator(db: Db) -> bool:
    return db.scalar(select(Staff.id).filter_by(kind="admin", active=True).limit(1)) is not None


def create(db: Db, username: str, name: str, kind: Kind, *, by: Staff | None) -> Staff:
    username = plain_username(username)
    if not re.fullmatch(rf"[\w.@+'-]{{1,{MAX_NAME_LENGTH}}}", username):
        raise InputError(
            "A username is one word of letters, digits and . @ + - _, such as an email address."
        )
    staff = Staff(username=username, name=checked_name(name), kind=kind)
    db.add(staff)
    try:
        db.flush()
    except IntegrityError:
        raise InputError(f"The username {username} is taken.") from None
    audit.record(db, by, "account created", f"{username}: {kind}")
    return staff


def set_password(db: Db, staff: Staff, password_hash: str) -> None:
    """Whoever had the old password, or a link to set one, is locked out."""
    staff.password_hash = password_hash
    _shut_out(db, staff)
    audit.record(db, staff, "password set")
    audit.note_access(db, staff)


def change(
    db: Db, staff: Staff, *, kind: Kind | None, active: bool | None, by: Staff | None
) -> None:
    """Give an account another kind, or close or reopen it. None leaves that as it is."""
    if kind and kind != staff.kind:
        staff.kind = kind
        audit.record(db, by, "role changed", f"{staff.username}: {kind}")
        signal(db, Topic.ACCESS, staff.id)
    if active is not None and active != staff.active:
        staff.active = active
        _shut_out(db, staff)
        audit.record(db, by, "account reopened" if active else "account closed", staff.username)
    audit.note_access(db, staff)


def _shut_out(db: Db, staff: Staff) -> None:
    logins.end_all(db, staff)
    others = OneTimeLink.purpose != "invitation"
    db.execute(delete(OneTimeLink).filter_by(staff_id=staff.id).where(others))
