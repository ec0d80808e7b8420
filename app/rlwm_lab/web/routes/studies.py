"""The list of studies, and a study's overview."""

from fastapi import APIRouter, Request, Response

from rlwm.design import PRESETS, Design
from rlwm.errors import InputError
from rlwm_lab.domain import summary
from rlwm_lab.domain.procedure import LANGUAGES, Procedure
from rlwm_lab.services.accounts import roles
from rlwm_lab.services.erasure.rules import delete_study
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.results.runs import Runs
from rlwm_lab.services.schedule import counts
from rlwm_lab.services.studies import own_steps, rules, wording
from rlwm_lab.web.access import CurrentStaff, OwnedStudy, StudyCreator, SupervisedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import design_form, fields
from rlwm_lab.web.pages import page, redirect
from rlwm_lab.web.study_warnings import study_warnings

router = APIRouter()


@router.get("/")
def studies_page(staff: CurrentStaff, request: Request, db: Transaction) -> Response:
    studies = roles.research_of(db, staff)
    return page(
        request,
        "studies/studies.html",
        studies=studies,
        statuses=counts.by_status(db, [study.id for study in studies]),
        design_name=summary.design_name,
        languages=LANGUAGES,
        presets={
            name: (title, summary.describe(PRESETS[name], Procedure()))
            for name, title in summary.PRESET_NAMES.items()
        },
    )


@router.post("/studies")
def create_study(
    staff: StudyCreator, form: PostedForm, request: Request, db: Transaction
) -> Response:
    study = rules.create_study(
        db,
        fields.text(form, "name"),
        Design.from_mapping({"preset": fields.text(form, "preset")}),
        supervised=fields.text(form, "supervision") != "unsupervised",
        language=fields.language(form) or "en",
    )
    roles.grant(db, staff, study, "pi")
    return redirect(request, f"/studies/{study.id}")


@router.get("/studies/{study_id}")
def overview_page(study: SupervisedStudy, request: Request, db: Transaction) -> Response:
    return page(
        request,
        "studies/overview.html",
        study=study,
        stages=counts.stages(db, study, (runs := Runs.of(db, study)).verdicts()),
        standing=runs.newest,
        step_problems=own_steps.problems(request.app.state.lab.settings.steps, study.procedure),
        design_name=summary.design_name(study.design),
        description=summary.describe(study.design, study.procedure),
        steps=study.procedure.steps_for(study.design),
        sample_consent_in=wording.languages_with_sample_consent(db, study),
        languages=LANGUAGES,
        **study_warnings(request, db, study),
    )


@router.post("/studies/{study_id}/preview")
def try_it(study: SupervisedStudy, form: PostedForm, request: Request, db: Transaction) -> Response:
    """Take part in a copy of the study: with the design form's values, if that was posted."""
    design = design_form.read(form) if "set_sizes" in form or "toml" in form else study.design
    session = rules.start_preview(db, study, design, fields.language(form))
    return redirect(request, f"/p/{session.token}")


@router.post("/studies/{study_id}/rename")
def rename(study: OwnedStudy, form: PostedForm, request: Request, db: Transaction) -> Response:
    require_unchanged(form, study.name)
    rules.rename(db, study, fields.text(form, "name"))
    updates.outdate(db, study.id)  # the report has the name in it
    return redirect(request, f"/studies/{study.id}", "Renamed.")


@router.post("/studies/{study_id}/delete")
def delete(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    if fields.text(form, "name") != study.name:
        raise InputError("That is not this study's name, so nothing was deleted.")
    delete_study(db, study, by=staff)
    return redirect(request, "/", "The study has been deleted.")
