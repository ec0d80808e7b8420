"""The page on which a PI works out how many people, and which design."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from rlwm.analysis_plan import AnalysisPlan, default_model, outcome_choices
from rlwm.design import PRESETS
from rlwm.errors import InputError
from rlwm.models.catalog import BUILT_IN, find_model, suffixes_for
from rlwm.models.planning.question import TESTS, USUAL_STABILITY, Question, Test
from rlwm.models.suitability import unsuitable
from rlwm_lab.domain.summary import PRESET_NAMES
from rlwm_lab.errors import NotFound
from rlwm_lab.services.results import planning
from rlwm_lab.services.studies import plans
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/planning")

OWN_DESIGN = "current"


@router.get("")
def planning_page(
    study: OwnedStudy, staff: CurrentStaff, request: Request, db: Transaction
) -> Response:
    design, (question, answer) = study.design, planning.latest(db, study)
    models = [
        find_model(name + suffix)
        for name in BUILT_IN
        for suffix in ("", *suffixes_for(find_model(name)))
    ]
    parameters = {
        model.name: {
            name: outcome_choices(model.name)[model.family_of(name)]
            for name in model.parameter_names(design.set_sizes, design.condition_names)
        }
        for model in models
        if not unsuitable(model, design)
    }
    primary = (plan := plans.latest(db, study.id)) and plan.primary_model
    return page(
        request,
        "results/planning.html",
        study=study,
        question=question,
        answer=answer,
        progress=planning.progress(db, study),
        model=question.model
        if question
        else primary
        if primary in parameters
        else default_model(design),
        parameters=parameters,
        tests=TESTS,
        usual_stability=USUAL_STABILITY,
        presets={name: PRESET_NAMES.get(name, name) for name in PRESETS},
        pilots=planning.pilots(db, staff),
    )


@router.post("")
def ask(
    study: OwnedStudy,
    staff: CurrentStaff,
    request: Request,
    db: Transaction,
    form: PostedForm,
    model: Annotated[str, Form(max_length=200)],
    parameter: Annotated[str, Form(max_length=200)],
    size: Annotated[float, Form(ge=-5, le=5)],
    participants: Annotated[str, Form(max_length=500)],
    test: Annotated[Test, Form()] = "group",
    stability: Annotated[float | None, Form()] = None,
    compare: Annotated[str, Form()] = "",
    propose: Annotated[bool, Form()] = False,
    minutes: Annotated[float | None, Form()] = None,
    pilot: Annotated[int | None, Form()] = None,
) -> Response:
    require_unchanged(form, planning.latest(db, study)[0])
    pilots = planning.pilots(db, staff)
    if (pilot and pilot not in pilots) or (compare and compare not in PRESETS):
        raise InputError("That pilot or design is no longer on offer. Reload the page.")
    question = Question.of(
        model=model,
        designs={OWN_DESIGN: study.design} | ({compare: PRESETS[compare]} if compare else {}),
        effects={parameter: size},
        participants=re.findall(r"[^\s,;]+", participants),
        test=test,
        smallest_effect=(plans.latest(db, study.id) or AnalysisPlan()).smallest_effect,
        stability=stability,
        propose=propose,
        minutes=minutes,
        population=pilots[pilot][1] if pilot else None,
    )
    planning.ask(db, study, question)
    return redirect(request, f"/studies/{study.id}/planning")


@router.get("/progress")
def progress(study: OwnedStudy, db: Transaction) -> dict[str, bool | str]:
    question, answer = planning.latest(db, study)
    return {"answered": bool(answer or not question), "progress": planning.progress(db, study)}


@router.post("/cancel")
def cancel(study: OwnedStudy, request: Request, db: Transaction) -> Response:
    planning.cancel(db, study)
    return redirect(request, f"/studies/{study.id}/planning", "Cancelled.")


@router.get("/power.csv")
def table(study: OwnedStudy, db: Transaction) -> Response:
    if not ((answer := planning.latest(db, study)[1]) and answer.csv):
        raise NotFound("This study has no power analysis yet.")
    headers = {"Content-Disposition": 'attachment; filename="power.csv"'}
    return Response(answer.csv, 200, headers, "text/csv")
