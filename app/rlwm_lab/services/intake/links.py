"""Whose link a token is: the participant's own, or a guest link from the platform's open one."""

from datetime import timedelta
from itertools import product

from sqlalchemy import func, select

from rlwm.errors import InputError
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.services.intake.presence import SILENCE_S
from rlwm_lab.services.recruitment.completion import arrange_return
from rlwm_lab.services.sessions import lifecycle
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.sessions import GuestLink, Session


class InUse(InputError):
    """A guest cannot take a session from a browser that is at work on it."""


def find(db: Db, token: str, *, lock: bool = False) -> tuple[Session | None, GuestLink | None]:
    chosen = select(Session).with_for_update() if lock else select(Session)
    if session := db.scalar(chosen.filter_by(token=token)):
        return session, None
    guest = db.get(GuestLink, token)
    return (db.scalar(chosen.filter_by(id=guest.session_id)) if guest else None), guest


def completed(db: Db, token: str) -> str | None:
    """The token that a mail program has cut a last - or _ from. New tokens have neither."""
    endings = ["".join(ending) for length in (1, 2) for ending in product("-_", repeat=length)]
    return db.scalar(
        select(Session.token).where(Session.token.in_([token + ending for ending in endings]))
    )


def begin(
    db: Db, session: Session, guest: GuestLink | None, after: int
) -> tuple[Snapshot, GuestLink | None]:
    """Start a run. Also gives the guest link, unless that has become the participant's own."""
    is_first = session.status == "invited"
    if guest and is_first and session.visit == 1:  # nothing is anybody else's yet
        session.token, guest.token, guest = guest.token, session.token, None
    if guest and session.run not in guest.runs:
        if _is_in_use(db, session):
            raise InUse("This session is open in another browser. Close it there first.")
        last = select(func.max(Entry.id)).filter_by(session_id=session.id)
        guest.after_entry = db.scalar(last) or 0
    snapshot = lifecycle.begin_run(db, session, 0 if guest and not guest.runs else after)
    if guest:
        guest.runs = [*guest.runs, session.run]
    if is_first:
        arrange_return(db, session)
    return snapshot, guest


def _is_in_use(db: Db, session: Session) -> bool:
    if session.status != "running" or session.active_at is None:
        return False
    presence = db.get(Presence, session.id)
    return presence.online if presence else now() - session.active_at < timedelta(seconds=SILENCE_S)
