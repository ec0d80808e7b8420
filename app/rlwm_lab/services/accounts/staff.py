"""Making and changing accounts."""

import re
from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from rlwm.errors import InputError
from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import audit, logins, second_factor
from rlwm_lab.store.database import Db
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.accounts import Kind, OneTimeLink, Staff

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
    staff.code_required = second_factor.is_required(db)
    db.add(staff)
    try:
        db.flush()
    except IntegrityError:
        raise InputError(f"The username {username} is taken.") from None
    audit.record(db, by, "account created", f"{username}: {kind}")
    return staff


def set_password(db: Db, staff: Staff, password_hash: str | None) -> None:
    """Whoever had the old password, or a link to set one, is locked out."""
    staff.password_hash = password_hash
    _shut_out(db, staff)
    audit.record(db, staff, "password set" if password_hash else "password removed")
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


def colleague(db: Db, staff: Staff, staff_id: int) -> Staff:
    """Someone else's account: nobody changes their own role, so someone always keeps it."""
    if staff_id == staff.id:
        raise InputError("Only someone else can change your role or close your account.")
    if account := db.get(Staff, staff_id, with_for_update={"key_share": True}):
        return account
    raise NotFound("There is no such account.")


def get(db: Db, staff_id: int | None) -> Staff:
    return db.get_one(Staff, staff_id)


def listed(db: Db) -> Sequence[Staff]:
    """By name, and the closed accounts last."""
    return db.scalars(select(Staff).order_by(Staff.active.desc(), Staff.name)).all()


def rename(db: Db, staff: Staff, name: str) -> None:
    get(db, staff.id).name = checked_name(name)


def require_same_password(db: Db, staff: Staff) -> None:
    """It may have been reset while the old one was being checked."""
    if db.get_one(Staff, staff.id, with_for_update=True).password_hash != staff.password_hash:
        raise InputError("The password has just been changed.")
