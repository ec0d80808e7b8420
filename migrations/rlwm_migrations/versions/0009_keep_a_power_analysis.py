"""Keep each study's latest power analysis."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "power_analyses",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("answer", sa.Text),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name="fk_power_analyses_study_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study_id", name="pk_power_analyses"),
    )
