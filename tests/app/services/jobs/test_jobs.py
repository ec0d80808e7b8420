import subprocess
import sys

import psutil

from rlwm.models import FitSettings
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.jobs.worker import MAX_ATTEMPTS
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from tests.support.waiting import eventually

DYING = """
import os, datetime
from rlwm_lab.services.jobs import worker
from rlwm_lab.settings import load_settings
from rlwm_lab.store.database import Database
worker.BEAT_S, worker.DEAD_AFTER = 0.1, datetime.timedelta(seconds=0.5)
worker.Runner(Database(load_settings()), {"fatal": lambda *_: os._exit(9)}).work()
"""


def times_fitted(lab, session):
    return len(lab.rows(Entry, session_id=session.id, kind="fitted"))


def test_a_killed_workers_job_is_taken_over_and_stored_once(new_lab, database_url):
    lab = new_lab(database_url, worker=False).start()
    sessions = lab.invite(lab.new_study(), 6)
    lab.play(sessions)
    first = psutil.Process(lab.start_worker().pid)

    def caught_at_work():
        first.suspend()
        running = lab.rows(Job, state="running")
        return running or first.resume()

    eventually(caught_at_work, 120)
    first.kill()
    lab.start_worker()
    eventually(lambda: not lab.rows(Job), 120)
    assert [times_fitted(lab, session) for session in sessions] == [1] * 6


def test_a_job_that_keeps_failing_keeps_its_error_and_holds_up_no_other(lab):
    study = lab.new_study()
    with lab.database.write() as db:
        queue.enqueue(db, "no_such_work", study.id)
        queue.enqueue(db, "no_such_work", study.id)
    [session] = lab.invite(study)
    lab.play([session])
    eventually(lambda: times_fitted(lab, session), 120)
    [job] = eventually(lambda: lab.rows(Job, study_id=study.id, state="failed"))
    assert lab.log.count(f"Job {job.id} failed") == MAX_ATTEMPTS
    assert "no_such_work" in job.error


def test_a_job_that_kills_every_worker_is_shown_as_failed(new_lab):
    lab = new_lab(worker=False).start()
    study = lab.new_study()
    with lab.database.write() as db:
        queue.enqueue(db, "fatal", study.id)

    def has_failed():
        if not lab.workers or lab.workers[-1].poll() is not None:
            lab.workers.append(subprocess.Popen([sys.executable, "-c", DYING], env=lab.env))
        return lab.rows(Job, state="failed")

    [job] = eventually(has_failed, 200)
    assert "worker died" in job.error


def test_a_live_session_is_fitted_before_an_earlier_refit(new_lab):
    lab = new_lab(worker=False).start()
    old, live = lab.new_study(), lab.new_study()
    lab.play(lab.invite(old, 3))
    with lab.database.write() as db:
        updates.refit(db, old.id, FitSettings())
    lab.play(lab.invite(live))
    lab.start_worker()
    eventually(lambda: len(lab.rows(Entry, kind="fitted")) == 4, 120)
    assert lab.rows(Entry, kind="fitted")[0].study_id == live.id
