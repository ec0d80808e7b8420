"""The worker: runs jobs, tries failed ones again, and takes over those of dead workers."""

import logging
import secrets
import time
from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from rlwm_lab import features
from rlwm_lab.jobs import delivery, queue
from rlwm_lab.jobs.tables import Job, Worker
from rlwm_lab.sessions.tables import Session
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal

log = logging.getLogger(__name__)

# A task computes outside any transaction, and returns the function that stores its result.
Task = Callable[[Database, Job], Callable[[Db], None]]

MAX_ATTEMPTS = 5
BEAT_S = 2.0
DEAD_AFTER_S = 10.0
FORGOTTEN_AFTER = timedelta(minutes=5)


def work(database: Database) -> None:
    """Run jobs until interrupted."""
    runner = Runner(database)
    worker_id = secrets.token_hex(8)
    _beat(database, worker_id)
    with delivery.receiving(database, worker_id, runner.run):
        with database.write() as db:  # a migration can only add rows
            for job in db.scalars(select(Job).filter_by(state="waiting")).all():
                queue.dispatch(db, job)
        log.info("The worker is ready")
        while True:
            time.sleep(BEAT_S)
            try:
                _beat(database, worker_id)
                _take_over_the_dead(database)
            except SQLAlchemyError as error:
                log.warning("The worker cannot reach the database: %s", error)


def finish_jobs(database: Database, study_id: int, kind: str) -> list[Job]:
    """Wait for the jobs of a kind that a study is owed now, or run them if no worker does.

    Returns those that have failed for good.
    """
    runner = None
    with database.read() as db:
        last = db.scalar(select(func.max(Job.id))) or 0
    owed = select(Job).where(Job.study_id == study_id, Job.kind == kind, Job.id <= last)
    while True:
        with database.read() as db:
            jobs = db.scalars(owed.order_by(Job.id)).all()
            has_worker = db.scalar(select(Worker.id).where(~is_dead()).limit(1))
        pending = [job for job in jobs if job.state != "failed"]
        if not pending:
            return list(jobs)
        if has_worker:
            time.sleep(0.2)
        else:
            runner = runner or Runner(database)
            runner.run(pending[0].id)


def is_dead() -> ColumnElement[bool]:
    return Worker.alive_at < now() - timedelta(seconds=DEAD_AFTER_S)


def _beat(database: Database, worker_id: str) -> None:
    with database.write() as db:
        db.merge(Worker(id=worker_id, alive_at=now()))


def _take_over_the_dead(database: Database) -> None:
    with database.read() as db:
        dead = list(db.scalars(select(Worker.id).where(is_dead())))
    if dead:
        delivery.take_over(dead)
        # DBOS does not say if a takeover failed, so it is repeated for a while.
        with database.write() as db:
            db.execute(delete(Worker).where(Worker.alive_at < now() - FORGOTTEN_AFTER))


class Runner:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._tasks: dict[str, Task] = {}
        for module in features.load("tasks"):
            self._tasks |= module.TASKS
            module.warm_up()

    def run(self, job_id: int) -> None:
        """One attempt. A database that is down or full is no fault of the job: wait for it."""
        counts = True
        while True:
            try:
                job = self._start(job_id, counts)
                counts = False
                if job:
                    self._attempt(job)
                return
            except SQLAlchemyError as error:
                log.warning("Job %d waits for the database: %s", job_id, error)
                time.sleep(BEAT_S)

    def _start(self, job_id: int, counts: bool) -> Job | None:
        with self._database.write() as db:
            job = db.get(Job, job_id, with_for_update=True)
            if job is None or job.state == "failed":
                return None
            job.attempts += counts
            if job.attempts > MAX_ATTEMPTS:
                _fail(db, job, "The worker died each time that it ran this job.")
                return None
            job.state = "running"
            return job

    def _attempt(self, job: Job) -> None:
        try:
            store = self._tasks[job.kind](self._database, job)
            with self._database.write() as db:
                # The session before its job, as in an erasure, so that the two cannot deadlock.
                its_session = select(Session.id).filter_by(id=job.session_id)
                db.execute(its_session.with_for_update(read=True, key_share=True))
                # No row: another worker was first, or the person has been erased meanwhile.
                if db.scalar(delete(Job).filter_by(id=job.id).returning(Job.id)):
                    store(db)
                    signal(db, Topic.RESULTS, job.study_id)
        except Exception as error:
            log.exception("Job %d (%s) failed", job.id, job.kind)
            with self._database.write() as db:
                if owed := db.get(Job, job.id, with_for_update=True):
                    # Trouble in the database, such as a nearly full disk, takes longer to pass.
                    pause_s = 10 if isinstance(error, OperationalError) else 1
                    _fail(db, owed, f"{type(error).__name__}: {error}"[:1000], pause_s)


def _fail(db: Db, job: Job, error: str, pause_s: float = 0) -> None:
    job.error = error
    if job.attempts < MAX_ATTEMPTS:
        queue.dispatch(db, job, delay_s=job.attempts * pause_s)
    else:
        job.state = "failed"
        signal(db, Topic.RESULTS, job.study_id)
