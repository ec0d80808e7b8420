"""Raising, clearing and acknowledging. The caller holds the lock on the session's row."""

from datetime import datetime

from sqlalchemy import select

from rlwm.errors import InputError
from rlwm_lab.domain.alert_kinds import KINDS, REQUESTS
from rlwm_lab.domain.alert_settings import AlertSettings, Thresholds
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.labbook import book
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.alerts import Alert, StudyAlerts
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study

DEFAULTS = AlertSettings()


def settings_of(db: Db, study_id: int) -> AlertSettings:
    """A study's settings, read once in a transaction."""
    known: dict[int, AlertSettings] = db.info.setdefault("alert_settings", {})
    if study_id not in known:
        stored = db.scalar(select(StudyAlerts.settings).filter_by(study_id=study_id))
        known[study_id] = stored or DEFAULTS
    return known[study_id]


def raise_alert(
    db: Db, session: Session, kind: str, detail: str = "", at: datetime | None = None
) -> None:
    if kind in settings_of(db, session.study_id).switched_off:
        return
    alert = db.get(Alert, (session.id, kind)) or Alert(session_id=session.id, kind=kind, times=0)
    alert.active, alert.acknowledged_by = True, None
    alert.times += 1
    alert.raised_at, alert.detail = at or now(), detail
    db.add(alert)
    db.flush()  # the next record of the same batch may look for it
    if not KINDS[kind].is_event:
        book.record(db, session, kind, detail, at=at)
    signal(db, Topic.LAB_BOOK, session.id)


def clear(db: Db, session: Session, kind: str) -> None:
    if (alert := db.get(Alert, (session.id, kind))) and alert.active:
        alert.active = False
        signal(db, Topic.LAB_BOOK, session.id)


def acknowledge(db: Db, session: Session, kind: str, *, by: str, quietly: bool = False) -> None:
    """Say that someone has seen to it. The first to do so is the one on record."""
    if kind == "answer_alert":
        raise InputError("A safety answer stays open until you record what you did about it.")
    alert = db.get(Alert, (session.id, kind))
    if alert and alert.acknowledged_by is None:
        alert.acknowledged_by = by
        if kind in REQUESTS and kind != "erasure_asked":  # an erasure is pending until it is done
            alert.active = False
        if not quietly:
            book.record(db, session, "alert_acknowledged", KINDS[kind].title, by=by)


def change_settings(db: Db, study: Study, after: AlertSettings, *, by: str) -> None:
    before = settings_of(db, study.id)
    db.merge(StudyAlerts(study_id=study.id, settings=after))
    if after.thresholds.careless_evidence != before.thresholds.careless_evidence:
        # The final checks are stored with each session's fits.
        updates.refit(db, study.id, updates.fit_settings(db, study.id))
    if after != before:
        book.record_for_study(db, study.id, "alerts_changed", _changes(before, after), by=by)


def _changes(before: AlertSettings, after: AlertSettings) -> str:
    changes = [
        f"{Thresholds.model_fields[name].title} from {old:g} to {new:g}"
        for (name, old), (_, new) in zip(before.thresholds, after.thresholds, strict=True)
        if old != new
    ]
    for kind in sorted(before.switched_off ^ after.switched_off):
        changes.append(f"{KINDS[kind].title} {'off' if kind in after.switched_off else 'on'}")
    if before.safety_readers != after.safety_readers:
        readers = "the whole team" if after.safety_readers == "team" else "PIs only"
        changes.append(f"safety answers are read by {readers}")
    return "; ".join(changes) or "wording"
