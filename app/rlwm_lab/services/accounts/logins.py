"""A login is a random cookie whose digest is in the database until it expires."""

import secrets
from datetime import timedelta

from sqlalchemy import delete, select

from rlwm_lab.services.accounts import audit
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.accounts import Login, Staff
from rlwm_lab.tokens import digest

COOKIE = "rlwm_login"


def begin(db: Db, staff: Staff, lifetime: timedelta) -> str:
    """Log in, and return the cookie's value."""
    token = secrets.token_urlsafe(32)
    db.execute(delete(Login).where(Login.expires_at < now()))
    db.add(Login(digest=digest(token), staff_id=staff.id, expires_at=now() + lifetime))
    audit.record(db, staff, "login")
    return token


def staff_of(db: Db, token: str) -> Staff | None:
    valid = (Login.digest == digest(token)) & (Login.expires_at > now()) & Staff.active
    return db.scalar(select(Staff).join(Login).where(valid))


def end(db: Db, token: str) -> None:
    ended = delete(Login).filter_by(digest=digest(token)).returning(Login.staff_id)
    signal(db, Topic.ACCESS, *db.scalars(ended))


def end_all(db: Db, staff: Staff) -> None:
    db.execute(delete(Login).filter_by(staff_id=staff.id))
    signal(db, Topic.ACCESS, staff.id)
