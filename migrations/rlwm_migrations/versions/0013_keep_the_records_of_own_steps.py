"""Keep the records and the scores of a lab's own steps."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    _create(
        "own_records",
        ["trial"],
        sa.Column("trial", sa.Integer, nullable=False),
        sa.Column("cells", sa.Text, nullable=False),
        sa.Column("rt_ms", sa.Double),
        sa.Column("client_time_ms", sa.Double, nullable=False),
        sa.Column("received_time_ms", sa.Double, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
    )
    _create(
        "own_scores",
        [],
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("scores", sa.Text, nullable=False),
    )


def _create(name: str, further_keys: list[str], *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("session_id", sa.Integer, nullable=False),
        sa.Column("step", sa.Text, nullable=False),
        *columns,
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=f"fk_{name}_session_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session_id", "step", *further_keys, name=f"pk_{name}"),
    )
