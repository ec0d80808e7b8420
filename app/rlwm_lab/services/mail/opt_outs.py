"""Someone's wish to get no mail, which no restore undoes."""

import secrets
from collections.abc import Iterator

from sqlalchemy import select

from rlwm_lab.services.labbook import book
from rlwm_lab.settings import Settings
from rlwm_lab.store import ledger
from rlwm_lab.store.database import Db
from rlwm_lab.tables.mail import OptOut
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tokens import digest


def link(settings: Settings, session: Session) -> str:
    """Mail providers follow it by themselves, so it must not reveal the session's own link."""
    return f"{settings.address}/mail/{session.id}/{_proof(session)}/stop"


def session_of_link(db: Db, session_id: int, proof: str) -> Session | None:
    session = db.get(Session, session_id)
    is_theirs = session and secrets.compare_digest(proof.encode(), _proof(session).encode())
    return session if is_theirs else None


def has_opted_out(db: Db, person_id: int) -> bool:
    return bool(db.scalar(select(OptOut.active).filter_by(person_id=person_id)))


def choose(db: Db, session: Session, *, opts_out: bool, by: str | None) -> None:
    """For all of that person's visits. `by` is None where they did it themselves."""
    first = _first_visit(db, session.person_id)
    db.refresh(first, with_for_update={"key_share": True})
    if opts_out != has_opted_out(db, session.person_id):
        db.merge(OptOut(person_id=session.person_id, active=opts_out))
        book.record(db, session, "mail_opted_out" if opts_out else "mail_opted_in", by=by)
        ledger.note(db, ledger.line("mail", first, opts_out=opts_out))


def ledger_lines(db: Db) -> Iterator[ledger.Line]:
    for choice in db.scalars(select(OptOut)).all():
        yield ledger.line("mail", _first_visit(db, choice.person_id), opts_out=choice.active)


def _first_visit(db: Db, person_id: int) -> Session:
    """It stands for the person in the ledger, as only later visits can be removed."""
    theirs = select(Session).filter_by(person_id=person_id).order_by(Session.visit)
    return db.scalars(theirs.limit(1)).one()


def _proof(session: Session) -> str:
    return digest(f"no more mail {session.token}")[:24]
