"""Asking for work. DBOS is imported on first use, as that takes a second."""

from functools import lru_cache
from typing import TYPE_CHECKING

from sqlalchemy import Engine, Update, select, update

from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.jobs import Job

if TYPE_CHECKING:
    from dbos import DBOSClient, EnqueueOptions

QUEUE = "jobs"
WORKFLOW = "run_job"
# Pinned, because DBOS gives a job only to a worker of the version that it was queued under.
VERSION = "1"
# Priorities: the lowest number goes first.
LIVE, USUAL = 1, 2


def enqueue(
    db: Db,
    kind: str,
    study_id: int,
    session_id: int | None = None,
    *,
    delay_s: float = 0,
    priority: int = USUAL,
) -> None:
    """Queue a job with this transaction's commit. It merges with an equal one still waiting.

    DBOS's `deduplication_id` cannot do that. It is held while the job runs, so a change that the
    running job has not read would be dropped, and a collision aborts the caller's transaction.
    """
    same = {"kind": kind, "study_id": study_id, "session_id": session_id}
    # The lock keeps that one from starting before our changes can be seen.
    job = db.scalar(select(Job).filter_by(state="waiting", **same).limit(1).with_for_update())
    if job is None:
        db.add(job := Job(**same))
        db.flush()
    elif delay_s:
        return
    send(db, job, delay_s, priority)


def send(
    db: Db, job: Job, delay_s: float = 0, priority: int = USUAL, *, again: bool = False
) -> None:
    """Hand a job to DBOS, which passes over one that it has had, unless it is sent `again`."""
    since = now() if again else job.created_at
    options: EnqueueOptions = {
        "queue_name": QUEUE,
        "workflow_name": WORKFLOW,
        "app_version": VERSION,
        "workflow_id": f"job {job.id} of {since.isoformat()}{' delayed' * bool(delay_s)}",
        "priority": priority,
    }
    if delay_s:
        options["delay_seconds"] = delay_s
    _client(db.get_bind().engine).enqueue_in_transaction(db.connection(), options, job.id)
    signal(db, Topic.RESULTS, job.study_id)


def retry(db: Db, study_id: int, job_id: int) -> None:
    failed = update(Job).filter_by(id=job_id, study_id=study_id, state="failed")
    _send_again(db, failed.values(error=None))


def renew_pending(db: Db) -> None:
    """After a restore, when DBOS has never heard of these jobs or has them as done."""
    _send_again(db, update(Job).where(Job.state != "failed"))


def create_tables(database: Database) -> None:
    from dbos import DBOS

    DBOS.migrate(database.url)


def _send_again(db: Db, jobs: Update) -> None:
    for job in sorted(db.scalars(jobs.values(state="waiting").returning(Job)), key=lambda j: j.id):
        send(db, job, again=True)


@lru_cache(maxsize=4)
def _client(engine: Engine) -> "DBOSClient":
    from dbos import DBOSClient

    return DBOSClient(system_database_engine=engine, lazy=True)
