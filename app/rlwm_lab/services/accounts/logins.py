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


def begin(db: Db, staff: Staff, lifetime: timedelta, *, awaits_code: bool = False) -> str:
    """Log in, and return the cookie's value. One that awaits a code opens nothing."""
    token = secrets.token_urlsafe(32)
    db.execute(delete(Login).where(Login.expires_at < now()))
    login = Login(digest=digest(token), staff_id=staff.id, expires_at=now() + lifetime)
    login.awaits_code = awaits_code
    db.add(login)
    if not awaits_code:
        audit.record(db, staff, "login")
    return token


def staff_of(db: Db, token: str, *, awaits_code: bool = False) -> Staff | None:
    valid = (Login.digest == digest(token)) & (Login.expires_at > now()) & Staff.active
    return db.scalar(select(Staff).join(Login).where(valid, Login.awaits_code == awaits_code))


def end(db: Db, token: str) -> None:
    ended = delete(Login).filter_by(digest=digest(token)).returning(Login.staff_id)
    signal(db, Topic.ACCESS, *db.scalars(ended))


def end_all(db: Db, staff: Staff) -> None:
    db.execute(delete(Login).filter_by(staff_id=staff.id))
    signal(db, Topic.ACCESS, staff.id)
