"""Exclusions and groups. Every group result follows them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import select

from rlwm.errors import InputError
from rlwm.words import one_spelling
from rlwm_lab.services.jobs.updates import drop_group_results
from rlwm_lab.services.labbook import book
from rlwm_lab.store.database import Db
from rlwm_lab.tables.results import Decision, SessionFit
from rlwm_lab.tables.sessions import IN_DATA, Session

MAX_REASON_CHARACTERS = 1000
MAX_GROUP_CHARACTERS = 40


def exclude(db: Db, study_id: int, session_ids: list[int], reason: str, *, by: str) -> None:
    reason = reason.strip()
    if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
        raise InputError(f"Give a reason, of at most {MAX_REASON_CHARACTERS:,} characters.")
    for session, decision in _deciding(db, study_id, session_ids):
        decision.excluded, decision.reason = True, reason
        book.record(db, session, "excluded", text=reason, by=by)


def include(db: Db, study_id: int, session_ids: list[int], *, by: str) -> None:
    for session, decision in _deciding(db, study_id, session_ids):
        if decision.excluded:
            decision.excluded, decision.reason = False, ""
            book.record(db, session, "included_again", by=by)


def set_group(db: Db, study_id: int, session_ids: list[int], label: str, *, by: str) -> None:
    """An empty label takes them out of their group."""
    label = group_label(label)
    label = spellings(db, study_id, [label], apart_from=session_ids)[label]
    for session, decision in _deciding(db, study_id, session_ids):
        decision.group = label
        book.record(db, session, "group_set", text=label, by=by)


def spellings(
    db: Db, study_id: int, labels: list[str], apart_from: Collection[int] = ()
) -> dict[str, str]:
    """Labels that differ only in letter case are one group, spelled as the study spells it."""
    used = (
        select(Decision.group)
        .join(Session)
        .where(Session.study_id == study_id, Session.id.not_in(apart_from))
    )
    known = {label.casefold(): label for label in db.scalars(used.distinct())}
    return {
        typed: known.get(label.casefold(), label) for typed, label in one_spelling(labels).items()
    }


def standing(db: Db, study_id: int, session_ids: list[int]) -> list[object]:
    """What the page showed of each of these sessions, if nobody has decided since."""
    rows = (
        select(Session.id, Decision)
        .outerjoin(Decision)
        .where(Session.study_id == study_id, Session.id.in_(session_ids))
    )
    return [(id_, decision and decision.made) for id_, decision in db.execute(rows)]


def group_label(typed: str) -> str:
    label = " ".join(typed.split())
    if len(label) > MAX_GROUP_CHARACTERS or not label.isprintable():
        raise InputError(f"A group's label is at most {MAX_GROUP_CHARACTERS} ordinary characters.")
    return label


def _deciding(db: Db, study_id: int, session_ids: list[int]) -> Iterator[tuple[Session, Decision]]:
    chosen = select(Session).filter_by(study_id=study_id).where(Session.id.in_(session_ids))
    sessions = db.scalars(chosen.order_by(Session.id).with_for_update()).all()
    if not sessions:
        raise InputError("Tick at least one participant first.")
    for session in sessions:
        yield session, db.merge(Decision(session_id=session.id))
    drop_group_results(db, study_id)


def listed(db: Db, study_id: int, start: int, limit: int) -> Sequence[Any]:
    """Sessions with their checks and decisions, those that have finished learning first."""
    return db.execute(
        select(Session.id, Session.participant, Session.status, SessionFit.quality, Decision)
        .outerjoin(SessionFit, SessionFit.session_id == Session.id)
        .outerjoin(Decision, Decision.session_id == Session.id)
        .where(Session.study_id == study_id, IN_DATA)
        .order_by(Session.learned_at.is_(None), Session.id)
        .offset(start)
        .limit(limit)
    ).all()
