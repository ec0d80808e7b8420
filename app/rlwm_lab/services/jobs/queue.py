"""Asking for work. DBOS is imported on first use, as that takes a second."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import ColumnElement, Engine, Update, func, insert, select, update

from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.jobs import Job, Worker

if TYPE_CHECKING:
    from dbos import DBOSClient, EnqueueOptions

T = TypeVar("T")

WORKFLOW = "run_job"
# Pinned, because DBOS gives a job only to a worker of the version that it was queued under.
VERSION = "2"
DEAD_AFTER = timedelta(seconds=10)

ANALYZE_STUDY = "analyze_study"
FIT_POPULATION = "fit_population"
ANALYZE_FOR_EXPORT = "analyze_for_export"
RUNS = (ANALYZE_STUDY, FIT_POPULATION, ANALYZE_FOR_EXPORT)  # each makes a run of the analysis
FIT_SESSION = "fit_session"
SCORE_STEPS = "score_steps"
OF_SESSIONS = (FIT_SESSION, SCORE_STEPS)  # a run waits for these
SEND_FITS = "send_fits"
SEND_MAIL = "send_mail"


@dataclass(frozen=True)
class Queue:
    """Queues run side by side. In each, DBOS lets the studies take turns."""

    name: str
    at_once: int  # on one worker
    for_a_study: int  # fewer, so that no study can hold up another
    look_every_s: float
    gives_way: bool = False


LIVE = Queue("live", 4, 2, 0.1)
RESULTS = Queue("results", 3, 1, 0.3)
BULK = Queue("bulk", 2, 1, 0.2, gives_way=True)
POPULATION = Queue("population", 2, 1, 1, gives_way=True)
MAIL = Queue("mail", 2, 1, 1)
QUEUES = {queue.name: queue for queue in (LIVE, RESULTS, BULK, POPULATION, MAIL)}
_USUAL = {ANALYZE_STUDY: RESULTS, SEND_FITS: RESULTS, FIT_POPULATION: POPULATION}
_USUAL |= {ANALYZE_FOR_EXPORT: POPULATION, SEND_MAIL: MAIL}


def enqueue(
    db: Db,
    kind: str,
    study_id: int,
    session_id: int | None = None,
    *,
    delay_s: float = 0,
    to: Queue | None = None,
) -> int:
    """Queue a job with the commit, and give its id. It merges with an equal one still waiting.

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
        return job.id
    send(db, job, delay_s, to)
    return job.id


def enqueue_fits(db: Db, study_id: int, session_ids: Sequence[int]) -> None:
    """DBOS takes a millisecond a job, so a job hands these to it, in short transactions."""
    if session_ids:
        rows = [{"kind": FIT_SESSION, "study_id": study_id, "session_id": i} for i in session_ids]
        db.execute(insert(Job), rows)
        enqueue(db, SEND_FITS, study_id)


def send_waiting(
    database: Database, *which: ColumnElement[bool], had: Collection[int] = ()
) -> None:
    """`had` are the ids of jobs that DBOS is known to have."""
    with database.read() as db:
        waiting = select(Job).where(Job.state == "waiting", *which).order_by(Job.id)
        jobs = [job for job in db.scalars(waiting) if job.id not in had]
    for batch in database_turns(jobs):
        with database.write() as db:
            for job in batch:
                send(db, job)


def database_turns(items: Sequence[T], size: int = 20) -> Iterator[Sequence[T]]:
    """Batches to write. The pause lets in a process that is waiting for SQLite's lock."""
    for start in range(0, len(items), size):
        if start:
            time.sleep(0.025)
        yield items[start : start + size]


def send(
    db: Db, job: Job, delay_s: float = 0, to: Queue | None = None, *, again: bool = False
) -> None:
    """Hand a job to DBOS, which passes over one that it has had, unless it is sent `again`."""
    since, to = now() if again else job.created_at, to or _USUAL.get(job.kind, BULK)
    name = f"job {job.id} of {since.isoformat()}, v{VERSION}{' delayed' if delay_s else ''}"
    options: EnqueueOptions = {
        "queue_name": to.name,
        "queue_partition_key": str(job.study_id),
        "workflow_name": WORKFLOW,
        "app_version": VERSION,
        "workflow_id": name,
    }
    if delay_s:
        options["delay_seconds"] = delay_s
    _client(db.get_bind().engine).enqueue_in_transaction(db.connection(), options, job.id, to.name)
    signal(db, Topic.RESULTS, job.study_id)


def tell_progress(database: Database, job_id: int, sentence: str) -> None:
    with database.write() as db:
        db.execute(update(Job).filter_by(id=job_id).values(progress=sentence))


def retry(db: Db, study_id: int, job_id: int) -> None:
    failed = update(Job).filter_by(id=job_id, study_id=study_id, state="failed")
    _send_again(db, failed.values(error=None, progress=None))


def renew_pending(db: Db) -> None:
    """After a restore, when DBOS has never heard of these jobs or has them as done."""
    _send_again(db, update(Job).where(Job.state != "failed"))


def prepare(database: Database) -> None:
    """Load DBOS now, and not in the first transaction that queues a job, while trials wait."""
    _client(database.engine)


def create_tables(database: Database) -> None:
    from dbos import DBOS

    DBOS.migrate(database.url)


def count_workers(db: Db) -> int:
    return db.scalar(select(func.count()).where(Worker.alive_at >= now() - DEAD_AFTER)) or 0


def count_jobs(db: Db) -> dict[str, int]:
    """By state."""
    return dict(db.execute(select(Job.state, func.count()).group_by(Job.state)).all())


def _send_again(db: Db, jobs: Update) -> None:
    for job in sorted(db.scalars(jobs.values(state="waiting").returning(Job)), key=lambda j: j.id):
        send(db, job, again=True)


@lru_cache(maxsize=4)
def _client(engine: Engine) -> "DBOSClient":
    from dbos import DBOSClient

    return DBOSClient(system_database_engine=engine, lazy=True)
