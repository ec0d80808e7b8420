"""Every kind of job, and the function that does it."""

from rlwm_lab.services.jobs import queue
from rlwm_lab.services.jobs.worker import Runner
from rlwm_lab.services.results.planning import PLAN_STUDY
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database

TASKS = {
    PLAN_STUDY: "rlwm_lab.services.results.planning:plan_study",
    queue.FIT_SESSION: "rlwm_lab.services.results.session_job:fit_session",
    **dict.fromkeys(queue.RUNS, "rlwm_lab.services.results.study_job:make_run"),
    queue.SCORE_STEPS: "rlwm_lab.services.results.step_scores:score_steps",
    queue.SEND_FITS: "rlwm_lab.services.jobs.worker:send_fits",
    queue.SEND_MAIL: "rlwm_lab.services.mail.sending:send_mail",
}


def runner(settings: Settings, database: Database) -> Runner:
    return Runner(settings, database, TASKS, preload="rlwm_lab.server.warm")
