"""Every kind of job, and the function that does it."""

from rlwm_lab.services.jobs import updates
from rlwm_lab.services.jobs.worker import Runner, Task
from rlwm_lab.services.results import tasks as results
from rlwm_lab.store.database import Database

TASKS: dict[str, Task] = {
    updates.FIT_SESSION: results.fit_session,
    updates.ANALYZE_STUDY: results.analyze_study,
}


def work(database: Database) -> None:
    results.warm_up()
    Runner(database, TASKS).work()
