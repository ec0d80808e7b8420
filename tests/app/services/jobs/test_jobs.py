import multiprocessing
import subprocess
import sys

import psutil
import pytest
from sqlalchemy import delete

from rlwm.models import FitSettings
from rlwm_lab.services.jobs import processes, queue, updates
from rlwm_lab.services.jobs.worker import MAX_ATTEMPTS, Runner
from rlwm_lab.services.results import progress
from rlwm_lab.store.migrate import open_database
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.runs import Run
from tests.support.waiting import eventually

DYING = """
import os, datetime
from rlwm_lab.services.jobs import worker
from rlwm_lab.settings import load_settings
from rlwm_lab.store.database import Database
worker.BEAT_S, worker.DEAD_AFTER = 0.1, datetime.timedelta(seconds=0.5)
worker.Runner._attempt = lambda *_: os._exit(9)
worker.Processes.keep_one_ready = lambda _: None
worker.Runner(load_settings(), Database(load_settings()), {}, "os").work()
"""
GATED = """
import os, sys, time
from rlwm_lab.services.jobs import worker
from rlwm_lab.settings import load_settings
from rlwm_lab.store.database import Database
def wait_at_the_gate(_):
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.1)
worker.Processes.keep_one_ready = wait_at_the_gate
worker.Runner._attempt = lambda *_: time.sleep(600)
worker.Runner(load_settings(), Database(load_settings()), {}, "os").work()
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


@pytest.mark.slow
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


def test_endless_work_holds_up_nothing_and_stops_when_withdrawn_or_too_slow(new_lab):
    lab = new_lab(worker=False).start()
    stuck, other = lab.new_study(), lab.new_study()
    with lab.database.write() as db:
        for to in (queue.BULK, queue.RESULTS):
            db.add_all(jobs := [Job(kind="endless", study_id=stuck.id) for _ in range(5)])
            db.flush()
            for job in jobs:
                queue.send(db, job, to=to)
        queue.enqueue(db, "dying", other.id)

    def running():
        pids = [file.read_text() for file in lab.settings.data.glob("*.pid")]
        return [pid for pid in pids if pid and psutil.pid_exists(int(pid))]

    lab.workers.append(subprocess.Popen([sys.executable, "-m", "tests.support.tasks"], env=lab.env))
    eventually(lambda: len(running()) == 2, 120)
    lab.play(sessions := [*lab.invite(stuck), *lab.invite(other)])
    eventually(lambda: all(times_fitted(lab, session) for session in sessions), 120)
    with lab.database.write() as db:
        updates.refit(db, other.id, FitSettings(models=("wm",)))
    eventually(lambda: lab.rows(Run, study_id=other.id, model="wm"), 120)
    [died] = eventually(lambda: lab.rows(Job, state="failed"))
    assert "process died" in died.error
    assert len(running()) == 2

    with lab.database.write() as db:
        db.execute(delete(Job).filter_by(kind="endless"))
    eventually(lambda: not running())


def test_a_job_that_takes_too_long_is_stopped_and_not_tried_again(new_lab):
    lab = new_lab(worker=False)
    open_database(lab.settings).close()
    study = lab.new_study()
    with lab.database.write() as db:
        db.add(Job(kind="endless", study_id=study.id))
    settings = lab.settings.model_copy(update={"fit_seconds": 0.1})
    runner = Runner(settings, lab.database, {"endless": "tests.support.tasks:endless"}, "os")
    [failed] = runner.finish(study.id, "endless")
    assert "stopped after 1 s" in failed.error


def test_the_time_that_a_process_takes_to_start_does_not_count_against_its_job(
    new_lab, tmp_path, monkeypatch
):
    (tmp_path / "slow_to_load.py").write_text("import time; time.sleep(2.5)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(processes, "_SHARES", False)  # as on Windows and macOS
    monkeypatch.setattr(processes, "_CONTEXT", multiprocessing.get_context("spawn"))
    pool = processes.Processes(new_lab(worker=False).settings, "slow_to_load")

    assert pool.call("builtins:bool", limit_s=2) is True


def test_pages_say_that_a_worker_is_starting_until_it_takes_jobs(new_lab, tmp_path):
    lab, gate = new_lab(worker=False), tmp_path / "gate"
    open_database(lab.settings).close()
    study = lab.new_study()
    with lab.database.write() as db:
        db.add(Job(kind=queue.ANALYZE_STUDY, study_id=study.id))

    def words():
        with lab.database.read() as db:
            return progress.in_words(db, study.id)

    assert "No worker" in words()
    lab.workers.append(subprocess.Popen([sys.executable, "-c", GATED, gate], env=lab.env))
    eventually(lambda: "compiles the models" in words(), 60)
    gate.touch()
    eventually(lambda: words() == "The study is being analysed.", 60)
