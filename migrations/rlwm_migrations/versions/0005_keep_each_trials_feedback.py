"""Keep each trial's feedback and points. Earlier trials have none: theirs was their correctness."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("trials", sa.Column("feedback", sa.Integer))
    op.add_column("trials", sa.Column("points", sa.Integer))
