"""Add a second factor to accounts, and keep each appointment's zone and the cancelled ones."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table, name, kind, default in (
        ("staff", "code_secret", sa.Text(), None),
        ("staff", "code_step", sa.Integer(), "0"),
        ("staff", "recovery_digests", sa.Text(), ""),
        ("staff", "code_required", sa.Boolean(), sa.false()),
        ("staff", "wrong_codes", sa.Integer(), "0"),
        ("staff", "wrong_code_at", sa.DateTime(), None),
        ("logins", "awaits_code", sa.Boolean(), sa.false()),
        ("appointments", "time_zone", sa.Text(), ""),
    ):
        op.add_column(
            table, sa.Column(name, kind, nullable=default is None, server_default=default)
        )
    op.execute(
        "UPDATE appointments SET time_zone = COALESCE((SELECT identities.time_zone FROM identities "
        "JOIN sessions ON sessions.person_id = identities.person_id "
        "WHERE sessions.id = appointments.session_id), '')"
    )
    table = "dropped_appointments"
    op.create_table(
        table,
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("session_id", sa.Integer, nullable=False),
        sa.Column("starts_at", sa.DateTime, nullable=False),
        sa.Column("experimenter_id", sa.Integer),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=f"fk_{table}_session_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["experimenter_id"],
            ["staff.id"],
            name=f"fk_{table}_experimenter_id",
            ondelete="SET NULL",
        ),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
    )
    op.create_index(f"ix_{table}_session_id", table, ["session_id"])
