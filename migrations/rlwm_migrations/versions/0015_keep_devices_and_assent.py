"""Keep each trial's device, a guardian's consent and a child's assent. Earlier trials had keys."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    for table in ("trials", "go_no_go_trials"):
        op.add_column(table, sa.Column("device", sa.Text, nullable=False, server_default="keys"))
    op.add_column("sessions", sa.Column("guardian_consent_version", sa.Integer))
    op.add_column("sessions", sa.Column("assent_version", sa.Integer))
