from concurrent.futures import ThreadPoolExecutor

from rlwm_lab.domain.steps import STEPS
from rlwm_lab.services.backups import archive
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.pictures import Picture
from rlwm_lab.tables.sessions import Session, SessionDetails, Trial
from tests.support.offline import all_rows, rlwm
from tests.support.staff import new_staff
from tests.support.waiting import eventually

# A restore adds to the first, and the others are in no backup.
NOT_COMPARED = {"audit_log", "one_time_links", "backup_schedule", "signals", "workers"}


def data_of(lab):
    return {name: rows for name, rows in all_rows(lab).items() if name not in NOT_COMPARED}


def assert_is_one_moment(lab):
    """Each session holds exactly the trials that its own row says it has passed."""
    with lab.database.read() as db:
        for session in lab.rows(Session):
            plan = db.get(SessionDetails, session.id).snapshot.plan
            passed = [
                STEPS[x]().trials(plan, session.progress.position)[0] for x in ("learning", "test")
            ]
            assert len(lab.rows(Trial, session_id=session.id)) == sum(passed)


def test_a_backup_restores_into_both_databases_and_owed_jobs_get_done(
    new_lab, database_url, postgres, tmp_path, monkeypatch
):
    source = new_lab(database_url, worker=False).start()
    study = source.new_study()
    new_staff(source, "pi", study)
    with source.database.write() as db:
        every_byte = bytes(range(256)) * 5000
        db.add(Picture(study_id=study.id, digest="d", category="é", name="", content=every_byte))
    sessions, write_table = source.invite(study, 3), archive._write_table

    with ThreadPoolExecutor(1) as thread, monkeypatch.context() as patch:
        playing = thread.submit(source.play, sessions, speed=100)

        def let_the_bots_finish_first(connection, table, zip_):
            if table.name == "trials":
                playing.result()
            return write_table(connection, table, zip_)

        eventually(lambda: all(source.rows(Trial, session_id=session.id) for session in sessions))
        patch.setattr(archive, "_write_table", let_the_bots_finish_first)
        rlwm(source, "backup", tmp_path / "during.zip")
    source.kill()
    rlwm(source, "backup", tmp_path / "after.zip")

    targets = [new_lab(), new_lab(postgres.new_database())]
    for target in targets:
        rlwm(target, "restore", tmp_path / "during.zip")
        assert 0 < len(target.rows(Trial)) < len(source.rows(Trial))
        assert_is_one_moment(target)
        rlwm(target, "restore", tmp_path / "after.zip", "--yes")
        assert data_of(target) == data_of(source)

    [moved] = [
        target for target in targets if target.database.is_sqlite != source.database.is_sqlite
    ]
    assert len(moved.rows(Job)) >= len(sessions)
    moved.start_worker()
    eventually(lambda: not any(moved.rows(Job, session_id=session.id) for session in sessions), 200)
