"""The audit log: logins, exports, erasures and changes of role."""

from sqlalchemy import select

from rlwm_lab.accounts.tables import AuditEntry, Membership, Staff
from rlwm_lab.store import ledger
from rlwm_lab.store.database import Db
from rlwm_lab.studies.tables import Study


def record(
    db: Db, by: Staff | None, action: str, detail: str = "", *, study: Study | None = None
) -> None:
    """Note an action, such as "export". `by` is None for whoever works on the server itself.

    Entries are never erased, so `detail` must not hold a participant's name or code.
    """
    actor = by.username if by else ""
    db.add(AuditEntry(actor=actor, action=action, study=study.name if study else "", detail=detail))


def note_access(db: Db, staff: Staff) -> None:
    """So that no restore gives back a password, a role or an account that has been ended."""
    ledger.note(db, access_line(db, staff))


def access_line(db: Db, staff: Staff) -> ledger.Line:
    roles = select(Study.id, Membership.role).outerjoin(
        Membership, (Membership.study_id == Study.id) & (Membership.staff_id == staff.id)
    )
    held = db.execute(roles.where(Study.purpose == "research").order_by(Study.id))
    account = {name: getattr(staff, name) for name in ("kind", "active", "password_hash")}
    return ledger.line(
        "access", staff, account=account, roles={str(id_): role for id_, role in held}
    )
