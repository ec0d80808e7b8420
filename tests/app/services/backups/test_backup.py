import shutil
import zipfile
from pathlib import Path

import pytest
from sqlalchemy import text, update

import rlwm_migrations
from rlwm_lab.services.accounts import roles, staff
from rlwm_lab.services.erasure.rules import delete_study, erase_person, erased_count
from rlwm_lab.services.jobs import queue
from rlwm_lab.store import migrate
from rlwm_lab.tables.accounts import AuditEntry, Login, Staff
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Person, Study
from tests.support.offline import all_rows, files_holding, migrated, rlwm
from tests.support.staff import login_token, new_staff


@pytest.fixture
def idle(new_lab, database_url):
    """An installation whose server is not running."""
    lab = migrated(new_lab(database_url))
    queue.create_tables(lab.database)
    return lab


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a backup.zip"


def erase(lab, session):
    with lab.database.write() as db:
        erase_person(db, db.get(Person, session.person_id), by=None)


def test_restoring_over_an_installation_keeps_its_later_erasures(idle, file):
    study, doomed = idle.new_study(), idle.new_study()
    early, late, stays = idle.invite(study, 3)
    [in_doomed] = idle.invite(doomed)
    erase(idle, early)
    rlwm(idle, "backup", file)
    erase(idle, late)
    with idle.database.write() as db:
        delete_study(db, db.get(Study, doomed.id), by=None)
    [lost] = idle.invite(study)

    assert "Later erasures applied again: 2" in rlwm(idle, "restore", file, "--yes")
    assert [session.token for session in idle.rows(Session)] == [stays.token]
    with idle.database.read() as db:
        assert erased_count(db, study.id) == 2
    assert len(idle.rows(AuditEntry, action="erasure")) == 3
    assert not files_holding(idle, late.token, in_doomed.token)

    [newcomer] = idle.invite(study)
    assert newcomer.id > lost.id
    assert newcomer.person_id > lost.person_id
    assert newcomer.participant == "P005"
    assert "again: 2" in rlwm(idle, "restore", file, "--yes")


def test_an_erased_id_is_not_given_again_in_a_new_installation(idle, new_lab, file):
    study = idle.new_study()
    _, last = idle.invite(study, 2)
    erase(idle, last)
    rlwm(idle, "backup", file)
    fresh = new_lab()
    rlwm(fresh, "restore", file)
    assert fresh.invite(study)[0].person_id > last.person_id


def test_erasures_do_not_hit_another_installations_people(idle, new_lab, file):
    other = migrated(new_lab())
    [theirs] = other.invite(other.new_study())
    rlwm(other, "backup", file)
    [ours] = idle.invite(idle.new_study())
    assert (ours.study_id, ours.person_id) == (theirs.study_id, theirs.person_id)
    erase(idle, ours)

    rlwm(idle, "restore", file, "--yes")
    assert [session.token for session in idle.rows(Session)] == [theirs.token]
    with idle.database.read() as db:
        assert erased_count(db, theirs.study_id) == 0


def test_a_restore_gives_back_no_access_that_has_ended(idle, file):
    study = idle.new_study()
    left, moved, stays = (new_staff(idle, "pi", study) for _ in range(3))
    login_token(idle, stays)
    rlwm(idle, "backup", file)
    with idle.database.write() as db:
        staff.change(db, db.get(Staff, left.id), kind=None, active=False, by=None)
        roles.revoke(db, moved, study, by=stays)

    rlwm(idle, "restore", file, "--yes")
    assert [(account.active, account.roles) for account in idle.rows(Staff)] == [
        (False, {study.id: "pi"}),
        (True, {}),
        (True, {study.id: "pi"}),
    ]
    assert not idle.rows(Login)


def test_a_restore_asks_first_and_keeps_what_it_replaces(new_lab, file):
    lab = migrated(new_lab())
    rlwm(lab, "backup", file)
    study = lab.new_study()
    rlwm(lab, "restore", file, input="n\n", fails=True)
    assert lab.rows(Study)

    rlwm(lab, "restore", file, input="y\n")
    assert not lab.rows(Study)
    [kept] = lab.settings.backups.glob("*.zip")
    rlwm(lab, "restore", kept)
    assert [study.name for study in lab.rows(Study)] == [study.name]


def rewritten(file, name, change):
    with zipfile.ZipFile(file) as whole:
        members = {name: whole.read(name) for name in whole.namelist()}
    with zipfile.ZipFile(file, "w") as changed:
        for member, content in members.items():
            changed.writestr(member, change(content) if member == name else content)


DAMAGE = {
    "is damaged": lambda file: file.write_bytes(file.read_bytes()[:-100]),
    "not made by": lambda file: rewritten(file, "sessions.jsonl", lambda _: b""),
    "The restore failed": lambda file: rewritten(
        file, "people.jsonl", lambda rows: rows.replace(b"P002", b"P001")
    ),
    "newer release": lambda file: rewritten(
        file, "manifest.json", lambda it: it.replace(b'"revision": "', b'"revision": "9')
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_backup_changes_nothing(idle, file, message):
    idle.invite(idle.new_study(), 2)
    rlwm(idle, "backup", file)
    idle.new_study()
    DAMAGE[message](file)
    before = all_rows(idle)
    assert message in rlwm(idle, "restore", file, "--yes", fails=True)
    assert all_rows(idle) == before


def test_a_backup_overwrites_no_other_file_and_needs_an_installation(new_lab):
    lab = new_lab()
    assert "no installation" in rlwm(lab, "backup", fails=True)
    database_file = migrated(lab).settings.data / "rlwm.db"
    assert "is not a backup" in rlwm(lab, "backup", database_file, fails=True)


def test_a_running_installation_is_not_restored_over(lab, new_lab, file):
    rlwm(migrated(new_lab()), "backup", file)
    assert "A server is running" in rlwm(lab, "restore", file, input="n\n", fails=True)


def test_an_old_backup_is_migrated_by_a_later_release(idle, file, tmp_path, monkeypatch):
    idle.invite(idle.new_study())
    rlwm(idle, "backup", file)
    with idle.database.read() as db:
        head = db.scalar(text("SELECT version_num FROM alembic_version"))
    scripts = shutil.copytree(Path(rlwm_migrations.__file__).parent, tmp_path / "scripts")
    (scripts / "versions" / "later.py").write_text(
        "from alembic import op\n"
        f"revision, down_revision = 'later', '{head}'\n"
        "def upgrade():\n"
        "    op.execute('ALTER TABLE people ADD COLUMN label TEXT')\n"
        "    op.execute('UPDATE people SET label = lower(code)')\n",
        encoding="utf-8",
    )
    present_config = migrate.alembic_config

    def later_config(connection):
        config = present_config(connection)
        config.set_main_option("script_location", str(scripts))
        return config

    monkeypatch.setattr(migrate, "alembic_config", later_config)
    rlwm(idle, "restore", file, "--yes")
    with idle.database.read() as db:
        assert db.scalar(text("SELECT label FROM people")) == "p001"


def test_a_nul_that_sqlite_took_does_not_stop_a_move_to_postgresql(new_lab, postgres, file):
    source, target = migrated(new_lab()), new_lab(postgres.new_database())
    source.invite(source.new_study())
    with source.database.write() as db:
        db.execute(update(Identity).values(name="a\0b"))
    rlwm(source, "backup", file)
    rlwm(target, "restore", file)
    assert target.rows(Identity)[0].name == "a\ufffdb"
