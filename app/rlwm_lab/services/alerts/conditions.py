"""The alerts that follow from a session's state and the time."""

from datetime import datetime, timedelta

from rlwm_lab.domain.alert_settings import Thresholds
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.services.alerts.watch import is_at_work
from rlwm_lab.services.sessions.lifecycle import is_released
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.sessions import Session

# Someone who closed the page for good is no longer anybody's to watch.
ABANDONED_AFTER = timedelta(hours=6)
# A round trip must fall this far below the threshold to end the alert, so that it cannot flicker.
LATENCY_RECOVERED = 0.7


def conditions(
    session: Session,
    snapshot: Snapshot,
    presence: Presence | None,
    thresholds: Thresholds,
    active: set[str],
    time: datetime,
) -> dict[str, str]:
    """The kinds that hold now for a running session, each with its detail."""
    assert session.active_at
    is_online = presence is not None and presence.online
    if not is_online and time - session.active_at > ABANDONED_AFTER:
        return {}
    found = dict.fromkeys(active & _still_true(session, snapshot), "")
    found |= _waits(session, snapshot, thresholds, time)
    if presence and not is_online:
        found["connection_lost"] = ""
    elif presence:
        # Only time for which we heard them counts: their records may be on the way.
        quiet_s = (presence.heard_at - session.active_at).total_seconds()
        found |= _standstill(session, snapshot, thresholds, quiet_s)
        if "focus_lost" in found:  # which says more
            found.pop("idle", None)
        limit_ms = thresholds.latency_ms * (LATENCY_RECOVERED if "high_latency" in active else 1)
        if (presence.round_trip_ms or 0) > limit_ms:
            found["high_latency"] = f"{presence.round_trip_ms:.0f} ms"
    return found


def _still_true(session: Session, snapshot: Snapshot) -> set[str]:
    """Of the alerts that records raise, those which may stay."""
    progress = session.progress
    if not is_at_work(session, snapshot):
        return set(progress.alerting) if progress.step_started else set()
    away = {"focus_lost": not progress.focused, "fullscreen_left": not progress.fullscreen}
    return {*progress.alerting, *(kind for kind, holds in away.items() if holds)}


def _waits(
    session: Session, snapshot: Snapshot, thresholds: Thresholds, time: datetime
) -> dict[str, str]:
    found = {}
    if not is_released(session, snapshot):
        found["waiting_for_release"] = ""
    if session.paused or session.progress.on_break:
        since, where = session.active_at, "in a pause" if session.paused else "on a break"
    elif not session.progress.step_started and _is_task(session, snapshot):
        since, where = session.step_since, "between steps"
    else:
        return found
    if since and time - since > timedelta(minutes=thresholds.gap_min):
        found["long_gap"] = f"over {thresholds.gap_min:g} min {where}"
    return found


def _standstill(
    session: Session, snapshot: Snapshot, thresholds: Thresholds, quiet_s: float
) -> dict[str, str]:
    if session.paused or not is_released(session, snapshot):
        return {}
    progress, step = session.progress, snapshot.procedure.steps[session.step]
    done, total = step.trials(snapshot.plan, progress.position)
    limit_s: float
    if progress.on_break:
        kind, limit_s, where = "did_not_resume", thresholds.resume_s, "on a break"
    elif not progress.step_started and _is_task(session, snapshot):
        kind, limit_s, where = "did_not_resume", thresholds.resume_s, "before a step"
    elif step.is_elsewhere:
        kind, limit_s, where = "did_not_resume", thresholds.gap_min * 60, "in the outside task"
    elif step.is_timed and 0 < done < total:
        kind, limit_s, where = "idle", thresholds.idle_s, "in a task"
    else:
        kind, limit_s, where = "idle", thresholds.reading_s, "while reading"
    found = {kind: f"over {limit_s:g} s {where}"} if quiet_s > limit_s else {}
    if 0 < done < total and quiet_s > thresholds.gap_min * 60:
        found["long_gap"] = f"over {thresholds.gap_min:g} min {where}"
    return found


def _is_task(session: Session, snapshot: Snapshot) -> bool:
    return snapshot.procedure.steps[session.step].is_task
