"""Administration: the staff's accounts and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from sqlalchemy import or_, select

from rlwm.errors import InputError
from rlwm_lab.accounts import links
from rlwm_lab.accounts import staff as accounts
from rlwm_lab.accounts.access import Administrator
from rlwm_lab.accounts.tables import AuditEntry, Kind, Purpose, Staff
from rlwm_lab.schedule import appointments
from rlwm_lab.store.database import Db
from rlwm_lab.studies.tables import Study
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.errors import NotFound
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/admin")

ENTRIES_A_PAGE = 100


@router.get("")
def staff_page(request: Request, _admin: Administrator, db: Transaction) -> Response:
    return page(
        request,
        "accounts/staff.html",
        accounts=db.scalars(select(Staff).order_by(Staff.active.desc(), Staff.name)).all(),
        study_names=dict(db.execute(select(Study.id, Study.name)).all()),
        invitations=links.open_invitations(db),
        kinds=accounts.KINDS,
    )


@router.post("/invitations")
def invite(
    request: Request,
    admin: Administrator,
    lab: TheLab,
    db: Transaction,
    name: Annotated[str, Form()],
    kind: Annotated[Kind, Form()],
) -> Response:
    link = links.invitation(db, lab.settings, name, kind, by=admin)
    return link_page(request, link, f"Invitation for {name}", "invitation", back="/admin")


@router.post("/invitations/{link_id}/withdraw")
def withdraw(request: Request, _admin: Administrator, db: Transaction, link_id: int) -> Response:
    links.withdraw(db, link_id)
    return redirect(request, "/admin", "The invitation no longer works.")


@router.post("/staff/{staff_id}")
def change_account(
    request: Request,
    admin: Administrator,
    db: Transaction,
    staff_id: int,
    form: PostedForm,
    kind: Annotated[Kind | None, Form()] = None,
    active: Annotated[bool | None, Form()] = None,
) -> Response:
    account = colleague(db, admin, staff_id)
    require_unchanged(form, (account.kind, account.active))
    accounts.change(db, account, kind=kind, active=active, by=admin)
    appointments.unassign_outsider(db, account, by=admin.name)
    return redirect(request, "/admin", f"The account of {account.name} is changed.")


@router.post("/staff/{staff_id}/reset")
def reset_password(
    request: Request, admin: Administrator, lab: TheLab, db: Transaction, staff_id: int
) -> Response:
    account = colleague(db, admin, staff_id)
    link = links.reset(db, lab.settings, account, by=admin)
    return link_page(request, link, f"New password for {account.name}", "reset", back="/admin")


@router.get("/audit")
def audit_page(
    request: Request,
    _admin: Administrator,
    db: Transaction,
    search: Annotated[str, Query(max_length=200)] = "",
    before: int | None = None,
) -> Response:
    chosen = select(AuditEntry).order_by(AuditEntry.id.desc()).limit(ENTRIES_A_PAGE + 1)
    if before:
        chosen = chosen.where(AuditEntry.id < before)
    columns = (AuditEntry.actor, AuditEntry.action, AuditEntry.study, AuditEntry.detail)
    for word in search.split():
        chosen = chosen.where(or_(*(one.icontains(word, autoescape=True) for one in columns)))
    entries = db.scalars(chosen).all()
    return page(
        request,
        "accounts/audit.html",
        entries=entries[:ENTRIES_A_PAGE],
        has_older=len(entries) > ENTRIES_A_PAGE,
        search=search,
    )


def link_page(request: Request, link: str, title: str, purpose: Purpose, *, back: str) -> Response:
    """Shows a new link, the only time that it can be seen."""
    days = links.LIFETIMES[purpose].days
    return page(request, "accounts/link.html", link=link, title=title, days=days, back=back)


def colleague(db: Db, staff: Staff, staff_id: int) -> Staff:
    """Someone else's account: nobody changes their own role, so someone always keeps it."""
    if staff_id == staff.id:
        raise InputError("Only someone else can change your role or close your account.")
    if account := db.get(Staff, staff_id, with_for_update={"key_share": True}):
        return account
    raise NotFound("There is no such account.")
