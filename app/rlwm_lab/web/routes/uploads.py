"""The upload page. It shows what it understood, and stores only when asked a second time."""

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from rlwm.errors import InputError
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.services.uploads import history
from rlwm_lab.services.uploads.choices import ReadingChoices
from rlwm_lab.web import previews
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/results/upload")

MAX_BYTES = 100_000_000


@router.get("")
def upload_page(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    return page(
        request,
        "results/upload.html",
        study=study,
        uploads=history.listed(db, study),
        unfinished=history.unfinished(db, study),
    )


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
    typed = {name: cell for name, cell in form.items() if cell != ""}
    parts = {name[5:]: cell for name, cell in form.items() if name.startswith("part.")}
    try:
        chosen = ReadingChoices.model_validate(typed | {"parts": parts})
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    files = [
        file for file in form.getlist("files") if isinstance(file, UploadFile) and file.filename
    ]
    if sum(file.size or 0 for file in files) > MAX_BYTES:
        raise InputError(f"An upload may have at most {MAX_BYTES / 1e6:g} MB.")
    choices = previews.choices(request, form)
    with lab.bulk_turn:
        try:
            taken = lab.processes.call(
                "rlwm_lab.services.uploads.taking:take",
                study.id,
                chosen,
                choices,
                staff.name,
                files=[(file.filename, file.file) for file in files],
            )
        except Exception:
            if choices.store:
                with lab.database.write() as db:
                    history.remove_unfinished(db, studies.get_locked(db, study.id), by=staff)
            raise
    then = f"/studies/{study.id}/results"
    return previews.answer(request, form, taken, then, "Store these trials")
