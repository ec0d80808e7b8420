"""The list of studies, and a study's overview."""

from collections import Counter, defaultdict

from fastapi import APIRouter, Request, Response
from sqlalchemy import func, select

from rlwm.design import PRESETS, Design
from rlwm.errors import InputError
from rlwm_lab.accounts import access
from rlwm_lab.accounts.access import CurrentStaff, OwnedStudy, StudyCreator, SupervisedStudy
from rlwm_lab.erasure.rules import delete_study
from rlwm_lab.schedule import counts
from rlwm_lab.sessions.tables import Session
from rlwm_lab.studies import (
    design_form,
    forms,
    rules,
    settings_routes,
    summary,
    text_routes,
    wording,
)
from rlwm_lab.studies.procedure import LANGUAGES, Procedure
from rlwm_lab.studies.tables import Study
from rlwm_lab.web.chores import repeating
from rlwm_lab.web.dependencies import Lab, PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import page, redirect


def purge_previews(lab: Lab) -> None:
    with lab.database.write() as db:
        rules.purge_previews(db)


router = APIRouter(lifespan=repeating(purge_previews, every_s=lambda _lab: 600))
router.include_router(settings_routes.router)
router.include_router(text_routes.router)


@router.get("/")
def studies_page(staff: CurrentStaff, request: Request, db: Transaction) -> Response:
    mine = access.studies_of(staff).where(Study.purpose == "research")
    studies = db.scalars(select(Study).where(Study.id.in_(mine)).order_by(Study.id.desc())).all()
    statuses: dict[int, Counter[str]] = defaultdict(Counter)
    by_status = select(Session.study_id, Session.status, func.count())
    by_status = by_status.where(Session.study_id.in_(mine)).group_by(
        Session.study_id, Session.status
    )
    for study_id, status, count in db.execute(by_status):
        statuses[study_id][status] = count
    return page(
        request,
        "studies/studies.html",
        studies=studies,
        statuses=statuses,
        design_name=summary.design_name,
        languages=LANGUAGES,
        presets={
            name: (summary.PRESET_NAMES[name], summary.describe(design, Procedure()))
            for name, design in PRESETS.items()
        },
    )


@router.post("/studies")
def create_study(
    staff: StudyCreator, form: PostedForm, request: Request, db: Transaction
) -> Response:
    study = rules.create_study(
        db,
        forms.text(form, "name"),
        Design.from_mapping({"preset": forms.text(form, "preset")}),
        supervised=forms.text(form, "supervision") != "unsupervised",
        language=forms.language(form) or "en",
    )
    access.grant(db, staff, study, "pi")
    return redirect(request, f"/studies/{study.id}")


@router.get("/studies/{study_id}")
def overview_page(study: SupervisedStudy, request: Request, db: Transaction) -> Response:
    return page(
        request,
        "studies/overview.html",
        study=study,
        stages=counts.stages(db, study),
        design_name=summary.design_name(study.design),
        description=summary.describe(study.design, study.procedure),
        steps=study.procedure.steps_for(study.design),
        sample_consent_in=wording.languages_with_sample_consent(db, study),
        step_names=summary.STEP_DESCRIPTIONS,
        languages=LANGUAGES,
    )


@router.post("/studies/{study_id}/preview")
def try_it(study: SupervisedStudy, form: PostedForm, request: Request, db: Transaction) -> Response:
    """Take part in a copy of the study: with the design form's values, if that was posted."""
    design = design_form.read(form) if "set_sizes" in form or "toml" in form else study.design
    session = rules.start_preview(db, study, design, forms.language(form))
    return redirect(request, f"/p/{session.token}")


@router.post("/studies/{study_id}/rename")
def rename(study: OwnedStudy, form: PostedForm, request: Request, db: Transaction) -> Response:
    require_unchanged(form, study.name)
    rules.rename(db, study, forms.text(form, "name"))
    return redirect(request, f"/studies/{study.id}", "Renamed.")


@router.post("/studies/{study_id}/delete")
def delete(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    if forms.text(form, "name") != study.name:
        raise InputError("That is not this study's name, so nothing was deleted.")
    delete_study(db, study, by=staff)
    return redirect(request, "/", "The study has been deleted.")
