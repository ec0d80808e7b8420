"""The sheet of a study's covariates."""

import re
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile

from rlwm_lab.domain.covariates import Values
from rlwm_lab.services.results import covariate_sheet as sheets
from rlwm_lab.services.studies import covariates
from rlwm_lab.web import previews
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/results/covariates")

PEOPLE_A_PAGE = 50


@router.get("")
def sheet(
    request: Request,
    study: OwnedStudy,
    db: Transaction,
    start: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    people = sheets.lines(db, study, start, PEOPLE_A_PAGE + 1)
    return page(
        request,
        "results/covariates.html",
        study=study,
        columns=sheets.columns(db, study),
        people=people,
        cells=sheets.cells(db, *(lines[0].person_id for lines in people)),
        start=start,
        size=PEOPLE_A_PAGE,
    )


@router.post("")
def edit(
    request: Request,
    study: OwnedStudy,
    staff: CurrentStaff,
    db: Transaction,
    form: PostedForm,
    start: Annotated[int, Form(ge=0)] = 0,
) -> Response:
    """The page sends only the cells that were changed, so two can work on the sheet at once."""
    given: dict[covariates.Whose, Values] = defaultdict(dict)
    for field, typed in form.items():
        if cell := re.fullmatch(r"(\d{1,9})\.(\d{1,3})\.(\w+)", field):
            given[int(cell[1]), int(cell[2])][cell[3]] = str(typed)
    present = sheets.cells(db, *{person_id for person_id, _ in given})
    require_unchanged(form, *(cell for cell in present if cell[1] in given.get(cell[0], ())))
    changed = sheets.edit(db, study, given, by=staff.name)
    notice = f"Saved: {', '.join(changed)}." if changed else "Nothing was changed."
    return redirect(request, f"/studies/{study.id}/results/covariates?start={start}", notice)


@router.post("/file")
def take_file(
    request: Request,
    study: DetachedOwnedStudy,
    staff: CurrentStaff,
    file: UploadFile,
    form: PostedForm,
    lab: TheLab,
) -> Response:
    taken = lab.processes.call(
        "rlwm_lab.services.results.covariate_file:take",
        study.id,
        previews.choices(request, form),
        staff.name,
        files=[(file.filename or "The file", file.file)],
    )
    then = f"/studies/{study.id}/results/covariates"
    return previews.answer(request, form, taken, then, "Store these values")
