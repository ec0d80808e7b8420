"""A session's row on the board: the part that moves with every trial, and the part that seldom
does. Neither reads the table of trials."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, select

from rlwm_lab.domain.alert_kinds import KINDS, REQUESTS
from rlwm_lab.domain.progress import Progress
from rlwm_lab.domain.shown_states import STATES
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.domain.time_estimates import minutes_left
from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.alerts import safety
from rlwm_lab.services.labbook.book import IDENTITY_CHECK
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.safety import SafetyAnswer
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Study

Fields = dict[str, Any]

_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}


def connection_fields(
    online: bool | None, transport: str | None, round_trip_ms: float | None, drops: int | None
) -> Fields:
    return {
        "online": online,
        "transport": transport,
        "round_trip_ms": round_trip_ms and round(round_trip_ms),
        "drops": drops or 0,
    }


CONNECTION_COLUMNS = (Presence.online, Presence.transport, Presence.round_trip_ms, Presence.drops)
COURSE_COLUMNS = (Session.shown_status, Session.step, Session.released_step, Session.paused)


def course_fields(
    snapshot: Snapshot,
    progress: Progress,
    status: str,
    step: int,
    released_step: int,
    paused: bool,
) -> Fields:
    checks = progress.checks
    fastest_ms, slowest_ms = checks.rt_bounds_ms
    fields = {
        "status": status,
        "badge": STATES[status]._asdict(),
        "step": step,
        "paused": paused,
        "is_holding": progress.is_holding,
        "ordered": progress.ordered,
        "delivered": progress.delivered,
        "shown": progress.shown,
        "accuracy": checks.accuracy and round(checks.accuracy, 2),
        "rts_ms": checks.recent_rts_ms,
        "fastest_ms": fastest_ms,
        "slowest_ms": slowest_ms and round(slowest_ms),
        "n_rt_outliers": checks.n_rt_outliers,
        "n_missed": checks.n_missed,
        "focused": progress.focused,
        "fullscreen": progress.fullscreen,
    }
    if status not in ("running", "stop_requested"):
        return fields | {"state": "ended"}
    present = snapshot.procedure.steps[step]
    done, total = present.trials(snapshot.plan, progress.position)
    if status == "stop_requested":
        state = "stopping"
    elif present.needs_release and released_step < step:
        state = "waiting"
    elif progress.on_break:
        state = "break"
    else:
        state = "working" if progress.step_started or done or not total else "ready"
    return fields | {
        "state": state,
        "place": present.place(snapshot.plan, progress.position),
        "done": done,
        "total": total,
        "minutes_left": minutes_left(snapshot, step, progress),
    }


def background_fields(db: Db, ids: Collection[int], reader: Staff) -> dict[int, Fields]:
    """Who each is, and their alerts."""
    people = (
        select(
            Session.id,
            Session.participant,
            Session.study_id,
            Session.status,
            Session.ended_at,
            Study.name.label("study"),
            Identity.name,
            Identity.stated_name,
            Identity.stated_contact,
            (IDENTITY_CHECK.is_not(None)).label("stated"),
            IDENTITY_CHECK.is_not_distinct_from("identity_confirmed").label("confirmed"),
        )
        .join(Study, Study.id == Session.study_id)
        .join(Identity, Identity.person_id == Session.person_id)
        .where(Session.id.in_(ids))
    )
    rows: dict[int, Fields] = {row.id: row._asdict() | {"alerts": []} for row in db.execute(people)}
    for alert in db.execute(select(*Alert.__table__.c).where(Alert.session_id.in_(rows))):
        row = rows[alert.session_id]
        row["alerts"].append(_alert_fields(db, alert, row))
    answers: dict[int, list[SafetyAnswer]] = defaultdict(list)
    for answer in safety.open_answers(db, Session.id.in_(rows)):
        answers[answer.session_id].append(answer)
    for id_, theirs in answers.items():
        rows[id_]["alerts"].append(_safety_fields(db, theirs, rows[id_], reader))
    for row in rows.values():
        row["alerts"].sort(key=lambda alert: alert["rank"])
    return rows


def _safety_fields(db: Db, answers: list[SafetyAnswer], session: Fields, reader: Staff) -> Fields:
    """A session's open safety answers, as one alert. It has no row of its own to be cleared."""
    alert = Alert(
        kind="answer_alert",
        active=True,
        times=len(answers),
        raised_at=answers[-1].answered_at,
        detail="; ".join(answer.place for answer in answers),
    )
    fields = _alert_fields(db, alert, session)
    if safety.may_read(db, reader, answers[0].session.study):
        fields["answers"] = [f"“{answer.question}” {answer.answer}" for answer in answers]
    return fields


def _alert_fields(db: Db, alert: Alert | Row[Any], session: Fields) -> Fields:
    kind = KINDS[alert.kind]
    matters = alert.kind in REQUESTS or session["status"] == "running"
    needs_person = matters and not alert.acknowledged_by and (alert.active or kind.lasts)
    fields = {
        "kind": alert.kind,
        "title": kind.title,
        "tone": kind.tone,
        "rank": _RANKS[alert.kind],
        "active": matters and alert.active,
        "needs_person": needs_person,
        "times": alert.times,
        "raised_at": alert.raised_at,
        "detail": alert.detail,
        "acknowledged_by": alert.acknowledged_by,
    }
    if needs_person or alert.active:
        fields["advice"] = alerts.settings_of(db, session["study_id"]).advice_for(alert.kind)
    return fields
