"""Takes in participants' records: each exactly once, in order, and checked against the plan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.orm.attributes import set_committed_value

from rlwm.common.words import counted
from rlwm_lab.domain import records as r
from rlwm_lab.domain.events import Event
from rlwm_lab.domain.protocol import RECORD, Incoming
from rlwm_lab.domain.steps.base import Step, Taken
from rlwm_lab.domain.steps.questionnaire import ItemRecord
from rlwm_lab.services.alerts import safety, watch
from rlwm_lab.services.intake import feedback, replies
from rlwm_lab.services.labbook import book
from rlwm_lab.services.sessions import decisions, events
from rlwm_lab.services.sessions.lifecycle import open_step, snapshot_of
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables import Table
from rlwm_lab.tables.sessions import Session, SetAside, Trial

# What a person says holds whichever browser it comes from; the rest belongs to one run.
FROM_ANY_RUN = (r.TextRecord, r.WithdrawalRecord, r.FeedbackRecord, r.ReceiptRecord)

# Rows are locked in order of id, and without blocking rows that point at them, not to deadlock.
_LOCKED = (
    select(Session)
    .where(Session.id.in_(bindparam("ids")))
    .order_by(Session.id)
    .with_for_update(key_share=True)
)
_ADVANCE = update(Session).where(Session.id == bindparam("of_session"))
_INSERTS = {name: insert(table) for name, table in Table.metadata.tables.items()}
_NOTE_FEEDBACK = update(Trial).where(feedback.SHOWN_TRIAL)


@dataclass
class Batch:
    session_id: int
    run: int
    records: Sequence[Incoming]
    clock_offset_ms: float = 0  # from the browser's clock to ours
    by_guest: bool = False


@dataclass
class Receipt:
    stored: int
    refused: dict[int, str] = field(default_factory=dict)  # the reason, by `seq`


class SessionGone(Exception):
    """The session has been erased."""


Outcome = Receipt | SessionGone | r.Refused


def take_in(db: Db, batches: Sequence[Batch]) -> list[Outcome]:
    """Store the batches of many sessions with a few statements, and say what became of each."""
    intake = _Intake(db, {batch.session_id for batch in batches})
    with db.no_autoflush:
        outcomes = [intake.take(batch) for batch in batches]
    intake.write_rows()
    gone = intake.carry_out_decisions()
    signal(db, Topic.SESSION, *intake.sessions)
    return [
        SessionGone() if batch.session_id in gone else outcome
        for batch, outcome in zip(batches, outcomes, strict=True)
    ]


class _Intake:
    def __init__(self, db: Db, ids: set[int]) -> None:
        self.db = db
        self.sessions = {session.id: session for session in db.scalars(_LOCKED, {"ids": list(ids)})}
        self.time = now()
        self.rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.advanced: set[Session] = set()
        self.feedback: list[dict[str, Any]] = []
        self.decisions: list[tuple[Session, str, datetime]] = []

    def take(self, batch: Batch) -> Outcome:
        if (session := self.sessions.get(batch.session_id)) is None:
            return SessionGone()
        if batch.run > session.run:
            return r.Refused(f"run {batch.run} has not begun")
        stored = session.progress.stored
        if sum(stored) >= r.MAX_RECORDS_PER_SESSION:
            return r.Refused(f"a session may have at most {r.MAX_RECORDS_PER_SESSION:,} records")
        refused, n_after_end = {}, 0
        for record in batch.records:
            # A repeat is already here, and what follows a gap will be sent again. But after a
            # restore nobody can fill the gap: the browser begins a new run, and the rest is kept.
            due = stored[batch.run - 1] + 1
            if record.seq < due or (record.seq > due and batch.run == session.run):
                continue
            stored[batch.run - 1] = record.seq
            if session.status == "declined":
                continue
            at = self._time_of(session, batch, record)
            if isinstance(record, ItemRecord) and session.started_at:
                safety.note_if_marked(self.db, session, snapshot_of(self.db, session), record, at)
            if not isinstance(record, FROM_ANY_RUN):
                if batch.run < session.run:
                    self._set_aside(session, batch.run, record, "sent after a takeover", late=True)
                    continue
                if _is_after_end(session, at):
                    self._set_aside(session, batch.run, record, "done after the end", late=True)
                    n_after_end += isinstance(record, r.Measured)
                    continue
            try:
                self._apply(session, batch, record, at)
            except r.Refused as refusal:
                refused[record.seq] = str(refusal)
                self._set_aside(session, batch.run, record, str(refusal), late=False)
        if refused:
            first = next(iter(refused.values()))
            book.record(self.db, session, "records_refused", str(len(refused)), text=first)
        if n_after_end:
            self._publish(session, [Event("played_on", counted(n_after_end, "trial"))], self.time)
        # A receipt is the browser's doing, and no sign that anybody is there.
        if session.started_at and not all(
            isinstance(record, r.ReceiptRecord) for record in batch.records
        ):
            set_committed_value(session, "active_at", self.time)
        self.advanced.add(session)
        return Receipt(stored[batch.run - 1], refused)

    def _time_of(self, session: Session, batch: Batch, record: Incoming) -> datetime:
        """When it happened by our clock, however long it waited and however wrong theirs is."""
        if isinstance(record, r.Unreadable):
            return self.time
        seconds = (record.client_time_ms + batch.clock_offset_ms) / 1000
        earliest = (session.started_at or self.time).timestamp()
        return datetime.fromtimestamp(max(earliest, min(seconds, self.time.timestamp())), UTC)

    def _apply(self, session: Session, batch: Batch, record: Incoming, at: datetime) -> None:
        snapshot = snapshot_of(self.db, session)
        match record:
            case r.Measured():
                step = open_step(session, snapshot)
                self._add(session, step, step.take(record, snapshot.plan, session.progress), at)
            case r.FeedbackRecord():
                self.feedback += feedback.feedback_rows(session, batch.run, record)
            case r.Unreadable():
                raise r.Refused(_what_is_wrong(record))
            case _ if batch.by_guest and (request := replies.as_request(record)):
                self._publish(session, [request], at)
            case _:
                self._publish(session, replies.accept(self.db, session, snapshot, record, at), at)

    def _add(self, session: Session, step: Step, taken: Taken, at: datetime) -> None:
        taken.row.update(
            session_id=session.id, run=session.run, received_time_ms=self.time.timestamp() * 1000
        )
        assert step.table
        self.rows[step.table.stored].append(taken.row)
        if taken.missed is not None and not taken.is_learning:
            watch.observe_other_trial(session.progress.checks, missed=taken.missed)
        if taken.missed is not None and not watch.is_calm(session.progress):
            watch.after_trial(self.db, session, at)
        self._publish(session, taken.events, at)

    def _publish(self, session: Session, happened: Sequence[Event], at: datetime) -> None:
        for event in happened:
            events.publish(self.db, session, event, at)
            watch.after_event(self.db, session, snapshot_of(self.db, session), event, at)
            if event.kind in ("session_declined", "session_withdrawn", "erasure_asked"):
                self.decisions.append((session, event.kind, at))

    def carry_out_decisions(self) -> set[int]:
        """Last of all, as they remove rows. Returns the sessions that are no more."""
        erased: set[int] = set()
        for session, kind, at in self.decisions:
            if session.id in erased:
                continue
            if kind == "session_declined":
                decisions.after_declining(self.db, session)
            elif kind == "session_withdrawn":
                decisions.after_withdrawing(self.db, session, at)
            elif decisions.after_asking_erasure(self.db, session):
                erased |= {
                    other.id for other, *_ in self.decisions if other.person_id == session.person_id
                }
        return erased

    def _set_aside(
        self, session: Session, run: int, record: Incoming, reason: str, *, late: bool
    ) -> None:
        # Names live in one table only.
        is_identity = getattr(record, "kind", None) == "identity"
        content = record.model_dump_json(exclude={"name", "contact"} if is_identity else None)
        self.db.add(
            SetAside(
                session_id=session.id,
                run=run,
                seq=record.seq,
                late=late,
                reason=reason,
                record=content[: r.MAX_SET_ASIDE_CHARACTERS],
            )
        )

    def write_rows(self) -> None:
        connection = self.db.connection()
        for table, rows in self.rows.items():
            connection.execute(_INSERTS[table], rows)
        if self.feedback:
            connection.execute(_NOTE_FEEDBACK, self.feedback)
        # Past the ORM, whose flush would cost a quarter of the whole.
        if advances := [
            {"of_session": session.id, "progress": session.progress, "active_at": session.active_at}
            for session in self.advanced
        ]:
            connection.execute(_ADVANCE, advances)


def _is_after_end(session: Session, at: datetime) -> bool:
    """What someone did offline before they were stopped still counts."""
    if session.status == "stopped" and session.ended_at:
        return at > session.ended_at
    return session.status == "withdrawn"


def _what_is_wrong(record: r.Unreadable) -> str:
    try:
        RECORD.validate_python(record.model_dump())
    except ValidationError as error:
        return r.first_problem(error)
    return "the record is of no known form"
