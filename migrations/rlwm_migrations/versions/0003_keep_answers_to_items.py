"""Keep the answers to questionnaires' items."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "item_answers",
        sa.Column("session_id", sa.Integer, nullable=False),
        sa.Column("questionnaire", sa.Text, nullable=False),
        sa.Column("trial", sa.Integer, nullable=False),
        sa.Column("item", sa.Text, nullable=False),
        sa.Column("answer", sa.Double),
        sa.Column("rt_ms", sa.Double),
        sa.Column("client_time_ms", sa.Double, nullable=False),
        sa.Column("received_time_ms", sa.Double, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name="fk_item_answers_session_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session_id", "questionnaire", "trial", name="pk_item_answers"),
    )
