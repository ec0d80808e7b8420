"""Declare the stored covariates as variables, and keep each analysis as one run."""

import json
import math
import re
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any
from unicodedata import normalize

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
OLDEST = 120
# These were stored as labels, and now read as missing.
MARKERS = ("#null!", "#n/d", "n.a.", "<na>", "undefined", "[]", "—")


def upgrade() -> None:
    _declare_variables()
    _keep_runs()
    op.add_column("jobs", sa.Column("progress", sa.Text))
    # An import that was killed left a hidden study. The server clears those that are deleted.
    op.execute("UPDATE studies SET purpose = 'deleted', parent_id = NULL WHERE purpose = 'import'")


def _belongs_to(table: str, column: str, other: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{other}.id"], name=name, ondelete="CASCADE")


def _declare_variables() -> None:
    table = op.create_table(
        "variables",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("variable", sa.Text, nullable=False),
        _belongs_to("variables", "study_id", "studies"),
        sa.PrimaryKeyConstraint("study_id", "name", name="pk_variables"),
    )
    stored = "SELECT study_id, name, visit, value FROM covariates JOIN people ON id = person_id"
    values: dict[tuple[int, str], set[str]] = defaultdict(set)
    of_visits = set()
    for study_id, name, visit, value in op.get_bind().execute(sa.text(stored)):
        values[study_id, name].add(value)
        if visit:
            of_visits.add((study_id, name))
    for (study_id, name), own in values.items():
        of = "visit" if (study_id, name) in of_visits else "person"
        declaration = {"name": name, "of": of, "exported": True} | _kind(name, own)
        row = {"study_id": study_id, "name": name, "variable": json.dumps(declaration)}
        op.bulk_insert(table, [row])
        if of == "visit":
            _give_to_visits(study_id, name)


def _kind(name: str, values: set[str]) -> dict[str, Any]:
    """The first level is the one that was the reference."""
    values = {value for value in values if value.casefold() not in MARKERS}
    if name not in ("group", "condition") and all(map(_is_number, values)):
        is_age = name == "age" and all(0 <= float(value) <= OLDEST for value in values)
        return {"kind": "number"} | ({"minimum": 0, "maximum": OLDEST} if is_age else {})
    spelled = (re.sub(r"^(-?\d+)\.0$", r"\1", normalize("NFC", value)) for value in sorted(values))
    levels = sorted({level.casefold(): level for level in spelled}.values(), key=str.casefold)
    if all(map(str.isdecimal, levels)):
        levels.sort(key=int)
    return {"kind": "category", "levels": levels}


def _is_number(value: str) -> bool:
    return bool(NUMBER.fullmatch(value)) and math.isfinite(float(value))


def _give_to_visits(study_id: int, name: str) -> None:
    """A person's value held at each of their visits that had none of its own."""
    inherited = sa.text(
        "INSERT INTO covariates (person_id, visit, name, value) "
        "SELECT s.person_id, s.visit, c.name, c.value FROM sessions AS s "
        "JOIN covariates AS c ON c.person_id = s.person_id AND c.visit = 0 AND c.name = :name "
        "WHERE s.study_id = :study AND NOT EXISTS (SELECT 1 FROM covariates AS own "
        "WHERE own.person_id = s.person_id AND own.visit = s.visit AND own.name = :name)"
    )
    of_people = sa.text(
        "DELETE FROM covariates WHERE visit = 0 AND name = :name "
        "AND person_id IN (SELECT id FROM people WHERE study_id = :study)"
    )
    for statement in (inherited, of_people):
        op.execute(statement.bindparams(study=study_id, name=name))


def _keep_runs() -> None:
    texts = ("model", "warning", "inputs", "extent", "settings", "left_out", "estimates")
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("as_of", sa.DateTime, nullable=False),
        sa.Column("is_complete", sa.Boolean, nullable=False),
        sa.Column("took_s", sa.Double, nullable=False),
        sa.Column("n_people", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("population", sa.Text),
        sa.Column("report", sa.LargeBinary, nullable=False),
        _belongs_to("runs", "study_id", "studies"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
    )
    op.create_index("ix_runs_study_id", "runs", ["study_id"])
    op.create_table(
        "run_tables",
        sa.Column("run_id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("dtypes", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        _belongs_to("run_tables", "run_id", "runs"),
        sa.PrimaryKeyConstraint("run_id", "name", name="pk_run_tables"),
    )
    # Each study's results are computed again.
    now = sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None), sa.DateTime)
    op.execute(
        sa.text(
            "INSERT INTO jobs (kind, study_id, state, created_at) "
            "SELECT 'analyze_study', study_id, 'waiting', :now FROM group_results"
        ).bindparams(now)
    )
    op.execute("UPDATE estimates SET basis = 'population' WHERE basis = 'fit'")
    for table in (
        "group_tables",
        "group_results",
        "quick_results",
        "populations",
        "session_caches",
    ):
        op.drop_table(table)
