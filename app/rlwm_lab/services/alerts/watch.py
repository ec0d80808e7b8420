"""The alerts that a participant's own records raise, in the transaction that stores them."""

from datetime import datetime

from rlwm.checks.live import LiveChecks
from rlwm_lab.domain.alert_kinds import REQUESTS
from rlwm_lab.domain.alert_settings import LEAST_EVIDENCE, SHORTEST_RUN, Thresholds
from rlwm_lab.domain.events import Event
from rlwm_lab.domain.progress import Progress
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.services.alerts import rules
from rlwm_lab.services.sessions.lifecycle import present_step
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session

_ENDED_BY = {"focus_returned": "focus_lost", "fullscreen_entered": "fullscreen_left"}


def is_calm(progress: Progress) -> bool:
    """Whether `after_trial` would find nothing by any study's thresholds, and end nothing."""
    checks = progress.checks
    longest_run = max(checks.miss_run, checks.rt_outlier_run, checks.same_key_run)
    is_faint = longest_run < SHORTEST_RUN and checks.careless_cusum < LEAST_EVIDENCE
    return is_faint and not progress.alerting


def after_trial(db: Db, session: Session, at: datetime) -> None:
    """Follow the live checks."""
    progress, checks = session.progress, session.progress.checks
    found = signs_in(checks, rules.settings_of(db, session.study_id).thresholds, progress.alerting)
    for kind in progress.alerting:
        if kind not in found:
            rules.clear(db, session, kind)
    for kind, detail in found.items():
        if kind not in progress.alerting:
            rules.raise_alert(db, session, kind, detail, at)
    progress.alerting = list(found)


def observe_other_trial(checks: LiveChecks, *, missed: bool) -> None:
    """Outside the learning phase only misses count, as someone may walk away from any task."""
    checks.miss_run = checks.miss_run + 1 if missed else 0
    checks.rt_outlier_run = checks.same_key_run = 0


def signs_in(checks: LiveChecks, thresholds: Thresholds, alerting: list[str]) -> dict[str, str]:
    """The kinds that hold after this trial, each with its detail."""
    found = {}
    if checks.miss_run >= thresholds.miss_run:
        found["misses"] = f"{checks.miss_run} in a row"
    if checks.rt_outlier_run >= thresholds.rt_outlier_run:
        found["rt_outliers"] = f"{checks.rt_outlier_run} in a row"
    if checks.same_key_run >= thresholds.same_key_run:
        found["same_key"] = f"{checks.same_key_run} wrong presses"
    # Once raised it holds until the evidence is gone, so that it cannot flicker at the threshold.
    still_careless = "careless" in alerting and checks.careless_cusum > 0
    if still_careless or checks.careless_cusum >= thresholds.careless_evidence:
        found["careless"] = f"at learning trial {checks.n_trials}"
    return found


def after_event(db: Db, session: Session, snapshot: Snapshot, event: Event, at: datetime) -> None:
    kind = event.kind
    if kind in _ENDED_BY:
        rules.clear(db, session, _ENDED_BY[kind])
    elif kind in REQUESTS or (kind in _ENDED_BY.values() and is_at_work(session, snapshot)):
        rules.raise_alert(db, session, kind, event.detail, at)


def is_at_work(session: Session, snapshot: Snapshot) -> bool:
    """Whether trials are due now. While waiting, paused or on a break, anyone may look away."""
    progress, step = session.progress, present_step(session, snapshot)
    if step is None or session.status != "running" or session.paused or progress.on_break:
        return False
    done, total = step.trials(snapshot.plan, progress.position)
    return step.is_timed and progress.step_started and done < total
