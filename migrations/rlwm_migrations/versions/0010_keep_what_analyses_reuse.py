"""Keep each session's packed trials and checks."""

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
