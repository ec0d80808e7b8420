"""The page on which a PI sets a questionnaire up."""

from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData, UploadFile

from rlwm_lab.domain.questionnaires import Item, Questionnaire
from rlwm_lab.errors import NotFound
from rlwm_lab.services.studies import item_table, rules, scale_lines, wording
from rlwm_lab.services.studies.columns import MAX_FILE_BYTES
from rlwm_lab.tables.studies import Study
from rlwm_lab.web import previews
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields, procedure_form
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings/steps/questionnaire")


def _named(study: Study, name: str) -> Questionnaire | None:
    """None for a new one, which has no name yet."""
    found = next(
        (
            questionnaire
            for questionnaire in study.procedure.questionnaires
            if questionnaire.name == name
        ),
        None,
    )
    if name and not found:
        raise NotFound("This study has no such questionnaire. It may have been removed.")
    return found


@router.get("")
def questionnaire_page(study: OwnedStudy, request: Request, name: str = "") -> Response:
    shown = _named(study, name)
    return page(
        request,
        "studies/questionnaire.html",
        study=study,
        shown=shown,
        has_translations=wording.has_translations(study.procedure),
        scale=scale_lines.scale_text(shown.scale) if shown else "",
        items=item_table.items_text(shown.items) if shown else "",
    )


@router.post("")
def save_questionnaire(
    study: DetachedOwnedStudy,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    lab: TheLab,
    name: str = "",
) -> Response:
    choices, steps = previews.choices(request, form), f"/studies/{study.id}/settings/steps"
    if isinstance(file := form.get("file"), UploadFile) and file.filename:
        content = file.file.read(MAX_FILE_BYTES + 1)
        items, preview = item_table.preview_items(file.filename, content, choices)
        if preview.all_doubts or not choices.store:
            return previews.answer(request, form, preview, steps, "Save with these items")
    else:  # as it came, since a first cell may be empty
        content = item_table.pasted(str(form.get("items", "")))
        items = item_table.read_items("The table of items", content)
    new = _read(form, name or item_table.slug(fields.text(form, "name")), items)
    with lab.database.write() as db:
        locked = rules.get_locked(db, study.id)
        require_unchanged(form, _named(locked, name))
        choice = procedure_form.if_reworded(form)
        rules.set_questionnaire(db, locked, new, is_new=not name, by=staff.name, if_reworded=choice)
    notice = "Saved." if name else "Saved, and added as a step. Move it to where you want it."
    if unscored := [
        f"“{option.label or option.value}”" for option in new.scale if not option.is_scored
    ]:
        notice += f" An answer of {' or '.join(unscored)} counts as missing."
    return redirect(request, steps, notice)


@router.post("/remove")
def remove_questionnaire(
    study: OwnedStudy,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    db: Transaction,
    name: str = "",
) -> Response:
    require_unchanged(form, _named(study, name))
    rules.remove_questionnaire(db, study, name, by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/steps", "Removed. Its answers stay.")


def _read(form: FormData, name: str, items: tuple[Item, ...]) -> Questionnaire:
    settings = ("title", "instructions", "support", "scoring", "max_missing_percent")
    return procedure_form.made(
        Questionnaire,
        name=name,
        items=items,
        scale=scale_lines.read_scale(fields.text(form, "scale"), items),
        may_skip="may_skip" in form,
        **{key: value for key, value in fields.cells(form, settings).items() if value},
    )
