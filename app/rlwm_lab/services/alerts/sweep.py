"""Brings the alerts that depend on time and on connections in line with the sessions.

Every web process sweeps. One that finds a difference locks the session and looks again, so an
alert is raised once however many look.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, select

from rlwm_lab.domain.alert_kinds import REQUESTS
from rlwm_lab.services.alerts import rules
from rlwm_lab.services.alerts.conditions import ABANDONED_AFTER, conditions
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.store.bus import Bus
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic
from rlwm_lab.tables.alerts import Alert, StudyAlerts
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.sessions import Session

log = logging.getLogger(__name__)

SWEEP_S = 1.0
SPACING_S = 0.2
# Trials wait for the write lock on SQLite, so it is held for this many sessions at most.
SESSIONS_PER_COMMIT = 25
# One slow ping is no incident, and after a drop the backlog needs a moment to arrive.
MUST_LAST_S = {"high_latency": 5.5, "idle": 2.0, "did_not_resume": 2.0, "long_gap": 2.0}

_SWEPT = Alert.active & Alert.kind.not_in(REQUESTS)
_ALL_SETTINGS = select(StudyAlerts.settings)
_DOUBTFUL = (
    select(Session.id)
    .outerjoin(Presence)
    .where(
        Session.status == "running",
        Presence.online | (Session.active_at > bindparam("abandoned_since")),
        (Session.active_at < bindparam("quiet_since"))
        | (Presence.round_trip_ms > bindparam("latency_ms"))
        | ~Presence.online,
    )
    .union(select(Alert.session_id).where(_SWEPT))
)


class Change(NamedTuple):
    session: Session
    raised: dict[str, str]
    cleared: set[str]


class Sweep:
    def __init__(self, database: Database, bus: Bus) -> None:
        self._database = database
        self._bus = bus
        self._stirred: SimpleQueue[list[int] | None] = SimpleQueue()  # None ends the thread
        self._suspected: dict[tuple[int, str], float] = {}  # since when

    async def run(self) -> None:
        # A thread that wakes by itself costs half as much as one that the event loop calls.
        Thread(target=self._work, name="sweep", daemon=True).start()
        try:
            with self._bus.listening(Topic.LAB_BOOK, self._stirred.put):
                await asyncio.Future()
        finally:
            self._stirred.put(None)

    def _work(self) -> None:
        began = due = 0.0
        while (stirred := self._gather(began + SPACING_S, due)) is not None:
            began = time.monotonic()
            everyone = began >= due
            try:
                cpu_s = self._sweep(stirred, everyone)
            except Exception as error:
                log.warning("Alerts were not checked: %s", error)
                cpu_s, everyone = 0, True
            if everyone:  # thousands who all wait must not keep the process busy
                due = time.monotonic() + min(max(SWEEP_S, 50 * cpu_s), 10)

    def _gather(self, earliest: float, latest: float) -> set[int] | None:
        """The sessions with news. Without any, it waits for `latest`."""
        stirred: set[int] = set()
        with suppress(Empty):
            while True:
                until = earliest if stirred else max(earliest, latest)
                if (ids := self._stirred.get(timeout=max(until - time.monotonic(), 0))) is None:
                    return None
                stirred.update(ids)
        return stirred

    def _sweep(self, stirred: set[int], everyone: bool) -> float:
        """Returns the CPU time that looking took, in s."""
        began = time.thread_time()
        ids = stirred.union(_doubtful(self._database) if everyone else ())
        changes = []
        if ids:
            with self._database.read() as db:
                changes = list(_changes(db, Session.id.in_(ids)))
        cpu_s = time.thread_time() - began
        self._suspect(changes, None if everyone else ids)
        due = [change.session.id for change in changes if change.cleared or self._confirmed(change)]
        for start in range(0, len(due), SESSIONS_PER_COMMIT):
            with self._database.write() as db:
                self._apply(db, Session.id.in_(due[start : start + SESSIONS_PER_COMMIT]))
        return cpu_s

    def _suspect(self, changes: list[Change], looked_at: set[int] | None) -> None:
        """Note since when each new condition has held. `looked_at` is None for everyone."""
        seen = {(change.session.id, kind) for change in changes for kind in change.raised}
        kept = {
            key: since
            for key, since in self._suspected.items()
            if key in seen or (looked_at is not None and key[0] not in looked_at)
        }
        self._suspected = dict.fromkeys(seen, time.monotonic()) | kept

    def _confirmed(self, change: Change) -> dict[str, str]:
        moment = time.monotonic()
        return {
            kind: detail
            for kind, detail in change.raised.items()
            if moment - self._suspected.get((change.session.id, kind), moment)
            >= MUST_LAST_S.get(kind, 0)
        }

    def _apply(self, db: Db, which: ColumnElement[bool]) -> None:
        db.execute(
            select(Session.id).where(which).order_by(Session.id).with_for_update(key_share=True)
        )
        for change in list(_changes(db, which)):
            for kind in change.cleared:
                rules.clear(db, change.session, kind)
            for kind, detail in self._confirmed(change).items():
                rules.raise_alert(db, change.session, kind, detail)


def _doubtful(database: Database) -> Iterable[int]:
    """Everyone who might need an alert, by the strictest study, or might be rid of one."""
    with database.glance() as connection:
        every = [
            settings.thresholds
            for (settings,) in [(rules.DEFAULTS,), *connection.execute(_ALL_SETTINGS).all()]
        ]
        least_s = min(min(t.idle_s, t.reading_s, t.resume_s, t.gap_min * 60) for t in every)
        limits = {
            "quiet_since": now() - timedelta(seconds=least_s),
            "abandoned_since": now() - ABANDONED_AFTER,
            "latency_ms": min(settings.latency_ms for settings in every),
        }
        return connection.scalars(_DOUBTFUL, limits).all()


def _changes(db: Db, which: ColumnElement[bool]) -> Iterator[Change]:
    active = defaultdict(set)
    alerts = select(Alert.session_id, Alert.kind).join(Session).where(which, _SWEPT)
    for session_id, kind in db.execute(alerts):
        active[session_id].add(kind)
    moment = now()
    sessions = select(Session, Presence).outerjoin(Presence).where(which).order_by(Session.id)
    for session, presence in db.execute(sessions).all():
        before, settings = active[session.id], rules.settings_of(db, session.study_id)
        found = {}
        if session.status == "running":
            snapshot = snapshot_of(db, session)
            found = conditions(session, snapshot, presence, settings.thresholds, before, moment)
        found = {kind: found[kind] for kind in found if kind not in settings.switched_off}
        if found.keys() != before:
            raised = {kind: found[kind] for kind in found if kind not in before}
            yield Change(session, raised, before - found.keys())
