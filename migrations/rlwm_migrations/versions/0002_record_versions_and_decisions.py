"""Record versions of settings, uploads, waves and people's decisions.

Tables that others point at are altered in place: copying one on SQLite would cascade its deletion.
"""

import hashlib
import json
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NOW = datetime.now(UTC).replace(tzinfo=None)


def upgrade() -> None:
    _create_tables()
    _add_columns()
    metadata = sa.MetaData()
    ours = ["identities", "session_details", "lab_book", "uploaded_trials", "decisions", "jobs"]
    metadata.reflect(op.get_bind(), only=[*ours, "uploads", "settings_versions", "group_results"])
    tables = dict(metadata.tables)
    _move_recruitment_ids()
    _note_decisions(tables)
    _list_uploads(tables)
    _merge_groups(tables)
    for study in _rows(sa.select(tables["studies"])):
        _number_versions(tables, study)
    op.drop_column("identities", "recruitment_study_id")
    op.drop_column("identities", "recruitment_session_id")
    with op.batch_alter_table("uploaded_trials") as batch:
        batch.alter_column("upload_id", nullable=False, existing_type=sa.Integer())
        batch.create_foreign_key(
            "fk_uploaded_trials_upload_id", "uploads", ["upload_id"], ["id"], ondelete="CASCADE"
        )
    op.create_index("ix_uploaded_trials_upload_id", "uploaded_trials", ["upload_id"])
    op.drop_column("jobs", "attempts")
    _withdraw_results()


