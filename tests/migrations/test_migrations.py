from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from rlwm_lab.services.jobs import queue
from rlwm_lab.store.migrate import COMPARISON
from rlwm_lab.store.schema import Table
from tests.support.offline import all_rows, migrated


def test_the_migrations_build_exactly_the_tables(new_lab, database_url):
    lab = migrated(new_lab(database_url))
    queue.create_tables(lab.database)
    with lab.database.read() as db:
        context = MigrationContext.configure(db.connection(), opts=COMPARISON)
        assert compare_metadata(context, Table.metadata) == []


def test_a_newer_releases_database_is_refused_untouched(new_lab, database_url):
    lab = migrated(new_lab(database_url))
    lab.invite(lab.new_study())
    with lab.database.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    before = all_rows(lab)

    refusal = lab.rlwm("serve", "--port", 0, check=False, timeout=120)
    assert refusal.returncode == 1
    assert "newer release" in refusal.stderr
    assert all_rows(lab) == before
    with lab.database.read() as db:
        assert db.scalar(text("SELECT version_num FROM alembic_version")) == "9999"
