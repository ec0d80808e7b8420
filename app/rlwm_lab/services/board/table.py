"""What one open board has been told, so that it is told only what has changed since."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Self

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Text, bindparam, select, type_coerce

from rlwm_lab.domain.alert_kinds import REQUESTS
from rlwm_lab.domain.progress import Progress
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.services.accounts.roles import studies_of
from rlwm_lab.services.alerts.conditions import ABANDONED_AFTER
from rlwm_lab.services.board import rows
from rlwm_lab.services.board.outcomes import jobs_of, outcome_fields
from rlwm_lab.services.board.rows import Fields
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.services.studies.assignments import hides_screen
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.safety import IS_OPEN, SafetyAnswer
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study

FINISHED_STAY = timedelta(hours=12)

_PROGRESS = TypeAdapter(Progress)
# Progress is read as text, and parsed only if it differs: most signals are heartbeats.
_MOVING = (
    select(Session.id, *rows.CONNECTION_COLUMNS, type_coerce(Session.progress, Text))
    .add_columns(*rows.COURSE_COLUMNS)
    .outerjoin(Presence)
    .where(Session.id.in_(bindparam("ids")))
)


def is_current() -> ColumnElement[bool]:
    """Sessions that are under way, have just ended, or have asked for something."""
    asked = Alert.active & Alert.kind.in_(REQUESTS)
    present = Session.id.in_(select(Presence.session_id).where(Presence.online))
    live = present | (Session.active_at > now() - ABANDONED_AFTER)
    return Session.started_at.is_not(None) & (
        ((Session.status == "running") & live)
        | (Session.ended_at > now() - FINISHED_STAY)
        | Session.id.in_(select(Alert.session_id).where(asked))
        | Session.id.in_(select(SafetyAnswer.session_id).where(IS_OPEN))
    )


@dataclass
class News:
    """The signals since the last read."""

    everything: bool = False
    moved: set[int] = field(default_factory=set)
    noted: set[int] = field(default_factory=set)  # in the lab book or the alerts
    jobs: bool = False


@dataclass
class _Shown:
    snapshot: Snapshot
    course: object = None  # the columns from which `fields` was last worked out
    fields: Fields = field(default_factory=dict)


class BoardTable:
    def __init__(
        self, reader: Staff, scope: ColumnElement[bool], *, current_only: bool = True
    ) -> None:
        self._reader = reader
        self._scope = scope
        self._current_only = current_only
        self._shown: dict[int, _Shown] = {}
        self._jobs: dict[int, Fields] = {}
        self.outside: set[int] = set()  # ids known not to be in scope

    @classmethod
    def of_staff(cls, staff: Staff) -> Self:
        theirs = studies_of(staff).where(Study.purpose == "research")
        return cls(staff, Session.study_id.in_(theirs))

    @classmethod
    def of_study(cls, staff: Staff, study_id: int) -> Self:
        return cls(staff, Session.study_id == study_id)

    @classmethod
    def of_session(cls, staff: Staff, session_id: int) -> Self:
        return cls(staff, Session.id == session_id, current_only=False)

    def __len__(self) -> int:
        return len(self._shown)

    def update(self, db: Db, news: News) -> tuple[list[Fields], set[int]]:
        """The fields that have changed, each set with its `id`, and the ids that have gone."""
        before = set(self._shown)
        if news.everything:
            news.noted = self._list_all(db)
        elif unknown := (news.moved | news.noted) - before:
            news.noted |= self._admit(db, unknown)
        if news.jobs or news.everything:
            jobs, self._jobs = self._jobs, jobs_of(db, self._scope)
            news.noted |= {id_ for id_ in jobs | self._jobs if jobs.get(id_) != self._jobs.get(id_)}
        noted = news.noted & self._shown.keys()
        fresh = self._moving_fields(db.connection(), noted | (news.moved & self._shown.keys()))
        if noted:
            outcomes = outcome_fields(db, noted)
            for id_, background in rows.background_fields(db, noted, self._reader).items():
                if id_ in fresh:
                    fresh[id_] |= background | outcomes[id_] | self._snapshot_fields(id_)
                    self._conceal(db, id_, fresh[id_]["outcome"])
                    fresh[id_]["job"] = self._jobs.get(id_)
        return self._differences(fresh), before - self._shown.keys()

    def has_only_moved(self, news: News) -> bool:
        """Whether `follow` can do for `update`, as it can for most trials and heartbeats."""
        is_more = news.everything or news.noted or news.jobs
        return not is_more and news.moved <= self._shown.keys()

    def follow(self, connection: Connection, moved: set[int]) -> tuple[list[Fields], set[int]]:
        fresh = self._moving_fields(connection, moved)
        return self._differences(fresh), moved - fresh.keys()

    def _conceal(self, db: Db, id_: int, outcome: Fields | None) -> None:
        """A parameter can be named after its condition, and a board may be anybody's."""
        if outcome and self._shown[id_].snapshot.plan.condition:
            session = db.get(Session, id_)
            if session is None or hides_screen(session.study, "experimenter"):
                outcome.update(model=None, parameters={})

    def _list_all(self, db: Db) -> set[int]:
        ids = set(db.scalars(select(Session.id).where(self._scope, self._is_wanted())))
        self._shown = {id_: shown for id_, shown in self._shown.items() if id_ in ids}
        self._add(db, ids - self._shown.keys())
        return ids

    def _admit(self, db: Db, ids: set[int]) -> set[int]:
        asked = select(Session.id, self._scope, self._is_wanted()).where(Session.id.in_(ids))
        found = db.execute(asked).all()
        self.outside |= {id_ for id_, in_scope, _ in found if not in_scope}
        admitted = {id_ for id_, in_scope, wanted in found if in_scope and wanted}
        self._add(db, admitted)
        return admitted

    def _is_wanted(self) -> ColumnElement[bool]:
        return is_current() if self._current_only else Session.started_at.is_not(None)

    def _add(self, db: Db, ids: Collection[int]) -> None:
        for session in db.scalars(select(Session).where(Session.id.in_(ids))).all() if ids else ():
            self._shown[session.id] = _Shown(snapshot_of(db, session))

    def _moving_fields(self, connection: Connection, ids: set[int]) -> dict[int, Fields]:
        fresh = {}
        for row in connection.execute(_MOVING, {"ids": list(ids)}).all() if ids else ():
            id_, presence, course = row[0], row[1:5], row[5:]
            shown, fields = self._shown[id_], rows.connection_fields(*presence)
            if course != shown.course:
                shown.course = course
                progress = _PROGRESS.validate_json(course[0])
                fields |= rows.course_fields(shown.snapshot, progress, *course[1:])
            fresh[id_] = fields
        for erased in ids - fresh.keys():
            del self._shown[erased]
        return fresh

    def _snapshot_fields(self, id_: int) -> Fields:
        procedure = self._shown[id_].snapshot.procedure
        return {
            "steps": [step.name for step in procedure.steps],
            "asks_identity": procedure.asks_identity,
        }

    def _differences(self, fresh: dict[int, Fields]) -> list[Fields]:
        differences = []
        for id_, fields in fresh.items():
            told = self._shown[id_].fields
            if changed := {name: new for name, new in fields.items() if told.get(name, ...) != new}:
                told.update(changed)
                differences.append(changed | {"id": id_})
        return differences
