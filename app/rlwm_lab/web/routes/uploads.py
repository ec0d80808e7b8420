"""The upload page. It shows what it understood, and stores only when asked a second time."""

from threading import Lock
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from rlwm.errors import InputError
from rlwm_lab.services.studies import covariates
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.services.uploads import history
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/results/upload")

ROWS_SHOWN = 8
# Reading the largest upload takes over a gigabyte of memory.
ONE_AT_A_TIME = Lock()


class UploadForm(BaseModel):
    files: list[UploadFile] = Field(default_factory=list)
    columns: str = ""
    rt_unit: Literal["", "ms", "s"] = ""
    keys: str = ""
    learning_phases: str = ""
    practice_blocks: int = Field(default=0, ge=0)
    keep_labels: bool = False
    store: bool = False


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


@router.get("")
def upload_page(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    return page(request, "results/upload.html", study=study, uploads=history.listed(db, study))


@router.post("/{upload_id}/remove")
def remove(
    request: Request, study: OwnedStudy, staff: CurrentStaff, upload_id: int, db: Transaction
) -> Response:
    history.remove(db, study, upload_id, by=staff)
    return redirect(request, f"/studies/{study.id}/results/upload", "The upload is removed.")


@router.post("")
def upload(
    request: Request,
    study: DetachedOwnedStudy,
    staff: CurrentStaff,
    lab: TheLab,
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")],
) -> Response:
    # These bring pandas, which most web processes never need.
    from rlwm.reading import MAX_UPLOAD_BYTES, Options, Upload, column_pairs, read_files
    from rlwm.trials import COLUMNS
    from rlwm_lab.services.results.frames import rows_of
    from rlwm_lab.services.uploads import rules

    files = [file for file in form.files if file.filename]
    if sum(file.size or 0 for file in files) > MAX_UPLOAD_BYTES:
        raise InputError(f"An upload may have at most {MAX_UPLOAD_BYTES / 1e6:g} MB.")
    options = Options(
        column_pairs(_listed(form.columns)),
        form.rt_unit or None,
        _listed(form.keys),
        _listed(form.learning_phases),
        form.practice_blocks,
    )
    with lab.database.read() as db:
        known = covariates.names(db, study.id)
    with ONE_AT_A_TIME:
        reading = read_files([Upload(str(one.filename), one.file.read()) for one in files], options)
        found = rules.covariates_in(reading.trials, known)
        people = rules.visits_by_person(reading.trials, found)
    if form.store:
        with lab.database.write() as db:
            rules.store(
                db, studies.get(db, study.id), people, keep_labels=form.keep_labels, by=staff.name
            )
        notice = f"Stored. Participants being fitted: {len(people):,}."
        return redirect(request, f"/studies/{study.id}/results", notice)
    with lab.database.read() as db:
        rules.require_new(db, study, people)
    first_rows = rows_of(reading.trials[list(COLUMNS)].head(ROWS_SHOWN))
    return JSONResponse(
        {"understood": f"{reading.describe()}\n{found.describe()}".strip(), "rows": first_rows}
    )
