"""Keep covariates, analysis plans, populations and estimates. A group becomes its person's."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    text, number, time = sa.Text, sa.Integer, sa.DateTime
    covariates = _create(
        "covariates", "people", {"person_id": number, "visit": number, "name": text}, value=text
    )
    _create(
        "analysis_plans",
        "studies",
        {"study_id": number, "version": number},
        plan=text,
        author=text,
        n_sessions=number,
        created_at=time,
    )
    of_study, of_session = {"study_id": number}, {"session_id": number}
    _create("quick_results", "studies", of_study, as_of=time, n_included=number, report=text)
    _create("populations", "studies", of_study, population=text, warning=text, took_s=sa.Double)
    _create("estimates", "sessions", of_session, model=text, basis=text, values=text, warning=text)
    _create("simulations", "sessions", of_session, packed=sa.LargeBinary)
    _move_groups(covariates)
    _withdraw_results()
    op.add_column(
        "group_results",
        sa.Column("is_complete", sa.Boolean, nullable=False, server_default=sa.false()),
    )


def _create(table: str, owner: str, key: dict[str, Any], **others: Any) -> sa.Table:
    """Its first column points at a row of `owner`."""
    first = next(iter(key))
    return op.create_table(
        table,
        *(sa.Column(name, kind, nullable=False) for name, kind in (key | others).items()),
        sa.ForeignKeyConstraint(
            [first], [f"{owner}.id"], name=f"fk_{table}_{first}", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"),
    )


def _move_groups(covariates: sa.Table) -> None:
    """Labels that differ between a person's visits are kept as the covariate `visit_group`."""
    labelled = sa.text(
        'SELECT person_id, visit, "group" FROM decisions JOIN sessions ON sessions.id = session_id '
        "WHERE \"group\" <> ''"
    )
    people: dict[int, dict[int, str]] = defaultdict(dict)
    for person_id, visit, label in op.get_bind().execute(labelled):
        people[person_id][visit] = label
    rows: list[tuple[int, int, str, str]] = []
    for person_id, labels in people.items():
        if len(distinct := set(labels.values())) == 1:
            rows.append((person_id, 0, "group", distinct.pop()))
        else:
            rows += [(person_id, visit, "visit_group", label) for visit, label in labels.items()]
    if rows:
        op.bulk_insert(
            covariates, [dict(zip(covariates.c.keys(), row, strict=True)) for row in rows]
        )
    with op.batch_alter_table("decisions") as batch:
        batch.drop_column("group")


def _withdraw_results() -> None:
    """They count visits as people. The queues have changed too, so every job is sent anew."""
    op.execute("UPDATE jobs SET state = 'waiting' WHERE state = 'running'")
    now = sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None), sa.DateTime)
    op.execute(
        sa.text(
            "INSERT INTO jobs (kind, study_id, state, created_at) "
            "SELECT 'analyze_study', study_id, 'waiting', :now FROM group_results"
        ).bindparams(now)
    )
    op.drop_table("group_tables")
    _create(
        "group_tables", "studies", {"study_id": sa.Integer, "name": sa.Text}, packed=sa.LargeBinary
    )
    op.execute("DELETE FROM group_results")
