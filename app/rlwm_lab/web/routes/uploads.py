"""The upload page. It shows what it understood, and stores only when asked a second time."""

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from rlwm.errors import InputError
from rlwm_lab.services.uploads import history
from rlwm_lab.services.uploads.choices import Choices
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/results/upload")

MAX_BYTES = 100_000_000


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
    form: PostedForm,
) -> Response:
    try:
        chosen = Choices.model_validate({name: cell for name, cell in form.items() if cell != ""})
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    files = [one for one in form.getlist("files") if isinstance(one, UploadFile) and one.filename]
    if sum(file.size or 0 for file in files) > MAX_BYTES:
        raise InputError(f"An upload may have at most {MAX_BYTES / 1e6:g} MB.")
    with lab.bulk_turn:
        taken = lab.processes.call(
            "rlwm_lab.services.uploads.taking:take",
            study.id,
            chosen,
            staff.name,
            files=[(one.filename, one.file) for one in files],
        )
    if chosen.store:
        notice = f"Stored. Participants being fitted: {taken['n_people']:,}."
        return redirect(request, f"/studies/{study.id}/results", notice)
    return JSONResponse(taken)
