"""Administration: the staff's accounts and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from rlwm_lab.services.accounts import audit, links, roles
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.services.schedule import appointments
from rlwm_lab.tables.accounts import Kind
from rlwm_lab.web.access import Administrator
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import link_page, page, redirect

router = APIRouter(prefix="/admin")

ENTRIES_A_PAGE = 100


@router.get("")
def staff_page(request: Request, admin: Administrator, db: Transaction) -> Response:
    return page(
        request,
        "accounts/staff.html",
        accounts=accounts.listed(db),
        study_names={study.id: study.name for study in roles.research_of(db, admin)},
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
    return link_page(
        request, link, f"Invitation for {name}", links.LIFETIMES["invitation"], back="/admin"
    )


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
    account = accounts.colleague(db, admin, staff_id)
    require_unchanged(form, (account.kind, account.active))
    accounts.change(db, account, kind=kind, active=active, by=admin)
    appointments.unassign_outsider(db, account, by=admin.name)
    return redirect(request, "/admin", f"The account of {account.name} is changed.")


@router.post("/staff/{staff_id}/reset")
def reset_password(
    request: Request, admin: Administrator, lab: TheLab, db: Transaction, staff_id: int
) -> Response:
    account = accounts.colleague(db, admin, staff_id)
    link = links.reset(db, lab.settings, account, by=admin)
    return link_page(
        request, link, f"New password for {account.name}", links.LIFETIMES["reset"], back="/admin"
    )


@router.get("/audit")
def audit_page(
    request: Request,
    _admin: Administrator,
    db: Transaction,
    search: Annotated[str, Query(max_length=200)] = "",
    before: int | None = None,
) -> Response:
    entries = audit.search(db, search, before, ENTRIES_A_PAGE + 1)
    return page(
        request,
        "accounts/audit.html",
        entries=entries[:ENTRIES_A_PAGE],
        has_older=len(entries) > ENTRIES_A_PAGE,
        search=search,
    )
