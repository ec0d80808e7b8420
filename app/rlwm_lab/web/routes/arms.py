"""The page on which a PI sets up arms and conditions by visit."""

import re

from fastapi import APIRouter, Request, Response

from rlwm.errors import InputError
from rlwm_lab.domain.allocation import Allocation
from rlwm_lab.services.studies import assignments, invitations
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}")


@router.get("/settings/steps/arms")
def arms_page(study: OwnedStudy, request: Request, db: Transaction) -> Response:
    return page(request, "studies/arms.html", study=study, tally=assignments.tally(db, study))


@router.post("/settings/steps/arms")
def save_arms(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    require_unchanged(form, study.procedure.allocation)
    allocation = Allocation(
        arms=_names(fields.text(form, "arms")),
        visit_conditions=_names(fields.text(form, "visit_conditions")),
        by_group="by_group" in form,
        is_hidden="is_hidden" in form,
    )
    assignments.set_allocation(db, study, allocation, by=staff.name)
    roles = allocation.roles(study.design)
    notice = " ".join(["Saved.", *roles, "People who have begun stay as they are."])
    return redirect(request, f"/studies/{study.id}/settings/steps/arms", notice)


@router.post("/people/{person_id}/assign")
def assign_now(study: OwnedStudy, person_id: int, request: Request, db: Transaction) -> Response:
    """For a condition that must be prepared before the visit, such as a drug."""
    if not any(assignments.assign(db, study, invitations.person_in(db, study, person_id).id)):
        raise InputError("Only someone who is yet to begin, in a study with arms, can be assigned.")
    return redirect(request, f"/studies/{study.id}/people/{person_id}", "Assigned.")


def _names(typed: str) -> tuple[str, ...]:
    return tuple("_".join(name.lower().split()) for name in re.split("[,;]", typed) if name.strip())
