"""Members of staff who are logged in already, which spares each test a password hash."""

import secrets
from datetime import timedelta
from functools import cache

import httpx
from pwdlib import PasswordHash

from rlwm_lab.services.accounts import logins, roles
from rlwm_lab.tables.accounts import Staff

PASSWORD = "correct horse battery"


def new_staff(lab, role="admin", study=None):
    """An account: "admin", or "pi" or "experimenter" of `study`, if one is given."""
    username = f"{role}-{secrets.token_hex(3)}"
    staff = Staff(username=username, name=username, kind=role)
    with lab.database.write() as db:
        db.add(staff)
        db.flush()
        if study and role != "admin":
            roles.grant(db, staff, study, role)
    return staff


def login_token(lab, staff):
    with lab.database.write() as db:
        return logins.begin(db, staff, timedelta(hours=1))


def cookie_header(lab, staff):
    """For a socket: `connect(url, additional_headers=cookie_header(lab, staff))`."""
    return {"Cookie": f"{logins.COOKIE}={login_token(lab, staff)}"}


@cache
def _transport():
    """Keeps no connection open, so that its clients need no closing."""
    return httpx.HTTPTransport(verify=False, limits=httpx.Limits(max_keepalive_connections=0))


def stranger(lab):
    """A client that is not logged in. Like forms.js, it asks for JSON: refusals are `message`s."""
    return httpx.Client(
        base_url=lab.url, transport=_transport(), headers={"Accept": "application/json"}, timeout=60
    )


def staff_client(lab, role="admin", study=None):
    """A client logged in as a new member of staff, who is its `.staff`."""
    client = stranger(lab)
    client.staff = new_staff(lab, role, study)
    client.headers.update(cookie_header(lab, client.staff))
    return client


def log_in(page, lab, role="admin", study=None):
    """Log a browser page in as a new member of staff, and return them."""
    staff = new_staff(lab, role, study)
    cookie = {"name": logins.COOKIE, "value": login_token(lab, staff), "url": lab.url}
    page.context.add_cookies([cookie])
    return staff


@cache
def _password_hash():
    return PasswordHash.recommended().hash(PASSWORD)


def with_password(lab, role="admin", study=None):
    """A new member of staff, whose password is PASSWORD."""
    staff = new_staff(lab, role, study)
    with lab.database.write() as db:
        db.get(Staff, staff.id).password_hash = _password_hash()
    return staff
