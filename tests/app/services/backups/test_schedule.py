from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from sqlalchemy import update

from rlwm_lab.services.backups import folder, schedule
from rlwm_lab.store.schema import now
from rlwm_lab.tables.backups import Schedule
from tests.support.offline import migrated
from tests.support.staff import staff_client
from tests.support.waiting import eventually


def old_file(lab, days, ending=""):
    lab.settings.backups.mkdir(exist_ok=True)
    stamp = now() - timedelta(days=days)
    path = lab.settings.backups / f"rlwm-backup-{stamp:%Y%m%dT%H%M%S}.000Z.zip{ending}"
    path.touch()
    return path


def test_one_of_several_processes_backs_up_and_old_backups_expire(new_lab, database_url):
    lab = migrated(new_lab(database_url))
    schedule.keep(lab.database, lab.settings)
    assert not folder.stored(lab.settings)

    lab.new_study()
    expired = [old_file(lab, 31), old_file(lab, 31, "a1_b.partial")]
    kept = [old_file(lab, 29), old_file(lab, 99, ".keep")]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: schedule.keep(lab.database, lab.settings), range(4)))
    schedule.keep(lab.database, lab.settings)

    [new] = set(lab.settings.backups.iterdir()) - {*kept, *expired, lab.settings.ledger}
    assert new.stat().st_size > 0
    assert not any(path.exists() for path in expired)
    assert all(path.exists() for path in kept)


def test_a_failed_backup_is_tried_again_within_the_hour_and_expires_none(new_lab, monkeypatch):
    lab, tries = migrated(new_lab()), []
    lab.new_study()
    last_good = old_file(lab, 40)
    monkeypatch.setattr(schedule, "back_up", lambda *_: tries.append(1))
    with lab.database.write() as db:
        db.add(Schedule(id=1, tried_at=now(), error="No space left on device"))
    schedule.keep(lab.database, lab.settings)
    assert not tries

    with lab.database.write() as db:
        db.execute(update(Schedule).values(tried_at=now() - schedule.RETRY_AFTER))
    schedule.keep(lab.database, lab.settings)
    assert tries == [1]
    assert last_good.exists()


def test_the_server_keeps_the_schedule_and_shows_a_failure(new_lab):
    lab = migrated(new_lab(worker=False))
    lab.new_study()
    lab.settings.backups.write_text("in the way", encoding="utf-8")
    lab.env["RLWM_BACKUP_EVERY_HOURS"] = "0.001"
    admin = staff_client(lab.start())
    eventually(lambda: "File exists" in admin.get("/admin/backups").text)

    lab.settings.backups.unlink()
    eventually(lambda: folder.stored(lab.settings))
    eventually(lambda: "failed" not in admin.get("/admin/backups").text)
