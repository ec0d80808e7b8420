"""The page on which a PI plans repeat visits."""

from fastapi import APIRouter, Request, Response

from rlwm_lab.services.recruitment.completion import link_of
from rlwm_lab.services.studies import visits
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import procedure_form
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings/steps/visits")


@router.get("")
def visits_page(study: OwnedStudy, request: Request) -> Response:
    return page(request, "studies/visits.html", study=study)


@router.post("")
def save_visits(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    require_unchanged(form, study.procedure.repeats)
    n_removed = visits.set_repeats(db, study, procedure_form.read_repeats(form), by=staff.name)
    notice = "Saved."
    if n_removed:
        notice += f" Unused links of the dropped visits, which no longer work: {n_removed:,}."
    if study.procedure.repeats:
        notice += " Each step can be limited to some visits."
        if link_of(db, study):
            notice += " Each visit has its own link for the platform: see Recruitment."
    return redirect(request, f"/studies/{study.id}/settings/steps", notice)
