"""A study's results, exclusions and fit settings. These pages read what the worker has stored."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import func, select

from rlwm.models.catalog import MODELS, FitSettings, find_models
from rlwm_lab.accounts.access import CurrentStaff, OwnedStudy
from rlwm_lab.jobs import queue
from rlwm_lab.jobs.tables import Job
from rlwm_lab.results import decisions, updates
from rlwm_lab.results.report import stored_report
from rlwm_lab.results.tables import Decision, GroupResult, SessionFit
from rlwm_lab.sessions.tables import IN_DATA, Session
from rlwm_lab.store.database import Db
from rlwm_lab.studies.rules import note_change
from rlwm_lab.studies.versions import differences
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.guards import policy
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}")

PEOPLE_A_PAGE = 250


def _progress(db: Db, study_id: int) -> dict[str, str | int]:
    """What the results page shows of the worker, and asks for again while it is open."""
    states = select(Job.state, func.count()).filter_by(study_id=study_id).group_by(Job.state)
    counts = dict(db.execute(states).all())
    failed = counts.pop("failed", 0)
    as_of = db.scalar(select(GroupResult.as_of).filter_by(study_id=study_id))
    return {"owed": sum(counts.values()), "failed": failed, "as_of": str(as_of or "")}


@router.get("/results")
def results(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    failed = (
        select(Job, Session.participant)
        .outerjoin(Session, Session.id == Job.session_id)
        .where(Job.study_id == study.id, Job.state == "failed")
    )
    return page(
        request,
        "results/results.html",
        study=study,
        result=db.get(GroupResult, study.id),
        progress=_progress(db, study.id),
        failed=db.execute(failed.order_by(Job.id).limit(50)).all(),
    )


@router.get("/results/progress")
def progress(study: OwnedStudy, db: Transaction) -> dict[str, str | int]:
    return _progress(db, study.id)


@router.get("/results/report")
def report(study: OwnedStudy, db: Transaction) -> Response:
    # The report's own <meta> narrows this to its one style sheet.
    rules = policy(default_src="'none'", style_src="'unsafe-inline'")
    return HTMLResponse(stored_report(db, study.id), headers={"Content-Security-Policy": rules})


@router.post("/results/update")
def update(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    updates.update_now(db, study.id)
    return redirect(request, f"/studies/{study.id}/results")


@router.post("/jobs/{job_id}/retry")
def retry(request: Request, study: OwnedStudy, job_id: int, db: Transaction) -> Response:
    if job := db.scalar(select(Job).filter_by(id=job_id, study_id=study.id).with_for_update()):
        queue.retry(db, job)
    return redirect(request, f"/studies/{study.id}/results", "The job will be tried again.")


@router.get("/results/people")
def people(
    request: Request,
    study: OwnedStudy,
    db: Transaction,
    start: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    rows = db.execute(
        select(Session.id, Session.participant, Session.status, SessionFit.quality, Decision)
        .outerjoin(SessionFit, SessionFit.session_id == Session.id)
        .outerjoin(Decision, Decision.session_id == Session.id)
        .where(Session.study_id == study.id, IN_DATA)
        .order_by(Session.learned_at.is_(None), Session.id)
        .offset(start)
        .limit(PEOPLE_A_PAGE + 1)
    ).all()
    return page(
        request, "results/people.html", study=study, rows=rows, start=start, size=PEOPLE_A_PAGE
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
        decisions.set_group(db, study.id, session, group, by=staff.name)
    path = f"/studies/{study.id}/results/people?start={start}"
    return redirect(request, path, "Saved. The results are being computed again.")


@router.get("/settings/fitting")
def fitting(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    chosen = updates.fit_settings(db, study.id)
    return page(request, "results/fitting.html", study=study, chosen=chosen, models=MODELS)


@router.post("/settings/fitting")
def refit(
    request: Request,
    study: OwnedStudy,
    staff: CurrentStaff,
    db: Transaction,
    form: PostedForm,
    model: Annotated[list[str], Form(default_factory=list)],
    min_rt_ms: Annotated[float | None, Form(ge=0, le=60_000)] = None,
    seed: Annotated[int, Form(ge=0, lt=2**32)] = 0,
) -> Response:
    models = tuple(one.name for one in find_models(model))
    require_unchanged(form, before := updates.fit_settings(db, study.id))
    after = FitSettings(models=models, min_rt_ms=min_rt_ms, seed=seed)
    count = updates.refit(db, study.id, after)
    note_change(db, study, f"fitting: {differences(before, after) or 'as before'}", by=staff.name)
    notice = f"Saved. Sessions being fitted again: {count:,}." if count else "Saved."
    return redirect(
        request, f"/studies/{study.id}/{'results' if count else 'settings/fitting'}", notice
    )
