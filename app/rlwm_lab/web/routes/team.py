"""A study's team."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from rlwm_lab.services.accounts import links, roles
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.services.schedule import appointments
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.tables.accounts import Role
from rlwm_lab.tables.studies import Study
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import link_page, page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings/team")

ROLES: dict[Role, str] = {"experimenter": "Experimenter", "pi": "PI"}


def _with_own_team(study: OwnedStudy, db: Transaction) -> Study:
    return studies.get(db, study.parent_id or study.id)


TeamStudy = Annotated[Study, Depends(_with_own_team)]


@router.get("")
def team_page(request: Request, study: TeamStudy, db: Transaction) -> Response:
    everyone = [account for account in accounts.listed(db) if account.active]
    return page(
        request,
        "accounts/team.html",
        study=study,
        members=[account for account in everyone if roles.role_in(account, study)],
        others=[account for account in everyone if not roles.role_in(account, study)],
        invitations=links.open_invitations(db, study),
        roles=ROLES,
    )


@router.post("/members")
def set_role(
    request: Request,
    study: TeamStudy,
    staff: CurrentStaff,
    db: Transaction,
    staff_id: Annotated[int, Form()],
    role: Annotated[Role, Form()],
    form: PostedForm,
) -> Response:
    member = accounts.colleague(db, staff, staff_id)
    require_unchanged(form, member.roles.get(study.id))
    roles.grant(db, member, study, role, by=staff)
    return redirect(request, _path(study), f"{member.name} has the role of {ROLES[role]}.")


@router.post("/members/{staff_id}/remove")
def remove(
    request: Request, study: TeamStudy, staff: CurrentStaff, db: Transaction, staff_id: int
) -> Response:
    member = accounts.colleague(db, staff, staff_id)
    roles.revoke(db, member, study, by=staff)
    appointments.unassign_outsider(db, member, by=staff.name)
    return redirect(request, _path(study), f"{member.name} is no longer on the team.")


@router.post("/invitations")
def invite(
    request: Request,
    study: TeamStudy,
    staff: CurrentStaff,
    lab: TheLab,
    db: Transaction,
    name: Annotated[str, Form()],
    role: Annotated[Role, Form()],
) -> Response:
    link = links.invitation_to_team(db, lab.settings, name, study, role, by=staff)
    return link_page(
        request, link, f"Invitation for {name}", links.LIFETIMES["invitation"], back=_path(study)
    )


@router.post("/invitations/{link_id}/withdraw")
def withdraw(request: Request, study: TeamStudy, db: Transaction, link_id: int) -> Response:
    links.withdraw(db, link_id, study)
    return redirect(request, _path(study), "The invitation no longer works.")


def _path(study: Study) -> str:
    return f"/studies/{study.id}/settings/team"
