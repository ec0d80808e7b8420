"""Keep mail to participants, notices to staff, retention periods and single sign-on."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("staff", sa.Column("sso_subject", sa.Text))
    op.create_index("ix_staff_sso_subject", "staff", ["sso_subject"])
    _create(
        "study_mail", ("study_id", "studies"), [], sa.Column("settings", sa.Text, nullable=False)
    )
    _create(
        "letters",
        ("session_id", "sessions"),
        ["kind"],
        sa.Column("recipient", sa.Text, nullable=False),
        sa.Column("appointment_at", sa.DateTime),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
    )
    op.create_index("ix_letters_state", "letters", ["state"])
    _create(
        "mail_opt_outs",
        ("person_id", "people"),
        [],
        sa.Column("active", sa.Boolean, nullable=False),
    )
    _create(
        "staff_channels",
        ("staff_id", "staff"),
        [],
        *(sa.Column(name, sa.Text, nullable=False) for name in ("email", "url", "muted")),
    )
    _create(
        "retention_periods",
        ("study_id", "studies"),
        ["scope"],
        sa.Column("days", sa.Integer, nullable=False),
        sa.Column("warned_at", sa.DateTime),
    )
    op.create_table(
        "notices",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("matter", "channel", "told")),
        sa.Column("sent_at", sa.DateTime),
        sa.Column("quiet_until", sa.DateTime, nullable=False),
        sa.Column("error", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("matter", "channel", name="pk_notices"),
    )


def _create(
    name: str, owner: tuple[str, str], further_keys: list[str], *columns: sa.schema.SchemaItem
) -> None:
    """`owner` is the column that points at the row with which these go, and that row's table."""
    key, table = owner
    op.create_table(
        name,
        sa.Column(key, sa.Integer, nullable=False),
        *(sa.Column(further_key, sa.Text, nullable=False) for further_key in further_keys),
        *columns,
        sa.ForeignKeyConstraint(
            [key], [f"{table}.id"], name=f"fk_{name}_{key}", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(key, *further_keys, name=f"pk_{name}"),
    )
