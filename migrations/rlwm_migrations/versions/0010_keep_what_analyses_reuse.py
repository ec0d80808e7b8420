"""Keep each session's packed trials and checks, and compress reports."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "session_caches",
        sa.Column("session_id", sa.Integer, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("packed", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name="fk_session_caches_session_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session_id", "kind", "name", name="pk_session_caches"),
    )
    # Results are computed again, which also fills the new table.
    now = sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None), sa.DateTime)
    op.execute(
        sa.text(
            "INSERT INTO jobs (kind, study_id, state, created_at) "
            "SELECT 'analyze_study', study_id, 'waiting', :now FROM group_results"
        ).bindparams(now)
    )
    op.execute("DELETE FROM group_tables")
    for table in ("group_results", "quick_results"):
        op.execute(sa.table(table).delete())
        with op.batch_alter_table(table) as batch:
            batch.drop_column("report")
            batch.add_column(sa.Column("packed_report", sa.LargeBinary, nullable=False))
