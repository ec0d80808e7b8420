"""A study's results, exclusions and fit settings. These pages read what the worker has stored."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse

from rlwm.analysis_plan import AnalysisPlan
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.results import decisions, stored
from rlwm_lab.services.studies import plans
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.middleware import policy
from rlwm_lab.web.pages import page, redirect
from rlwm_lab.web.routes import fitting

router = APIRouter(prefix="/studies/{study_id}")
router.include_router(fitting.router)

PEOPLE_A_PAGE = 250


@router.get("/results")
def results(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    return page(
        request,
        "results/results.html",
        study=study,
        result=stored.result(db, study.id),
        quick=stored.quick(db, study.id),
        warning=stored.warning(db, study.id),
        progress=stored.progress(db, study.id),
        failed=stored.failed_jobs(db, study.id),
    )


@router.get("/results/progress")
def progress(study: OwnedStudy, db: Transaction) -> dict[str, str | int]:
    return stored.progress(db, study.id)


@router.get("/results/report")
def report(study: OwnedStudy, db: Transaction, quick: bool = False) -> Response:
    # The report's own <meta> narrows this to its one style sheet.
    rules = policy(default_src="'none'", style_src="'unsafe-inline'")
    return HTMLResponse(
        stored.report(db, study.id, quick=quick), headers={"Content-Security-Policy": rules}
    )


@router.post("/results/update")
def update(request: Request, study: OwnedStudy, db: Transaction, lab: TheLab) -> Response:
    updates.update_now(db, study.id)
    if lab.settings.population_on_demand:
        updates.fit_population_next(db, study.id)
    return redirect(request, f"/studies/{study.id}/results")


@router.post("/jobs/{job_id}/retry")
def retry(request: Request, study: OwnedStudy, job_id: int, db: Transaction) -> Response:
    queue.retry(db, study.id, job_id)
    return redirect(request, f"/studies/{study.id}/results", "The job will be tried again.")


@router.get("/results/people")
def people(
    request: Request,
    study: OwnedStudy,
    db: Transaction,
    start: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    rows = decisions.listed(db, study.id, start, PEOPLE_A_PAGE + 1)
    return page(
        request,
        "results/people.html",
        study=study,
        rows=rows,
        start=start,
        size=PEOPLE_A_PAGE,
        rules=(plans.on_record(db, study.id)[0] or AnalysisPlan()).exclusions,
    )


@router.post("/results/people")
def decide(
    request: Request,
    study: OwnedStudy,
    staff: CurrentStaff,
    db: Transaction,
    form: PostedForm,
    decision: Annotated[Literal["exclude", "include", "group"], Form()],
    session: Annotated[list[int], Form(default_factory=list)],
    reason: Annotated[str, Form()] = "",
    group: Annotated[str, Form()] = "",
    start: Annotated[int, Form(ge=0)] = 0,
) -> Response:
    require_unchanged(form, *decisions.standing(db, study.id, session))
    if decision == "exclude":
        decisions.exclude(db, study.id, session, reason, by=staff.name)
    elif decision == "include":
        decisions.include(db, study.id, session, by=staff.name)
    else:
        decisions.set_group(db, study, session, group, by=staff.name)
    path = f"/studies/{study.id}/results/people?start={start}"
    return redirect(request, path, "Saved. The results are being computed again.")
