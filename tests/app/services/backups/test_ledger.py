"""No restore undoes a decision, and no file keeps what has been erased."""

import os
import shutil
import zipfile

import pytest
from sqlalchemy import text

from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.erasure import Erasure
from rlwm_lab.tables.sessions import Session
from tests.support.offline import migrated, rlwm
from tests.support.staff import new_staff, staff_client
from tests.support.waiting import eventually
from tests.support.wire import Wire


def test_decisions_hold_over_the_installation_and_in_an_empty_one(new_lab, database_url, tmp_path):
    lab, file = new_lab(database_url, worker=False).start(), tmp_path / "lab.zip"
    study = lab.new_study()
    erased, replaced, stopped, withdrawn, declined, _ = lab.invite(study, 6)
    pi, leaver = staff_client(lab, "pi", study), new_staff(lab, "pi", study)
    pi.post(f"/studies/{study.id}/people/{erased.person_id}", data={"name": "Rumpelstiltskin"})
    rlwm(lab, "backup", file)
    pi.post(f"/studies/{study.id}/people/{erased.person_id}/erase")
    pi.post(f"/sessions/{replaced.id}/new-link")
    pi.post(f"/sessions/{stopped.id}/stop", data={"reason": "Unwell"})
    pi.post(f"/studies/{study.id}/settings/team/members/{leaver.id}/remove")
    first, second = Wire(lab.link(withdrawn)), Wire(lab.link(declined))
    first.send([first.record("withdrawal")])
    second.send([second.record("consent", version=1, agreed=False)])
    lab.kill()

    def decided(installation):
        return [(row.token, row.status) for row in installation.rows(Session)], [
            row.roles for row in installation.rows(Staff)
        ]

    expected = decided(lab)
    for target, options in ((new_lab(), []), (lab, ["--yes"])):
        rlwm(target, "restore", file, *options)
        assert decided(target) == expected
    assert "Rumpelstiltskin" not in lab.settings.ledger.read_text()


def test_a_restore_that_finds_no_ledger_says_so_and_asks(new_lab, tmp_path):
    lab, fresh, file = migrated(new_lab()), new_lab(), tmp_path / "lab.zip"
    lab.invite(lab.new_study())
    rlwm(lab, "backup", file)
    moved = shutil.move(lab.settings.backups, tmp_path / "elsewhere")
    assert "No ledger" in rlwm(fresh, "restore", file, input="n\n", fails=True)
    assert not fresh.rows(Session)
    assert "No ledger" not in rlwm(fresh, "restore", file, "--ledger", moved / "rlwm-ledger.jsonl")


def test_a_move_to_postgresql_leaves_no_sqlite_file(new_lab, postgres, tmp_path):
    lab, file = migrated(new_lab()), tmp_path / "lab.zip"
    lab.invite(lab.new_study())
    rlwm(lab, "backup", file)
    lab.close()
    moved = new_lab(postgres.new_database(), lab.settings.data)
    rlwm(moved, "restore", file)
    assert moved.rows(Session)
    assert not list(lab.settings.data.glob("rlwm.db*"))


def test_postgresqls_table_files_lose_an_erased_name(new_lab, postgres):
    lab = new_lab(postgres.new_database(), worker=False).start()
    study = lab.new_study()
    (gone, _), pi = lab.invite(study, 2), staff_client(lab)
    pi.post(f"/studies/{study.id}/people/{gone.person_id}", data={"name": "Rumpelstiltskin"})

    def is_in_a_file():
        with lab.database.write() as db:
            db.execute(text("CHECKPOINT"))
            oid = db.scalar(text("SELECT oid FROM pg_database WHERE datname = current_database()"))
        files = (postgres.folder / "data" / "base" / str(oid)).iterdir()
        return any(b"Rumpelstiltskin" in path.read_bytes() for path in files)

    assert is_in_a_file()
    pi.post(f"/studies/{study.id}/people/{gone.person_id}/erase")
    eventually(lambda: lab.rows(Erasure, scrubbed=True))
    assert not is_in_a_file()


def test_a_backup_replaces_a_backup_but_no_other_zip(new_lab, tmp_path):
    lab = migrated(new_lab())
    with zipfile.ZipFile(tmp_path / "thesis.xlsx", "w") as other:
        other.writestr("mine", "mine")
    assert "is not a backup" in rlwm(lab, "backup", tmp_path / "thesis.xlsx", fails=True)
    for _ in range(2):
        rlwm(lab, "backup", tmp_path / "lab.zip")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_an_existing_folder_becomes_private_and_sqlite_syncs_fully(new_lab, tmp_path):
    (data := tmp_path / "shared").mkdir(0o755)
    (data / "rlwm.db").touch(0o644)
    lab = migrated(new_lab(data=data))
    assert not [path for path in (data, *data.glob("rlwm.db*")) if path.stat().st_mode & 0o077]
    with lab.database.read() as db:
        assert db.scalar(text("PRAGMA fullfsync")) == 1
