"""The page on which a PI declares a study's variables."""

from fastapi import APIRouter, Request, Response

from rlwm.errors import InputError
from rlwm.variables import Variable
from rlwm_lab.domain.covariates import name_of
from rlwm_lab.services.results import covariate_sheet
from rlwm_lab.services.studies import covariates, rules, variables
from rlwm_lab.tables.studies import lock
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields, variable_form
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/results/variables")


@router.get("")
def variables_page(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    return page(
        request,
        "results/variables.html",
        study=study,
        variables=variables.of_study(db, study),
        built_in=variables.built_in(study.procedure),
        declared=variables.declared(db, study.id),
        suspects=covariate_sheet.suspects(db, study),
        blank=Variable(name="", kind="number", of="person", exported=True),
    )


@router.post("")
def declare(
    request: Request, study: OwnedStudy, staff: CurrentStaff, db: Transaction, form: PostedForm
) -> Response:
    name, known = name_of(fields.text(form, "name")), variables.of_study(db, lock(db, study))
    if name in known and "is_new" in form:
        raise InputError(f"This study has a variable {name} already. Change it in the list.")
    require_unchanged(form, known.get(name))
    typed = variable_form.read(fields.cells(form, form)) | {"name": name}
    before = known.get(name) or Variable(name=name, kind="number", of="person")
    kind = fields.text(form, "kind") or before.kind
    covariates.declare(db, study, [before.as_kind(kind, **typed)])
    rules.note_change(db, study, f"variable: {name}", by=staff.name)
    return redirect(request, f"/studies/{study.id}/results/variables", f"Saved: {name}.")


@router.post("/remove")
def remove(
    request: Request, study: OwnedStudy, staff: CurrentStaff, db: Transaction, form: PostedForm
) -> Response:
    covariates.remove(db, study, name := fields.text(form, "name"))
    rules.note_change(db, study, f"variable removed: {name:.40}", by=staff.name)
    return redirect(request, f"/studies/{study.id}/results/variables", "Removed.")
