"""`rlwm status` fails for whatever needs a person."""

from rlwm_lab.tables.jobs import Job
from tests.support.offline import rlwm
from tests.support.waiting import eventually


def test_a_failed_job_fails_it_but_not_a_workers_health_check(new_lab):
    lab = new_lab().start()
    eventually(lambda: lab.rlwm("status", check=False).returncode == 0, 120)
    study = lab.new_study()
    with lab.database.write() as db:
        db.add(Job(kind="fit_session", study_id=study.id, state="failed"))
    assert "Jobs have failed" in rlwm(lab, "status", fails=True)
    assert "1 failed" in rlwm(lab, "status", "--workers-only")
