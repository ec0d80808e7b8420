"""Retention periods: setting them, warning before they end, and deleting when they have."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import func, select, update

from rlwm.errors import InputError
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.erasure import rules as erasure
from rlwm_lab.services.erasure.names import has_names
from rlwm_lab.services.labbook import book
from rlwm_lab.services.studies.visits import windows
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.retention import RetentionPeriod, Scope
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study

SCOPES: dict[Scope, str] = {"names": "Names and contacts", "everything": "The whole study"}
# However a deletion comes to be due, nothing goes until its warning has stood for this long.
WARNING = timedelta(days=14)
LEAST_DAYS, MOST_DAYS = 30, 36_500
LOOK_EVERY_S = 60


@dataclass(frozen=True)
class Deletion:
    scope: Scope
    at: datetime
    is_near: bool  # so its warning shows

    @property
    def title(self) -> str:
        return SCOPES[self.scope]


def periods(db: Db, study_id: int) -> dict[Scope, int]:
    """In days."""
    return {period.scope: period.days for period in _stored(db, study_id)}


def set_periods(db: Db, study: Study, days: Mapping[Scope, int | None], *, by: Staff) -> None:
    if study.purpose != "research":
        raise InputError("A rehearsal or a preview is deleted with its study.")
    before = periods(db, study.id)
    for scope, n_days in days.items():
        if n_days is not None and not LEAST_DAYS <= n_days <= MOST_DAYS:
            raise InputError(f"A period must have {LEAST_DAYS} to {MOST_DAYS:,} days, or be empty.")
        if n_days == before.get(scope):
            continue
        if n_days is None:
            db.delete(db.get_one(RetentionPeriod, (study.id, scope)))
        else:
            db.merge(RetentionPeriod(study_id=study.id, scope=scope, days=n_days, warned_at=None))
        kept = f"until {n_days} days after the last session" if n_days else "for good"
        detail = f"{SCOPES[scope].lower()}: kept {kept}"
        book.record_for_study(db, study.id, "retention_changed", detail, by=by.name)
        audit.record(db, by, "retention changed", detail, study=study)


def last_session_at(db: Db, study_id: int) -> datetime | None:
    """A new invitation counts, and so does an appointment or a planned visit that is to come."""
    ours = Session.study_id == study_id
    times = (Session.created_at, Session.active_at, Session.ended_at, Appointment.starts_at)
    latest = select(*map(func.max, times)).select_from(Session).outerjoin(Appointment).where(ours)
    planned = (window.late_at or window.opens_at for window in windows(db, ours).values())
    return max(filter(None, (*db.execute(latest).one(), *planned)), default=None)


def coming(db: Db, study_id: int) -> list[Deletion]:
    """When each deletion will happen if no other session does, the earliest first."""
    deletions = filter(None, (_deletion(db, period) for period in _stored(db, study_id)))
    return sorted(deletions, key=lambda deletion: deletion.at)


def enforce(database: Database) -> None:
    with database.read() as db:
        keys = db.execute(select(RetentionPeriod.study_id, RetentionPeriod.scope)).all()
    for study_id, scope in keys:
        with database.write() as db:
            study = db.get(Study, study_id, with_for_update={"key_share": True})
            period = db.get(RetentionPeriod, (study_id, scope))
            if study and study.purpose == "research" and period:
                _enforce(db, study, period)


def warn_anew(db: Db) -> None:
    """After a restore, as a PI may have answered the backup's warning with a longer period."""
    db.execute(update(RetentionPeriod).values(warned_at=None))


def _enforce(db: Db, study: Study, period: RetentionPeriod) -> None:
    deletion = _deletion(db, period)
    if deletion is None or not deletion.is_near:
        period.warned_at = None
    elif period.warned_at is None:
        period.warned_at = now()
        detail = f"{deletion.title} will be deleted on {deletion.at:%Y-%m-%d}"
        book.record_for_study(db, study.id, "deletion_announced", detail, by=None)
    elif deletion.at <= now():
        if erasure.has_open_safety_answer(db, Study.id == study.id, Study.parent_id == study.id):
            return  # the team must still be able to reach that person
        if period.scope == "everything":
            audit.record(db, None, "retention period ended", f"{period.days} days", study=study)
            erasure.delete_study(db, study, by=None)
        else:
            period.warned_at = None
            erasure.delete_names(db, study)
            book.record_for_study(db, study.id, "names_deleted", by=None)


def _deletion(db: Db, period: RetentionPeriod) -> Deletion | None:
    last = last_session_at(db, period.study_id)
    if last is None or (period.scope == "names" and not has_names(db, period.study_id)):
        return None
    ends_at = last + timedelta(days=period.days)
    at = max(ends_at, (period.warned_at or now()) + WARNING)
    return Deletion(period.scope, at, is_near=now() >= ends_at - WARNING)


def _stored(db: Db, study_id: int) -> list[RetentionPeriod]:
    return list(db.scalars(select(RetentionPeriod).filter_by(study_id=study_id)))
