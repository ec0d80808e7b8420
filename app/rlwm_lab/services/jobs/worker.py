"""The worker. DBOS gives it jobs, tries failed ones again and recovers cut ones.

Each job runs in a process, which is killed if the job is withdrawn or takes too long.
"""

import logging
import pkgutil
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from dbos import DBOS, StepOptions
from dbos import error as dbos_error
from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import OperationalError, SQLAlchemyError

from rlwm.errors import InputError
from rlwm_lab.logs import log_outage
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.jobs.processes import Failed, Installation, Processes, TooSlow, giving_way
from rlwm_lab.services.jobs.queue import DEAD_AFTER, count_workers
from rlwm_lab.services.jobs.updates import STARTING
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.jobs import Job, Worker
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study

log = logging.getLogger(__name__)

# A task computes outside any transaction, and returns the function that stores its result.
Store = Callable[[Db], None]
Task = Callable[[Installation, Job], Store]

MAX_ATTEMPTS = 5
# Short, as other jobs wait meanwhile. A database that is away is waited for within an attempt.
RETRIES: StepOptions = {
    "retries_allowed": True,
    "max_attempts": MAX_ATTEMPTS,
    "interval_seconds": 0.1,
}
BEAT_S = 2.0
FORGOTTEN_AFTER = timedelta(minutes=5)
CLEARED_AT_ONCE = 200
# DBOS's look at a queue costs ten times as much as ours at the table of jobs. So it looks seldom
# by itself, and we wake it while there is a job.
IDLE_LOOK_S, DBOS_LOOK_S = 0.25, 10.0
_ANY_PENDING = select(Job.id).where(Job.state != "failed").limit(1)


class AttemptFailed(Exception):
    """It says no more, because an error may quote data, and no erasure reaches DBOS's tables."""


class Withdrawn(Exception):
    pass


