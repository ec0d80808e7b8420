"""Keep safety answers and files of bonuses, and keep authenticator keys out of backups."""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

ACKNOWLEDGED = "Acknowledged on the board, in a release that kept no note of what was done."


def upgrade() -> None:
    _add_safety_answers()
    _add_bonus_files()
    _move_authenticator_keys()
    _add_shown_states()
    _select_trials_by_extent()
    # An import that was killed left a hidden study, which passed for a preview.
    op.execute(
        "UPDATE studies SET purpose = 'import' WHERE purpose = 'preview' AND name LIKE '% (apart %'"
    )


def _belongs_to(table: str, column: str, other: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{other}.id"], name=name, ondelete="CASCADE")


def _rows(query: str, **values: object) -> list[Any]:
    return list(op.get_bind().execute(sa.text(query), values))


def _add_safety_answers() -> None:
    op.add_column("people", sa.Column("erase_by", sa.DateTime))
    op.create_index("ix_people_erase_by", "people", ["erase_by"])
    texts = ("questionnaire", "item", "question", "answer", "followed_up_by", "follow_up")
    table = op.create_table(
        "safety_answers",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("session_id", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("answered_at", sa.DateTime, nullable=False),
        sa.Column("followed_up_at", sa.DateTime),
        _belongs_to("safety_answers", "session_id", "sessions"),
        sa.PrimaryKeyConstraint("id", name="pk_safety_answers"),
        sqlite_autoincrement=True,
    )
    for column in ("session_id", "followed_up_at"):
        op.create_index(f"ix_safety_answers_{column}", "safety_answers", [column])
    asked = "SELECT session_id FROM item_answers UNION SELECT session_id FROM set_aside"
    for (session_id,) in _rows(asked):
        op.bulk_insert(table, list(_safety_answers_of(session_id)))
    op.execute("DELETE FROM alerts WHERE kind = 'answer_alert'")


def _safety_answers_of(session_id: int) -> Iterator[dict[str, Any]]:
    """Those that were set aside had raised no alert, so they are open whatever staff have seen."""
    theirs = {"id": session_id}
    [(script,)] = _rows("SELECT script FROM session_details WHERE session_id = :id", **theirs)
    steps = json.loads(script)["procedure"]["steps"] if script else []
    contents = {step["label"]: step["content"] for step in steps if step.get("content")}
    alert = "SELECT acknowledged_by FROM alerts WHERE session_id = :id AND kind = 'answer_alert'"
    seen_by = next((name for (name,) in _rows(alert, **theirs)), None)

    stored = "SELECT questionnaire, trial, answer, received_time_ms FROM item_answers"
    given: list[tuple[Any, ...]] = [
        (label, place, answer, datetime.fromtimestamp(ms / 1000, UTC).replace(tzinfo=None), seen_by)
        for label, place, answer, ms in _rows(f"{stored} WHERE session_id = :id", **theirs)
    ]
    set_aside = sa.text("SELECT record, received_at FROM set_aside WHERE session_id = :id")
    for text, at in op.get_bind().execute(set_aside.columns(received_at=sa.DateTime), theirs):
        # A very long record was stored cut short, and is no answer.
        record = json.loads(text) if text.endswith("}") and '"kind":"item"' in text else {}
        given.append((*map(record.get, ("questionnaire", "trial", "answer")), at, None))

    for label, place, answer, at, followed_up_by in given:
        content = contents.get(label, {"items": [], "scale": []})
        item = dict(enumerate(content["items"], start=1)).get(place)
        if item and answer in item["alerts"]:
            words = next(
                option["label"] for option in content["scale"] if option["value"] == answer
            )
            yield {
                "session_id": session_id,
                "questionnaire": label,
                "item": item["name"],
                "question": item["text"],
                "answer": f"{words} ({answer:g})" if words else f"{answer:g}",
                "answered_at": at,
                "followed_up_at": at if followed_up_by else None,
                "followed_up_by": followed_up_by or "",
                "follow_up": ACKNOWLEDGED if followed_up_by else "",
            }


def _add_bonus_files() -> None:
    texts = ("wave", "currency", "paid_in", "session_ids", "author")
    op.create_table(
        "bonus_files",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("study_id", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
        sa.Column("rate", sa.Double, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        _belongs_to("bonus_files", "study_id", "studies"),
        sa.PrimaryKeyConstraint("id", name="pk_bonus_files"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_bonus_files_study_id", "bonus_files", ["study_id"])


def _move_authenticator_keys() -> None:
    table = op.create_table(
        "authenticator_keys",
        sa.Column("staff_id", sa.Integer, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        _belongs_to("authenticator_keys", "staff_id", "staff"),
        sa.PrimaryKeyConstraint("staff_id", name="pk_authenticator_keys"),
    )
    # Not in a batch: on SQLite that drops the table, and with it all that belongs to its rows.
    op.execute("ALTER TABLE staff RENAME COLUMN code_secret TO code_digest")
    for id_, secret in _rows("SELECT id, code_digest FROM staff WHERE code_digest IS NOT NULL"):
        op.bulk_insert(table, [{"staff_id": id_, "secret": secret}])
        digest = hashlib.sha256(secret.encode()).hexdigest()[: len(secret)]
        update = sa.text("UPDATE staff SET code_digest = :digest WHERE id = :id")
        op.execute(update.bindparams(digest=digest, id=id_))


def _add_shown_states() -> None:
    op.add_column("sessions", sa.Column("shown_as", sa.Text))
    op.execute(
        "UPDATE sessions SET shown_as = 'cancelled' "
        "WHERE status = 'withdrawn' AND started_at IS NULL"
    )
    stopped = (
        "SELECT id, progress FROM sessions WHERE status = 'stopped' AND started_at IS NOT NULL"
    )
    for id_, text in _rows(stopped):
        progress = json.loads(text)
        if progress.get("delivered", 0) < progress.get("ordered", 0):
            update = sa.text("UPDATE sessions SET shown_as = 'stop_requested' WHERE id = :id")
            op.execute(update.bindparams(id=id_))


def _select_trials_by_extent() -> None:
    """Results are computed again, and so is each fit from which a wrong clock had kept trials."""
    now = sa.bindparam("now", datetime.now(UTC).replace(tzinfo=None), sa.DateTime)
    queue = "INSERT INTO jobs (kind, study_id, session_id, state, created_at) "
    analyses = "SELECT 'analyze_study', study_id, NULL, 'waiting', :now FROM group_results"
    op.execute(sa.text(queue + analyses).bindparams(now))
    fitted = _rows(
        "SELECT id, quality, (SELECT count(*) FROM trials WHERE trials.session_id = sessions.id "
        "AND phase = 'learning') FROM sessions JOIN session_fits ON session_id = id"
    )
    fit = "SELECT 'fit_session', study_id, id, 'waiting', :now FROM sessions WHERE id = :id"
    for id_, quality, n_trials in fitted:
        if json.loads(quality)["n_trials"] < n_trials:
            op.execute(sa.text(queue + fit).bindparams(now, id=id_))

    op.execute("DELETE FROM group_tables")
    for table, column in (
        ("group_results", sa.Column("extent", sa.Text, nullable=False)),
        ("quick_results", sa.Column("extent_size", sa.Integer, nullable=False)),
    ):
        op.execute(sa.table(table).delete())
        with op.batch_alter_table(table) as batch:
            batch.add_column(column)
