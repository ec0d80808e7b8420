"""A study's set-up as a file, and a new study from one."""

from fastapi import APIRouter, Request, Response, UploadFile

from rlwm_lab.services.study_file import archive
from rlwm_lab.web.access import OwnedStudy, StudyCreator
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import redirect

router = APIRouter()


@router.get("/studies/{study_id}/study.zip")
def export_study(study: OwnedStudy, db: Transaction) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="study.zip"'}
    return Response(archive.write(db, study), 200, headers, "application/zip")


@router.post("/studies/import")
def import_study(
    staff: StudyCreator, file: UploadFile, form: PostedForm, request: Request, lab: TheLab
) -> Response:
    archive.require_small(file.size or 0)
    with lab.bulk_turn:
        study_id = lab.processes.call(
            "rlwm_lab.services.study_file.archive:import_file",
            fields.text(form, "name"),
            staff.id,
            files=[(file.filename or "The file", file.file)],
        )
    notice = "Imported. Its consent text, contacts and outside links are its author’s: check them."
    return redirect(request, f"/studies/{study_id}", notice)
