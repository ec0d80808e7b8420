"""What the server tells a participant, read afresh from the database."""

import hashlib

from sqlalchemy import literal, select, true

from rlwm_lab.domain.protocol import ChatLine, ErasureWait, State
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.services.intake import agreements
from rlwm_lab.services.recruitment.bonuses import bonus_of
from rlwm_lab.services.sessions.lifecycle import is_released, snapshot_of
from rlwm_lab.store.database import Db
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import GuestLink, Session

CHAT_LINES = 100


def bonus_in_words(db: Db, session: Session) -> dict[str, str | int | None]:
    """The fields `bonus` and `bonus_points` of a state."""
    if (bonus := bonus_of(db, session)) is None:
        return {}
    return {"bonus": bonus.in_words(session.language or "en"), "bonus_points": bonus.points}


def erasure_of(session: Session, guest: GuestLink | None) -> ErasureWait | None:
    """Why someone's erasure is still to come. A guest may be anybody, and is not told."""
    if guest or session.status in ("invited", "running") or not session.person.asked_erasure:
        return None
    return "held" if session.person.erase_by else "in_review"


def state_of(
    db: Db, session: Session, guest: GuestLink | None, snapshot: Snapshot | None = None
) -> State:
    # A guest reads only what is said while the session is theirs.
    may_read = (
        (Entry.id > guest.after_entry) & literal(session.run in guest.runs) if guest else true()
    )
    chat = db.scalars(
        select(Entry)
        .filter_by(session_id=session.id, kind="chat")
        .where(may_read)
        .order_by(Entry.id.desc())
        .limit(CHAT_LINES)
    ).all()
    running = session.status == "running"
    state = State(
        status=session.status,
        run=session.run,
        step=session.step,
        released=running and is_released(session, snapshot or snapshot_of(db, session)),
        paused=session.paused,
        order=session.progress.ordered,
        is_guest=guest is not None,
        erasure=erasure_of(session, guest),
        chat=[
            ChatLine(id=line.id, from_staff=line.author is not None, text=line.text)
            for line in reversed(chat)
        ],
    )
    if running and session.consent_version is None:
        due = agreements.still_to_give(db, session, snapshot or snapshot_of(db, session))
        state = state.model_copy(update=due)
    if session.status == "complete":
        state.completion_code = session.details.completion_code
        state.redirect_url = session.details.redirect_url
        state = state.model_copy(update=bonus_in_words(db, session))
    state.version = hashlib.sha256(state.model_dump_json().encode()).hexdigest()[:16]
    return state
