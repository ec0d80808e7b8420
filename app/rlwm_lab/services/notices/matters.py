"""What staff should hear of at this moment. Each matter lasts until its cause is gone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select

from rlwm_lab.domain.notice_kinds import UNTAKEN_AFTER
from rlwm_lab.services.backups import schedule
from rlwm_lab.services.jobs.queue import count_workers
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.alerts import Alert
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.mail import Letter
from rlwm_lab.tables.retention import RetentionPeriod
from rlwm_lab.tables.safety import IS_OPEN, SafetyAnswer
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study

# Long enough for a restart or an upgrade.
UNWORKED_AFTER = timedelta(minutes=10)
# After this, a failed letter is old news to someone who has only now given their address.
FAILED_MAIL_LASTS = timedelta(days=2)


@dataclass(frozen=True)
class Matter:
    """All that one study, or the server, has of one kind. A new case calls for a new notice."""

    kind: str
    study: Study | None
    cases: frozenset[str]

    @property
    def key(self) -> str:
        return f"{self.kind} {self.study.id}" if self.study else self.kind


def present(db: Db, settings: Settings) -> list[Matter]:
    """Safety answers come first."""
    cases: dict[tuple[str, int | None], set[str]] = defaultdict(set)
    for kind, study_id, case in _cases(db, settings):
        cases[kind, study_id].add(str(case))
    matters = []
    for (kind, study_id), found in cases.items():
        study = db.get(Study, study_id) if study_id else None
        # A marked answer in a preview is told too: it is how a PI tries this out.
        purposes = ("research", "preview") if kind == "safety" else ("research",)
        if study_id is None or (study and study.purpose in purposes):
            matters.append(Matter(kind, study, frozenset(found)))
    return matters


def _cases(db: Db, settings: Settings) -> Iterator[tuple[str, int | None, object]]:
    answers = select(Session.study_id, SafetyAnswer.id).join(SafetyAnswer).where(IS_OPEN)
    for study_id, answer_id in db.execute(answers):
        yield "safety", study_id, answer_id

    untaken = select(Alert.kind, Session.study_id, Session.id, Alert.times).join(Session)
    untaken = untaken.where(
        Alert.active,
        Alert.kind.in_(("help_asked", "waiting_for_release")),
        Alert.acknowledged_by.is_(None),
        Alert.raised_at <= now() - UNTAKEN_AFTER,
    )
    for kind, study_id, session_id, times in db.execute(untaken):
        yield kind, study_id, (session_id, times)

    letters = select(Session.study_id, Letter.session_id, Letter.at).join(Letter)
    letters = letters.where(Letter.state == "failed", Letter.at > now() - FAILED_MAIL_LASTS)
    for study_id, session_id, failed_at in db.execute(letters):
        yield "mail_failed", study_id, f"{session_id} {failed_at}"

    for study_id, job_id in db.execute(select(Job.study_id, Job.id).filter_by(state="failed")):
        yield "job_failed", study_id, job_id

    for period in db.scalars(select(RetentionPeriod).where(RetentionPeriod.warned_at.is_not(None))):
        yield "deletion", period.study_id, f"{period.scope} {period.warned_at}"

    for part in schedule.failures(db, settings):
        yield "backup_failed", None, part

    overdue = select(Job.id).where(Job.state != "failed", Job.created_at < now() - UNWORKED_AFTER)
    if not count_workers(db) and db.scalar(overdue.limit(1)):
        yield "no_worker", None, "jobs wait"
