"""The settings pages of a study's design, steps and questions."""

from fastapi import APIRouter, Request, Response

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm_lab.domain import summary
from rlwm_lab.domain.procedure import LANGUAGES
from rlwm_lab.domain.questions import BUILTIN_QUESTIONS, QUESTION_KINDS
from rlwm_lab.domain.steps import STEPS
from rlwm_lab.services.pictures.library import require_playable
from rlwm_lab.services.studies import own_steps, rules, versions, wording
from rlwm_lab.tables.studies import Study
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import design_form, fields, procedure_form
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings")

SAVED = "Saved. Sessions that have begun go on as they were."


@router.get("")
def settings_start(study: OwnedStudy, request: Request) -> Response:
    return redirect(request, f"/studies/{study.id}/settings/design")


@router.get("/design")
def design_page(study: OwnedStudy, request: Request, db: Transaction, preset: str = "") -> Response:
    design = Design.from_mapping({"preset": preset}) if preset else study.design
    return page(
        request,
        "studies/design.html",
        study=study,
        design=design,
        design_name=summary.design_name(design),
        description=summary.describe(design, study.procedure),
        audience=summary.audience,
        presets=summary.PRESET_NAMES,
        sections=design_form.sections(design),
        choices=design_form.CHOICES,
        versions=versions.designs(db, study.id),
    )


@router.get("/design.toml")
def design_file(study: OwnedStudy) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="design.toml"'}
    return Response(study.design.to_toml(), 200, headers, "application/toml")


@router.post("/design/check")
def check_design(study: DetachedOwnedStudy, form: PostedForm, lab: TheLab) -> dict[str, str]:
    """What the form would amount to, while it is being filled in."""
    try:
        design = design_form.read(form)
        with lab.database.read() as db:
            require_playable(db, study, design)
    except InputError as error:
        return {"problem": str(error)}
    return {"description": summary.describe(design, study.procedure)}


@router.post("/design")
def save_design(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    require_unchanged(form, study.design)
    rules.set_design(db, study, design_form.read(form), by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/design", SAVED)


def _shown(study: Study) -> object:
    return study.procedure.model_dump(exclude={"texts", "consent_version"})


@router.get("/steps")
def steps_page(study: OwnedStudy, request: Request, db: Transaction, lab: TheLab) -> Response:
    installed = own_steps.installed(lab.settings.steps)
    problems = [*own_steps.problems(lab.settings.steps, study.procedure), *installed.problems]
    return page(
        request,
        "studies/steps.html",
        study=study,
        languages=LANGUAGES,
        shown=_shown(study),
        versions=versions.questions(db, study.id),
        has_translations=wording.has_translations(study.procedure),
        tasks=procedure_form.tasks(study.procedure, installed),
        step_settings=procedure_form.settings(study.procedure, installed),
        step_problems=dict.fromkeys(problems),
        kinds=STEPS,
        question_kinds=QUESTION_KINDS,
        builtin_questions=BUILTIN_QUESTIONS,
    )


@router.get("/steps/versions/{number}")
def questions_page(study: OwnedStudy, number: int, request: Request, db: Transaction) -> Response:
    return page(
        request,
        "studies/questions_version.html",
        study=study,
        number=number,
        asked=versions.questions_of(db, study.id, number),
        languages=LANGUAGES,
        question_kinds=QUESTION_KINDS,
    )


@router.post("/steps")
def save_steps(
    study: OwnedStudy,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    db: Transaction,
    lab: TheLab,
) -> Response:
    require_unchanged(form, _shown(study))
    installed = own_steps.installed(lab.settings.steps)
    rules.change_procedure(
        db,
        study,
        by=staff.name,
        if_reworded=procedure_form.if_reworded(form),
        steps=procedure_form.read_steps(form, study.procedure, installed),
        questions=procedure_form.read_questions(form),
        asks_identity="asks_identity" in form,
        language=fields.language(form) or study.procedure.language,
    )
    own_steps.score_again(db, study)
    return redirect(request, f"/studies/{study.id}/settings/steps", SAVED)
