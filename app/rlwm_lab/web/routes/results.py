"""A study's results, exclusions and fit settings. These pages read what the worker has stored."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse

from rlwm_lab.errors import RunFailed
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.results import decisions, progress, runs
from rlwm_lab.services.results.runs import Runs
from rlwm_lab.store.database import Db
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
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
    present = Runs.of(db, study)
    return page(
        request,
        "results/results.html",
        study=study,
        runs=present,
        state=_state(db, present),
        failed=progress.failed_jobs(db, study.id),
    )


@router.get("/results/progress")
def look_again(study: DetachedOwnedStudy, lab: TheLab) -> dict[str, str | int]:
    """It also asks for a run after a change that has not, such as a new release."""
    with lab.database.read() as db, suppress(RunFailed):
        present, kind = Runs.of(db, study), None
        state = _state(db, present)
        if not state["wait"]:
            kind = runs.next_job(db, present, complete=not lab.settings.population_on_demand)
    if kind:
        with lab.database.write() as db:
            queue.enqueue(db, kind, study.id)
    return state


def _state(db: Db, present: Runs) -> dict[str, str | int]:
    """What the results page shows, and asks for again while it is open."""
    shown = present.shown
    return {
        "wait": progress.in_words(db, present.study.id),
        "failed": progress.n_failed(db, present.study.id),
        "run": shown.run.id if shown else 0,
        "is_complete": bool(shown and shown.run.is_complete),
        "is_withdrawn": bool(shown and shown.changes.decided),
    }


@router.get("/results/report")
def report(study: OwnedStudy, db: Transaction, run: int | None = None) -> Response:
    present = Runs.of(db, study)
    standing = present.numbered(run) if run else present.shown
    # The report's own <meta> narrows this to its one style sheet.
    rules = policy(default_src="'none'", style_src="'unsafe-inline'")
    html = runs.report(db, standing.run.id if standing else None)
    if standing and standing.is_earlier:
        note = f"<p><strong>This is an earlier run.</strong> {standing.changes.in_words()}</p>"
        html = html.replace("</header>", f"{note}</header>", 1)
    return HTMLResponse(html, headers={"Content-Security-Policy": rules})


@router.post("/results/update")
def update(request: Request, study: OwnedStudy, db: Transaction, lab: TheLab) -> Response:
    updates.update_now(db, study.id)
    if lab.settings.population_on_demand:
        queue.enqueue(db, queue.FIT_POPULATION, study.id)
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
        verdicts=(present := Runs.of(db, study)).verdicts(),
        standing=present.newest,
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
