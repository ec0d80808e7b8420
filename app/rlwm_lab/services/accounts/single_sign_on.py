"""Which account a provider's subject opens. No name or mail address ever decides that."""

import itertools
import re
from dataclasses import dataclass

from sqlalchemy import select

from rlwm.errors import InputError
from rlwm_lab.errors import Forbidden
from rlwm_lab.services.accounts import audit, links
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff

CALLBACK = "/sso/callback"
NOT_INVITED = (
    "No open account here is tied to that login. Ask for an invitation, or log in with your "
    "password and tie the two on your account's page."
)


@dataclass(frozen=True)
class Visitor:
    """Someone whom the provider has confirmed. The names only suggest those of a new account."""

    subject: str  # as in `Staff.sso_subject`
    name: str
    username: str


def account_of(db: Db, visitor: Visitor) -> Staff:
    if (staff := _holder(db, visitor)) and staff.active:
        return staff
    raise Forbidden(NOT_INVITED)


def tie(db: Db, token: str, visitor: Visitor) -> Staff:
    """To the account that a one-time link offers, or is for. The link is used up."""
    link, holder = links.use(db, token, may_tie=True), _holder(db, visitor)
    is_new = link.purpose in ("first", "invitation")
    if holder and (is_new or holder.id != link.staff_id):
        raise InputError(
            "That login is tied to an account here already. Log in with it. If this link invites "
            "you to a study, open it again then."
        )
    if is_new:
        name = (link.name or visitor.name or visitor.username)[: accounts.MAX_NAME_LENGTH]
        name = name.strip() or "New colleague"
        staff = links.make_account(db, link, _free_username(db, visitor.username or name), name)
    else:
        staff = accounts.get(db, link.staff_id)
    if link.purpose == "reset":  # whoever had the old password is locked out, as by a new one
        accounts.set_password(db, staff, None)
    _set_subject(db, staff, visitor.subject)
    return staff


def untie(db: Db, staff: Staff) -> None:
    account = accounts.get(db, staff.id)
    if not account.password_hash:
        raise InputError("You would have no way to log in. Ask for a link that sets a password.")
    _set_subject(db, account, None)


def _set_subject(db: Db, staff: Staff, subject: str | None) -> None:
    staff.sso_subject = subject
    audit.record(db, staff, "single sign-on tied" if subject else "single sign-on untied")
    audit.note_access(db, staff)


def _holder(db: Db, visitor: Visitor) -> Staff | None:
    return db.scalar(select(Staff).filter_by(sso_subject=visitor.subject).order_by(Staff.id))


def _free_username(db: Db, wish: str) -> str:
    stem = re.sub(r"[^\w.@+'-]+", ".", accounts.plain_username(wish))[:80]
    candidates = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in candidates if accounts.find(db, name) is None)
