"""Safety answers: each is kept apart, and stays open until someone records what they did."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import contains_eager

from rlwm.errors import InputError
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.domain.steps.questionnaire import ItemRecord, Survey
from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts.roles import role_in, studies_of
from rlwm_lab.services.alerts.rules import settings_of
from rlwm_lab.services.labbook import book
from rlwm_lab.services.sessions import decisions
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.safety import IS_OPEN, SafetyAnswer
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study

FOLLOW_UPS_SHOWN = 50


def note_if_marked(
    db: Db, session: Session, snapshot: Snapshot, record: ItemRecord, at: datetime
) -> None:
    """Every safety answer begins here, whether its record goes on to be stored or set aside."""
    for step in snapshot.procedure.steps:
        if isinstance(step, Survey) and (marked := step.marked(record)):
            answer = SafetyAnswer(session_id=session.id, answered_at=at, **marked._asdict())
            db.add(answer)
            book.record(db, session, "answer_alert", answer.place, at=at)


def open_answers(db: Db, *which: ColumnElement[bool]) -> Sequence[SafetyAnswer]:
    """The oldest first. `which` are conditions on them or on their sessions."""
    chosen = select(SafetyAnswer).join(Session).options(contains_eager(SafetyAnswer.session))
    return db.scalars(chosen.where(IS_OPEN, *which).order_by(SafetyAnswer.id)).all()


def open_for(db: Db, staff: Staff) -> Sequence[SafetyAnswer]:
    return open_answers(db, _is_theirs(staff))


def count_open_for(db: Db, staff: Staff) -> int:
    counted = select(func.count(SafetyAnswer.id)).join(Session)
    return db.scalar(counted.where(IS_OPEN, _is_theirs(staff))) or 0


def followed_up_for(db: Db, staff: Staff) -> Sequence[SafetyAnswer]:
    """The latest first."""
    chosen = select(SafetyAnswer).join(Session).where(~IS_OPEN, _is_theirs(staff))
    latest = chosen.order_by(SafetyAnswer.followed_up_at.desc()).limit(FOLLOW_UPS_SHOWN)
    return db.scalars(latest).all()


def may_read(db: Db, staff: Staff, study: Study) -> bool:
    """Whether they are shown the question and the answer, and not only that there is one."""
    readers = settings_of(db, study.parent_id or study.id).safety_readers
    return role_in(staff, study) == "pi" or readers == "team"


def follow_up(db: Db, session: Session, answer_id: int, text: str, *, by: Staff) -> bool:
    """Close one answer. Says whether that let a waiting erasure go ahead.

    The caller holds the lock on the session's row.
    """
    answer = db.scalar(select(SafetyAnswer).filter_by(id=answer_id, session_id=session.id))
    if answer is None:
        raise NotFound("This session has no such answer.")
    text = book.words(text, "what you did")
    if answer.followed_up_at:
        raise InputError(
            f"{answer.followed_up_by} has just recorded a follow-up of this answer, so yours was "
            "not saved. Add it as a note in the lab book."
        )
    answer.followed_up_at, answer.followed_up_by, answer.follow_up = now(), by.name, text
    book.record(db, session, "answer_followed_up", answer.place, text=text, by=by.name)
    return decisions.erase_if_due(db, session.person, by=by)


def _is_theirs(staff: Staff) -> ColumnElement[bool]:
    return Session.study_id.in_(studies_of(staff))
