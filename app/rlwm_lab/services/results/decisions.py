"""Exclusions and groups. Every group result follows them."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Select, select

from rlwm.errors import InputError
from rlwm.variables import GROUP
from rlwm_lab.services.jobs.updates import outdate
from rlwm_lab.services.labbook import book
from rlwm_lab.services.studies import covariates, variables
from rlwm_lab.services.studies.covariates import EVERY_VISIT
from rlwm_lab.store.database import Db
from rlwm_lab.tables.results import Covariate, Decision, SessionFit
from rlwm_lab.tables.sessions import IN_DATA, Session
from rlwm_lab.tables.studies import Study, lock

MAX_REASON_CHARACTERS = 1000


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


def set_group(db: Db, study: Study, session_ids: list[int], label: str, *, by: str) -> None:
    """For these sessions' people, in all their visits. An empty label takes them out of theirs."""
    lock(db, study)
    sessions = _ticked(db, study.id, session_ids)
    group = variables.of_study(db, study)[GROUP]
    if not group.is_missing(label):
        covariates.declare(db, study, [group := group.with_levels([label])])
    covariates.put(
        db, study, {(session.person_id, EVERY_VISIT): {GROUP: label} for session in sessions}
    )
    for session in sessions:
        book.record(db, session, "group_set", text=str(group.value(label) or ""), by=by)


def standing(db: Db, study_id: int, session_ids: list[int]) -> list[object]:
    """What the page showed of each of these sessions, if nobody has decided since."""
    rows = db.execute(_decided(study_id).where(Session.id.in_(session_ids)))
    return [tuple(row) for row in rows]


def _decided(study_id: int) -> Select[Any, Any, Any, Any]:
    is_group = (Covariate.person_id == Session.person_id) & (Covariate.name == GROUP)
    return (
        select(Session.id, Decision.excluded, Decision.reason, Covariate.value)
        .outerjoin(Decision, Decision.session_id == Session.id)
        .outerjoin(Covariate, is_group)
        .where(Session.study_id == study_id)
    )


def _ticked(db: Db, study_id: int, session_ids: list[int]) -> Sequence[Session]:
    chosen = select(Session).filter_by(study_id=study_id).where(Session.id.in_(session_ids))
    if sessions := db.scalars(chosen.order_by(Session.id).with_for_update()).all():
        return sessions
    raise InputError("Tick at least one participant first.")


def _deciding(db: Db, study_id: int, session_ids: list[int]) -> Iterator[tuple[Session, Decision]]:
    for session in _ticked(db, study_id, session_ids):
        yield session, db.merge(Decision(session_id=session.id))
    outdate(db, study_id)


def listed(db: Db, study_id: int, start: int, limit: int) -> Sequence[Any]:
    """Sessions with their decisions and checks, those that have finished learning first."""
    return db.execute(
        _decided(study_id)
        .add_columns(Session.participant, Session.shown_status, SessionFit.quality)
        .outerjoin(SessionFit, SessionFit.session_id == Session.id)
        .where(IN_DATA)
        .order_by(Session.learned_at.is_(None), Session.id)
        .offset(start)
        .limit(limit)
    ).all()
