"""Codes from an authenticator app (RFC 6238), and recovery codes for a lost phone."""

import re
import secrets
from collections.abc import Iterable
from datetime import timedelta

import pyotp
from sqlalchemy import delete, insert, select

from rlwm.errors import InputError
from rlwm_lab.services.accounts import audit, logins
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.accounts import AuthenticatorKey, Staff
from rlwm_lab.tokens import digest, key_digest

RECOVERY_CODES = 10
FREE_TRIES = 5
LONGEST_WAIT_MIN = 24 * 60
WRONG = "That code is wrong, or has been used. Wait for the app's next one."


def new_secret() -> str:
    return pyotp.random_base32()


def qr_code(staff: Staff, secret: str) -> str:
    """An SVG element for the app to scan."""
    import segno

    address = pyotp.TOTP(secret).provisioning_uri(staff.username, issuer_name="RLWM Lab")
    return segno.make_qr(address).svg_inline(scale=4, light="#fff", title="QR code of the key")


def turn_on(db: Db, staff: Staff, secret: str, code: str) -> list[str]:
    """Returns the recovery codes. Every login ends, as none of them gave a code."""
    staff = _locked(db, staff)
    if staff.key:
        raise InputError("This account has an authenticator app already. Remove that one first.")
    step = _step_of(secret, _plain(code), 0) if re.fullmatch("[A-Z2-7]{32}", secret) else None
    if step is None:
        raise InputError("That is not the app's code for this key. Check your phone's clock.")
    staff.key = AuthenticatorKey(secret=secret)
    staff.code_digest, staff.code_step = key_digest(secret), step
    logins.end_all(db, staff)
    audit.record(db, staff, "second factor set up")
    return new_recovery_codes(db, staff)


def new_recovery_codes(db: Db, staff: Staff) -> list[str]:
    """Each has 80 bits, so a plain digest keeps it safe."""
    staff = _locked(db, staff)
    codes = [secrets.token_hex(10) for _ in range(RECOVERY_CODES)]
    staff.recovery_digests = " ".join(map(digest, codes))
    audit.record(db, staff, "recovery codes made")
    audit.note_access(db, staff)
    return ["-".join(re.findall(".{5}", code)) for code in codes]


def clear(db: Db, staff: Staff, *, by: Staff | None) -> bool:
    """Returns whether there was one."""
    staff = _locked(db, staff)
    if not staff.has_second_factor:
        return False
    staff.key = staff.code_digest = None
    staff.recovery_digests, staff.wrong_codes = "", 0
    audit.record(db, by, "second factor removed", staff.username)
    audit.note_access(db, staff)
    signal(db, Topic.ACCESS, staff.id)
    return True


def refusal(db: Db, staff: Staff, typed: str) -> str:
    """Use a code up, or say why not. It does not raise, as a wrong guess must be committed."""
    staff, code = _locked(db, staff), _plain(typed)
    if wait := _wait(staff):
        minutes = wait // timedelta(minutes=1) + 1
        return f"There were too many wrong codes. Try again in {minutes} min."
    unused = staff.recovery_digests.split()
    if step := staff.key and _step_of(staff.key.secret, code, staff.code_step):
        staff.code_step = step
    elif digest(code) in unused:
        staff.recovery_digests = " ".join(stored for stored in unused if stored != digest(code))
        audit.record(db, staff, "recovery code used")
    else:
        staff.wrong_codes, staff.wrong_code_at = staff.wrong_codes + 1, now()
        audit.record(db, staff, "wrong code")
        return WRONG
    staff.wrong_codes = 0
    audit.note_access(db, staff)
    return ""


def keys(db: Db) -> list[str]:
    return list(db.scalars(select(AuthenticatorKey.secret)))


def restore_keys(db: Db, secrets: Iterable[str]) -> None:
    """After a restore, give each account its present key if that is among these, and no other."""
    known = {key_digest(secret): secret for secret in (*secrets, *keys(db))}
    db.execute(delete(AuthenticatorKey))
    for id_, its_digest in db.execute(select(Staff.id, Staff.code_digest)).all():
        if its_digest in known:
            db.execute(insert(AuthenticatorKey).values(staff_id=id_, secret=known[its_digest]))


def without_keys(db: Db) -> list[str]:
    """The usernames of those who have to set their app up again."""
    lacking = select(Staff.username).where(Staff.code_digest.is_not(None), ~Staff.key.has())
    return list(db.scalars(lacking.where(Staff.active).order_by(Staff.username)))


def is_required(db: Db) -> bool:
    return db.scalar(select(Staff.id).where(Staff.code_required).limit(1)) is not None


def require(db: Db, required: bool, *, by: Staff) -> None:
    """Of everyone. Each account holds it, so it lasts across a restore as its password does."""
    if required and not by.key:
        raise InputError("Set up your own second factor first, on your account's page.")
    for staff in db.scalars(select(Staff).order_by(Staff.id)).all():
        staff.code_required = required
        audit.note_access(db, staff)
        signal(db, Topic.ACCESS, staff.id)
    audit.record(db, by, "second factor required" if required else "second factor optional")


def _locked(db: Db, staff: Staff) -> Staff:
    db.flush()
    return db.get_one(Staff, staff.id, with_for_update={"key_share": True}, populate_existing=True)


def _plain(typed: str) -> str:
    return re.sub(r"[\s-]", "", typed).lower()


def _step_of(secret: str, code: str, last_used: int) -> int | None:
    """The half minute whose code this is. The one before and the one after count too."""
    app = pyotp.TOTP(secret)
    present = app.timecode(now())
    steps = range(present + 1, max(present - 2, last_used), -1)
    return next((n for n in steps if pyotp.utils.strings_equal(app.generate_otp(n), code)), None)


def _wait(staff: Staff) -> timedelta:
    """It doubles with each wrong code after the first few."""
    if staff.wrong_codes < FREE_TRIES or staff.wrong_code_at is None:
        return timedelta()
    minutes = min(2 ** (staff.wrong_codes - FREE_TRIES), LONGEST_WAIT_MIN)
    return max(timedelta(), staff.wrong_code_at + timedelta(minutes=minutes) - now())
