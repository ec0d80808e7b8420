"""Give each planned visit a completion URL of its own."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column(
        "open_links", sa.Column("later_urls", sa.Text, nullable=False, server_default="[]")
    )
