"""What a restore keeps of all that has happened since its backup.

It must not undo a person's decision or an erasure, give back access that was taken, lose a safety
answer, or hide anything from the audit log. The ledger and the database that is being replaced tell
of those.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from sqlalchemy import select

from rlwm_lab.services.accounts import audit, second_factor
from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.backups import counters
from rlwm_lab.services.backups.archive import Manifest
from rlwm_lab.services.erasure import rules as erasing
from rlwm_lab.services.mail import opt_outs
from rlwm_lab.services.sessions import decisions, events, lifecycle
from rlwm_lab.services.studies import invitations
from rlwm_lab.store import ledger
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.ledger import Line, mark_of
from rlwm_lab.tables.accounts import AuditEntry, Membership, Staff
from rlwm_lab.tables.erasure import Erasure
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.safety import SafetyAnswer
from rlwm_lab.tables.sessions import ASKED_ERASURE, Session
from rlwm_lab.tables.studies import Study

# A line's time is from before its commit, which a backup that began meanwhile did not see.
LONGEST_TRANSACTION = timedelta(minutes=5)


def standing(db: Db) -> Iterator[Line]:
    """The lines that this database's state amounts to."""
    for study in db.scalars(select(Study).filter_by(purpose="research")):
        yield ledger.line("study", study)
    yield from map(
        erasing.ledger_line, db.scalars(select(Erasure).where(Erasure.what != "declined"))
    )
    sessions = select(Session)
    yield from map(
        events.ending_line, db.scalars(sessions.where(Session.status.in_(events.EARLY_ENDINGS)))
    )
    for session in db.scalars(sessions.where(ASKED_ERASURE)):
        yield erasing.withheld_line(session)
    replaced = select(Entry.session_id).filter_by(kind="link_replaced")
    yield from map(invitations.link_line, db.scalars(sessions.where(Session.id.in_(replaced))))
    for staff in db.scalars(select(Staff)).all():
        yield audit.access_line(db, staff)
    yield from opt_outs.ledger_lines(db)


def catch_up(database: Database, path: Path) -> None:
    """Add what the ledger lacks, as after an upgrade, or while its disk was away."""
    ledger.overwrite_keys(path)
    known = {key: line.value for key, line in ledger.latest(ledger.read(path)).items()}
    with database.read() as db:
        missing = [line for line in standing(db) if known.get((line.kind, line.mark)) != line.value]
    ledger.append(path, missing)


@dataclass
class LaterChanges:
    lines: list[Line]
    audit_entries: list[AuditEntry]
    people_numbered: dict[str, int]  # by the study's mark
    last_ids: dict[str, int]
    authenticator_keys: list[str]
    safety_answers: list[tuple[str, SafetyAnswer]]  # each with its session's mark

    @classmethod
    def read(cls, db: Db, manifest: Manifest, lines: list[Line]) -> Self:
        is_later = AuditEntry.id > manifest.last_ids.get(AuditEntry.__tablename__, 0)
        # An old copy of the ledger must not put back a password or a link from before the backup.
        earliest = manifest.made_at - LONGEST_TRANSACTION
        lines = [
            line for line in lines if line.kind not in ("access", "link") or line.at > earliest
        ]
        since = cls(
            lines=list(ledger.latest([*lines, *standing(db)]).values()),
            audit_entries=list(db.scalars(select(AuditEntry).where(is_later))),
            people_numbered={
                mark_of(study): study.people_numbered for study in db.scalars(select(Study))
            },
            last_ids=counters.last_ids(db.connection()),
            authenticator_keys=second_factor.keys(db),
            safety_answers=[
                (mark_of(answer.session), answer) for answer in db.scalars(select(SafetyAnswer))
            ],
        )
        db.expunge_all()
        return since

    def apply(self, db: Db) -> int:
        """Returns how many erasures had to be made again."""
        for entry in self.audit_entries:
            db.merge(entry)
        for study in db.scalars(select(Study)).all():
            study.people_numbered = max(
                study.people_numbered, self.people_numbered.get(mark_of(study), 0)
            )
        for mark, answer in self.safety_answers:
            _keep_safety_answer(db, mark, answer)
        for line in self.lines:
            if line.kind == "access":
                _keep_access(db, line)
            elif line.kind in ("ending", "erasure_asked", "link", "mail"):
                _keep_decision(db, line)
        second_factor.restore_keys(db, self.authenticator_keys)
        erasures = [line for line in self.lines if line.kind in ("erasure", "names")]
        return sum(erasing.apply_again(db, line) for line in erasures)


def _keep_safety_answer(db: Db, mark: str, answer: SafetyAnswer) -> None:
    if (session := db.get(Session, answer.session_id)) and mark_of(session) == mark:
        columns = SafetyAnswer.__table__.c.keys()
        db.merge(SafetyAnswer(**{name: getattr(answer, name) for name in columns}))


def _keep_access(db: Db, line: Line) -> None:
    staff = db.get(Staff, line.id)
    if staff is None or mark_of(staff) != line.mark:
        return
    for name, value in line.value["account"].items():
        setattr(staff, name, value)
    roles = staff.roles | {int(id_): role for id_, role in line.value["roles"].items()}
    studies = set(db.scalars(select(Study.id)))
    staff.memberships = [
        Membership(study_id=id_, role=role)
        for id_, role in roles.items()
        if role and id_ in studies
    ]


def _keep_decision(db: Db, line: Line) -> None:
    session = db.get(Session, line.id)
    if session is None or mark_of(session) != line.mark:
        return
    if line.kind == "ending":
        at = datetime.fromisoformat(line.value["at"]) if line.value["at"] else line.at
        status = line.value["status"]
        is_cancelled = status == "cancelled"
        ending = (
            lifecycle.cancel(session, at) if is_cancelled else lifecycle.end(session, status, at)
        )
        for event in ending:
            events.publish(db, session, event, at)
            if session.status == "declined":
                decisions.after_declining(db, session)
    elif line.kind == "mail":
        opt_outs.choose(db, session, opts_out=line.value["opts_out"], by=None)
    elif line.kind == "link" and session.token != line.value["token"]:
        invitations.replace_link(db, session, line.value["token"], by=None)
    elif line.kind == "erasure_asked" and line.value.get("erase_by"):
        session.person.erase_by = datetime.fromisoformat(line.value["erase_by"])
        erasing.withhold(db, session)
    elif line.kind == "erasure_asked" and not session.person.asked_erasure:
        erasing.withhold(db, session)
        alerts.raise_alert(db, session, "erasure_asked", at=line.at)
