"""The page on which a PI sees a study's pictures and adds the lab's own."""

from collections import Counter
from itertools import groupby
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from starlette.datastructures import UploadFile

from rlwm.common.words import counted
from rlwm.task.pictures import BUILTIN_CATEGORIES
from rlwm_lab.services.pictures import library
from rlwm_lab.services.studies import rules
from rlwm_lab.tables.studies import PictureSource, lock
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields, pictures
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings/pictures")


@router.get("")
def pictures_page(study: OwnedStudy, request: Request, db: Transaction) -> Response:
    by_category = groupby(library.own_pictures(db, study), lambda picture: picture.category)
    return page(
        request,
        "pictures/pictures.html",
        study=study,
        builtin=BUILTIN_CATEGORIES,
        own={category: list(pictures) for category, pictures in by_category},
        needed=sorted(Counter(study.design.category_sizes).items(), reverse=True),
    )


@router.post("")
def upload(
    detached: DetachedOwnedStudy,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    lab: TheLab,
) -> Response:
    files = [file for file in form.getlist("pictures") if isinstance(file, UploadFile)]
    prepared, others = pictures.read(files, fields.text(form, "category"), lab.processes)
    with lab.database.write() as db:
        study = lock(db, rules.get(db, detached.id))
        added = library.add(db, study, prepared)
        rules.note_change(db, study, "pictures" if added else "", by=staff.name)
    notice = f"Added {counted(added, 'picture')}."
    if added < len(prepared):
        notice += f" {len(prepared) - added} of the files showed pictures that were there already."
    if others:
        notice += f" Passed over {counted(len(others), 'other file')}: {', '.join(others):.120}."
    if study.picture_source == "builtin":
        notice += " To use them, change what sessions draw from."
    return redirect(request, f"/studies/{study.id}/settings/pictures", notice)


@router.post("/source")
def choose_source(
    study: OwnedStudy,
    staff: CurrentStaff,
    source: Annotated[PictureSource, Form()],
    form: PostedForm,
    request: Request,
    db: Transaction,
) -> Response:
    require_unchanged(form, study.picture_source)
    rules.set_picture_source(db, study, source, by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/pictures", "Saved.")


@router.post("/remove")
def remove(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    category, digest = fields.text(form, "category"), fields.text(form, "digest")
    library.remove(db, study, category, digest)
    rules.note_change(db, study, "pictures", by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/pictures", "Removed.")