def _belongs(table: str, column: str, to: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_{column}"
    return sa.ForeignKeyConstraint([column], [f"{to}.id"], name=name, ondelete="CASCADE")


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _create_tables() -> None:
    op.create_table(
        "settings_versions",
        *_required(study_id=sa.Integer, part=sa.Text, version=sa.Integer),
        *_required(content=sa.Text, created_at=sa.DateTime),
        _belongs("settings_versions", "study_id", "studies"),
        sa.PrimaryKeyConstraint("study_id", "part", "version", name="pk_settings_versions"),
    )
    op.create_table(
        "guest_links",
        *_required(token=sa.Text, session_id=sa.Integer, runs=sa.Text, after_entry=sa.Integer),
        _belongs("guest_links", "session_id", "sessions"),
        sa.PrimaryKeyConstraint("token", name="pk_guest_links"),
    )
    op.create_table(
        "uploads",
        *_required(id=sa.Integer, study_id=sa.Integer, author=sa.Text, created_at=sa.DateTime),
        _belongs("uploads", "study_id", "studies"),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_guest_links_session_id", "guest_links", ["session_id"])
    op.create_index("ix_uploads_study_id", "uploads", ["study_id"])


def _add_columns() -> None:
    for table, name, kind, default in (
        ("studies", "reviews_erasures", sa.Boolean(), sa.false()),
        ("people", "asked_erasure", sa.Boolean(), sa.false()),
        ("identities", "recruitment_mark", sa.Text(), sa.text("''")),
        ("session_details", "recruitment_study_id", sa.Text(), sa.text("''")),
        ("session_details", "recruitment_session_id", sa.Text(), sa.text("''")),
        ("erasures", "what", sa.Text(), sa.text("'person'")),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("sessions", sa.Column("design_version", sa.Integer))
    op.add_column("sessions", sa.Column("questions_version", sa.Integer))
    op.add_column("uploaded_trials", sa.Column("upload_id", sa.Integer))
    op.create_index("ix_identities_recruitment_mark", "identities", ["recruitment_mark"])
    op.execute("UPDATE erasures SET what = 'study' WHERE person_id IS NULL")


def _rows(query: sa.Select[Any]) -> list[Any]:
    return list(op.get_bind().execute(query))


def _move_recruitment_ids() -> None:
    for name in ("recruitment_study_id", "recruitment_session_id"):
        op.execute(
            f"UPDATE session_details SET {name} = COALESCE((SELECT i.{name} FROM identities i "
            "JOIN sessions s ON s.person_id = i.person_id "
            "WHERE s.id = session_id AND s.visit = 1 AND s.status != 'declined'), '')"
        )


def _note_decisions(tables: dict[str, sa.Table]) -> None:
    """Those who asked for erasure wait for staff as before, but are in no result meanwhile."""
    op.execute(
        "UPDATE people SET asked_erasure = TRUE WHERE id IN (SELECT s.person_id FROM sessions s "
        "JOIN lab_book b ON b.session_id = s.id WHERE b.kind = 'erasure_asked')"
    )
    sessions, identities = tables["sessions"], tables["identities"]
    others = sa.select(sessions.c.person_id).where(sessions.c.status != "declined")
    declined = identities.c.person_id.not_in(others) & (identities.c.recruitment_id != "")
    for one in _rows(sa.select(identities).where(declined)):
        mark = hashlib.sha256(one.recruitment_id.encode()).hexdigest()
        theirs = identities.update().where(identities.c.person_id == one.person_id)
        op.execute(theirs.values(recruitment_id="", recruitment_mark=mark))


def _list_uploads(tables: dict[str, sa.Table]) -> None:
    """The sessions of one upload were stored in one go, so a pause parts it from the next."""
    trials, sessions, book = tables["uploaded_trials"], tables["sessions"], tables["lab_book"]
    noted = (book.c.session_id == sessions.c.id) & (book.c.kind == "uploaded")
    stored = sa.select(sessions.c.id, sessions.c.study_id, sessions.c.created_at, book.c.author)
    stored = stored.join_from(trials, sessions).outerjoin(book, noted).order_by(sessions.c.id)
    last: Any = None
    upload_id = None
    for one in _rows(stored):
        is_same = last and (last.study_id, last.author) == (one.study_id, one.author)
        if not (last and is_same and one.created_at - last.created_at < timedelta(seconds=1)):
            new = {
                "study_id": one.study_id,
                "author": one.author or "",
                "created_at": one.created_at,
            }
            upload_id = op.get_bind().scalar(
                tables["uploads"].insert().returning(sa.column("id")), new
            )
        op.execute(trials.update().where(trials.c.session_id == one.id).values(upload_id=upload_id))
        last = one


def _merge_groups(tables: dict[str, sa.Table]) -> None:
    decisions, sessions = tables["decisions"], tables["sessions"]
    labelled = sa.select(sessions.c.study_id, decisions.c.group).join_from(decisions, sessions)
    chosen: dict[tuple[int, str], str] = {}
    for (study_id, label), _ in Counter(_rows(labelled.order_by(sessions.c.id))).most_common():
        theirs = sa.select(sessions.c.id).where(sessions.c.study_id == study_id)
        same = decisions.update().where(
            decisions.c.group == label, decisions.c.session_id.in_(theirs)
        )
        op.execute(same.values(group=chosen.setdefault((study_id, label.casefold()), label)))


def _questions(procedure: dict[str, Any]) -> dict[str, Any]:
    texts = {
        language: {k: text for k, text in own.items() if k.startswith(("question_", "choice_"))}
        for language, own in procedure["texts"].items()
    }
    return {"questions": procedure["questions"], "texts": {k: v for k, v in texts.items() if v}}


def _as_read(content: dict[str, Any], language: str) -> object:
    """What a session in that language was given."""
    own = content["texts"].get(language, {})
    return own, [
        one | {"label": own.get(f"question_{one['name']}", one["label"])}
        for one in content["questions"]
    ]


def _number_versions(tables: dict[str, sa.Table], study: Any) -> None:
    """Each session has kept its own copy of the settings, so their history can be told."""
    sessions, details = tables["sessions"], tables["session_details"]
    procedure = json.loads(study.procedure)
    present = {"design": json.loads(study.design), "questions": _questions(procedure)}
    history: dict[str, list[Any]] = defaultdict(list)

    def number(part: str, content: Any, since: datetime) -> int:
        if content not in history[part]:
            history[part].append(content)
            row = {"study_id": study.id, "part": part, "version": len(history[part])}
            row |= {"content": json.dumps(content), "created_at": since}
            op.execute(tables["settings_versions"].insert().values(row))
        return history[part].index(content) + 1

    begun = sa.select(sessions).where(
        sessions.c.study_id == study.id, sessions.c.started_at.is_not(None)
    )
    for one in _rows(begun.order_by(sessions.c.started_at)):
        [(text,)] = _rows(sa.select(details.c.script).where(details.c.session_id == one.id))
        script = json.loads(text)
        language, asked = script["procedure"]["language"], _questions(script["procedure"])
        known = [present["questions"], *history["questions"], asked]
        asked = next(k for k in known if _as_read(k, language) == _as_read(asked, language))
        op.execute(
            sessions.update()
            .where(sessions.c.id == one.id)
            .values(
                language=language,
                design_version=number("design", script["plan"]["design"], one.started_at),
                questions_version=number("questions", asked, one.started_at),
            )
        )
    for part, content in present.items():
        number(part, content, NOW if history[part] else study.created_at)


def _withdraw_results() -> None:
    """They may count people who asked for erasure, and describe designs that nobody had."""
    op.execute(
        sa.text(
            "INSERT INTO jobs (kind, study_id, state, created_at) "
            "SELECT 'analyze_study', study_id, 'waiting', :now FROM group_results"
        ).bindparams(sa.bindparam("now", NOW, sa.DateTime))
    )
    op.execute("DELETE FROM group_tables")
    op.execute("DELETE FROM group_results")
