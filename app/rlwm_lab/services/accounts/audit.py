"""The audit log: logins, exports, erasures and changes of role."""

from collections.abc import Sequence

from sqlalchemy import or_, select

from rlwm_lab.store import ledger
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import AuditEntry, Membership, Staff
from rlwm_lab.tables.studies import Study

_ACCESS = (
    *("kind", "active", "password_hash", "sso_subject"),
    *("code_digest", "code_step", "recovery_digests", "code_required"),
)


def record(
    db: Db, by: Staff | None, action: str, detail: str = "", *, study: Study | None = None
) -> None:
    """Note an action, such as "export". `by` is None for whoever works on the server itself.

    Entries are never erased, so `detail` must not hold a participant's name or code.
    """
    actor = by.username if by else ""
    db.add(AuditEntry(actor=actor, action=action, study=study.name if study else "", detail=detail))


def note_access(db: Db, staff: Staff) -> None:
    """So that no restore gives back a password, a code, a role or an account that was ended."""
    ledger.note(db, access_line(db, staff))


def access_line(db: Db, staff: Staff) -> ledger.Line:
    roles = select(Study.id, Membership.role).outerjoin(
        Membership, (Membership.study_id == Study.id) & (Membership.staff_id == staff.id)
    )
    held = db.execute(roles.where(Study.purpose == "research").order_by(Study.id))
    account = {name: getattr(staff, name) for name in _ACCESS}
    return ledger.line(
        "access", staff, account=account, roles={str(id_): role for id_, role in held}
    )


def search(db: Db, words: str, before: int | None, limit: int) -> Sequence[AuditEntry]:
    """The newest entries that hold every word."""
    chosen = select(AuditEntry).order_by(AuditEntry.id.desc()).limit(limit)
    if before:
        chosen = chosen.where(AuditEntry.id < before)
    columns = (AuditEntry.actor, AuditEntry.action, AuditEntry.study, AuditEntry.detail)
    for word in words.split():
        chosen = chosen.where(or_(*(column.icontains(word, autoescape=True) for column in columns)))
    return db.scalars(chosen).all()