class Runner:
    def __init__(
        self, settings: Settings, database: Database, tasks: Mapping[str, str], preload: str
    ) -> None:
        """`tasks` names each kind's `Task`. Their processes import `preload` as they start."""
        self._settings = settings
        self._database = database
        self._tasks = tasks
        self._processes = Processes(settings, preload)

    def work(self) -> None:
        """Run jobs until interrupted."""
        worker_id = secrets.token_hex(8)
        self._get_ready(worker_id)
        DBOS(
            config={
                "name": "rlwm-lab",
                "system_database_url": self._database.url,
                "application_version": queue.VERSION,
                "executor_id": worker_id,
                "log_level": "WARNING",
                "sys_db_pool_size": 5,
            }
        )

        @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=MAX_ATTEMPTS)
        def run_job(job_id: int, queue_name: str) -> None:
            try:
                DBOS.run_step(RETRIES, self._attempt, job_id, queue.QUEUES[queue_name].gives_way)
            except dbos_error.DBOSMaxStepRetriesExceeded:
                DBOS.run_step(None, self._give_up, job_id)

        DBOS.launch()
        for kind_of_queue in queue.QUEUES.values():
            DBOS.register_queue(
                kind_of_queue.name,
                worker_concurrency=kind_of_queue.at_once,
                partition_worker_concurrency=kind_of_queue.for_a_study,
                polling_interval_sec=DBOS_LOOK_S,
                on_conflict="always_update",
            )
        queued = DBOS.list_workflows(queue_name=queue.LIVE.name, load_output=False)
        had = {workflow.input["args"][0] for workflow in queued if workflow.input}
        queue.send_waiting(self._database, had=had)  # a migration can add only the rows
        threading.Thread(target=self._wake_queues, name="waking", daemon=True).start()
        log.info("The worker is ready")
        while True:
            time.sleep(BEAT_S)
            try:
                self._beat(worker_id)
                self._report_the_dead()
                self._clear_ended()
            except SQLAlchemyError as error:
                log.warning("The worker's upkeep failed: %s", error)

    def _get_ready(self, worker_id: str) -> None:
        """Wait for the first process, and meanwhile let pages say that a worker is starting."""
        has_tried = threading.Event()

        def keep_one_ready() -> None:
            while True:
                try:
                    self._processes.keep_one_ready()
                except (Failed, EOFError, OSError) as error:
                    log.warning("A process for jobs could not be started: %s", error)
                has_tried.set()
                time.sleep(BEAT_S)

        log.info(
            "The worker is starting. The first time, it compiles the models, in under a minute"
        )
        threading.Thread(target=keep_one_ready, name="processes", daemon=True).start()
        while not has_tried.is_set():
            self._beat(STARTING + worker_id)
            has_tried.wait(BEAT_S)
        self._beat(worker_id)
        with self._database.write() as db:
            db.execute(delete(Worker).filter_by(id=STARTING + worker_id))

    def _wake_queues(self) -> None:
        due = dict.fromkeys(queue.QUEUES, 0.0)
        while True:
            try:
                with self._database.glance() as connection:
                    has_jobs = bool(connection.execute(_ANY_PENDING).all())
            except SQLAlchemyError:  # the upkeep reports it
                has_jobs = False
            for name, kind_of_queue in queue.QUEUES.items():
                if has_jobs and time.monotonic() >= due[name]:
                    due[name] = time.monotonic() + kind_of_queue.look_every_s
                    DBOS.wake_queue(name)
            time.sleep(queue.LIVE.look_every_s if has_jobs else IDLE_LOOK_S)

    def finish(self, study_id: int, *kinds: str) -> list[Job]:
        """Wait for a study's pending jobs of these kinds, or try each once if no worker is running.

        Returns those that have failed.
        """
        with self._database.read() as db:
            last = db.scalar(select(func.max(Job.id))) or 0
        awaited = select(Job).where(Job.study_id == study_id, Job.kind.in_(kinds), Job.id <= last)
        while True:
            with self._database.read() as db:
                jobs, has_worker = db.scalars(awaited.order_by(Job.id)).all(), count_workers(db)
            pending = [job for job in jobs if job.state != "failed"]
            if not pending:
                return list(jobs)
            if has_worker:
                time.sleep(0.2)
                continue
            try:
                self._attempt(pending[0].id)
            except AttemptFailed:
                self._give_up(pending[0].id)

    def _attempt(self, job_id: int, gives_way: bool = False) -> None:
        while True:
            try:
                return self._run(job_id, gives_way)
            except OperationalError as error:  # down or full, which is no fault of the job
                log_outage(error)
                time.sleep(BEAT_S)
            except Exception as error:
                log.exception("Job %d failed", job_id)
                self._change(job_id, error=str(error)[:1000])
                raise AttemptFailed from None

    def _run(self, job_id: int, gives_way: bool) -> None:
        if (job := self._change(job_id, state="running")) is None:
            return

        def watch() -> None:
            with self._database.read() as db:
                if db.get(Job, job_id) is None:
                    raise Withdrawn

        task, limit_s = self._tasks[job.kind], self._limit_s(job)
        try:
            self._processes.call(
                f"{__name__}:perform", task, job, gives_way, limit_s=limit_s, watch=watch
            )
        except Withdrawn:
            pass
        # Trying again would cure neither of these.
        except InputError as error:
            self._change(job_id, state="failed", error=str(error)[:1000])
        except TooSlow:
            message = (
                f"It was stopped after {limit_s:,.0f} s. A model or step of the lab's own may have "
                "a loop that never ends. If it is only slow, the administrator can raise "
                "RLWM_FIT_SECONDS."
            )
            self._change(job_id, state="failed", error=message)

    def _limit_s(self, job: Job) -> float:
        if job.session_id:
            return self._settings.fit_seconds
        learned = select(func.count(Session.learned_at)).filter_by(study_id=job.study_id)
        with self._database.read() as db:
            return self._settings.fit_seconds * (10 + (db.scalar(learned) or 0) / 10)

    def _give_up(self, job_id: int) -> None:
        error = func.coalesce(Job.error, "The worker died each time that it ran this job.")
        self._change(job_id, state="failed", error=error)

    def _change(self, job_id: int, **values: object) -> Job | None:
        pending = update(Job).where(Job.id == job_id, Job.state != "failed")
        with self._database.write() as db:
            job = db.scalar(pending.values(values).returning(Job))
            if job and job.state == "failed":
                signal(db, Topic.RESULTS, job.study_id)
            return job

    def _beat(self, worker_id: str) -> None:
        with self._database.write() as db:
            db.merge(Worker(id=worker_id, alive_at=now()))

    def _report_the_dead(self) -> None:
        with self._database.read() as db:
            dead = list(db.scalars(select(Worker.id).where(Worker.alive_at < now() - DEAD_AFTER)))
        if dead:
            DBOS.recover_workflows(dead)
            # DBOS does not say if a recovery failed, so it is repeated for a while.
            with self._database.write() as db:
                db.execute(delete(Worker).where(Worker.alive_at < now() - FORGOTTEN_AFTER))

    def _clear_ended(self) -> None:
        """Show the jobs that DBOS has given up as failed, and keep its tables from growing."""
        statuses = ["SUCCESS", "ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        ended = DBOS.list_workflows(status=statuses, limit=CLEARED_AT_ONCE, load_output=False)
        for workflow in ended:
            if workflow.status != "SUCCESS" and workflow.input:
                self._give_up(workflow.input["args"][0])
        if ended:
            DBOS.delete_workflows([workflow.workflow_id for workflow in ended])


def perform(here: Installation, task_name: str, job: Job, gives_way: bool) -> None:
    """A job's part in its process."""
    task: Task = pkgutil.resolve_name(task_name)
    store = giving_way(lambda: task(here, job)) if gives_way else task(here, job)
    with here.database.write() as db:
        # What it is about is locked before the job, as by staff, so that they cannot deadlock.
        if job.session_id:
            db.get(Session, job.session_id, with_for_update={"read": True, "key_share": True})
        else:
            db.get(Study, job.study_id, with_for_update={"key_share": True})
        # No row: another worker was first, or the job has been withdrawn meanwhile.
        if db.scalar(delete(Job).filter_by(id=job.id).returning(Job.id)):
            same = {"kind": job.kind, "study_id": job.study_id, "session_id": job.session_id}
            db.execute(delete(Job).filter_by(state="failed", **same))
            store(db)
            signal(db, Topic.RESULTS, job.study_id)


def send_fits(here: Installation, job: Job) -> Store:
    queue.send_waiting(here.database, Job.study_id == job.study_id, Job.kind == queue.FIT_SESSION)
    return lambda _db: None
