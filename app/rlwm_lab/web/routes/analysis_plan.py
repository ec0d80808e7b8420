"""A study's analysis plan: its menus, its versions and its preregistration draft."""

from functools import partial

from fastapi import APIRouter, Request, Response

from rlwm.analysis_plan import MEASURES, ONLY_IF_PLANNED, AnalysisPlan
from rlwm.variables import GROUP, Variable
from rlwm_lab.errors import NotFound
from rlwm_lab.services.jobs.updates import fit_settings
from rlwm_lab.services.studies import plans
from rlwm_lab.tables.studies import lock
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import InstalledModels, PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import plan_form
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings/plan")


@router.get("")
def plan_page(
    request: Request, installed: InstalledModels, study: OwnedStudy, db: Transaction
) -> Response:
    saved = plans.latest(db, study.id)
    plan = saved or AnalysisPlan()
    on_record, amendments = plans.on_record(db, study.id)
    choices = plans.term_choices(db, study)
    return page(
        request,
        "results/plan.html",
        study=study,
        saved=saved,
        plan=plan,
        on_record=on_record,
        amendments=amendments,
        versions=plans.history(db, study.id),
        models=plan_form.models(study.design, fit_settings(db, study.id), plan, installed),
        measures={
            name: words
            for name, words in MEASURES.items()
            if name not in ONLY_IF_PLANNED or name in plan.outcomes
        },
        shapes=plan_form.shapes(plan),
        shapes_of=partial(plan_form.shapes_of, choices.get(GROUP)),
        columns={name: Variable(name=name) for name in plan.columns} | choices,
    )


@router.post("")
def save(
    request: Request,
    installed: InstalledModels,
    study: OwnedStudy,
    staff: CurrentStaff,
    db: Transaction,
    form: PostedForm,
) -> Response:
    require_unchanged(form, before := plans.latest(db, lock(db, study).id))
    offered = plan_form.models(
        study.design, fit_settings(db, study.id), before or AnalysisPlan(), installed
    )
    plans.save(db, study, plan_form.read(form, offered), by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/plan", "Saved.")


@router.post("/freeze")
def freeze(
    request: Request, study: OwnedStudy, staff: CurrentStaff, db: Transaction, form: PostedForm
) -> Response:
    require_unchanged(form, plans.latest(db, lock(db, study).id))
    plans.freeze(db, study, by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/plan", "The plan is frozen.")


@router.get("/draft")
def draft(request: Request, study: OwnedStudy, db: Transaction, version: int = 0) -> Response:
    versions = (saved for saved in plans.history(db, study.id) if version in (0, saved.version))
    if (found := next(versions, None)) is None:
        raise NotFound("This study has no such plan.")
    return page(request, "results/preregistration.html", study=study, found=found)
