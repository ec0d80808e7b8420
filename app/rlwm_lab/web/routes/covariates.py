"""The sheet of a study's covariates."""

import re
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile

from rlwm_lab.domain.covariates import Values, check_name, name_of
from rlwm_lab.services.results import covariate_sheet as sheets
from rlwm_lab.services.studies import covariates
from rlwm_lab.services.studies import rules as studies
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
    add: Annotated[str, Query(max_length=100)] = "",
) -> Response:
    added = [check_name(name_of(add))] if add.strip() else []
    return page(
        request,
        "results/covariates.html",
        study=study,
        columns=list(dict.fromkeys(sheets.columns(db, study) + added)),
        stored=covariates.names(db, study.id),
        people=(people := sheets.lines(db, study, start, PEOPLE_A_PAGE + 1)),
        cells=sheets.cells({line.whose: line.values for lines in people for line in lines}),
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
    require_unchanged(form, *sheets.overwritten(db, study, given))
    sheets.require_unambiguous(given)
    changed = sheets.edit(db, study, given, by=staff.name)
    notice = f"Saved: {', '.join(changed)}." if changed else "Nothing was changed."
    return redirect(request, f"/studies/{study.id}/results/covariates?start={start}", notice)


@router.post("/file")
def fill(
    request: Request, study: DetachedOwnedStudy, staff: CurrentStaff, file: UploadFile, lab: TheLab
) -> Response:
    with lab.database.read() as db:
        known = sheets.columns(db, study)
    name, content = file.filename or "The file", file.file.read(sheets.MAX_FILE_BYTES + 1)
    read = lab.processes.call(f"{sheets.__name__}:read", name, content, known)
    with lab.database.write() as db:
        notice = sheets.fill(db, studies.get(db, study.id), read, by=staff.name)
    return redirect(request, f"/studies/{study.id}/results/covariates", notice)


@router.post("/remove")
def remove(
    request: Request,
    study: OwnedStudy,
    staff: CurrentStaff,
    db: Transaction,
    name: Annotated[str, Form()],
) -> Response:
    sheets.remove(db, study, name, by=staff.name)
    return redirect(request, f"/studies/{study.id}/results/covariates", "Removed.")
