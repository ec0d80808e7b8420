"""How long a study keeps its names, and itself."""

from fastapi import APIRouter, Request, Response

from rlwm.errors import InputError
from rlwm_lab.services.retention import rules
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import page, redirect

router = APIRouter()

PAGE = "/studies/{study_id}/settings/retention"


@router.get(PAGE)
def retention_page(study: OwnedStudy, request: Request, db: Transaction) -> Response:
    return page(
        request,
        "retention/settings.html",
        study=study,
        periods=rules.periods(db, study.id),
        last_session_at=rules.last_session_at(db, study.id),
        deletions=rules.coming(db, study.id),
        rules=rules,
    )


@router.post(PAGE)
def change_periods(
    study: OwnedStudy, staff: CurrentStaff, request: Request, form: PostedForm, db: Transaction
) -> Response:
    require_unchanged(form, rules.periods(db, study.id))
    days = {scope: _days(fields.text(form, scope)) for scope in rules.SCOPES}
    rules.set_periods(db, study, days, by=staff)
    return redirect(request, PAGE.format(study_id=study.id), "The retention periods are saved.")


def _days(typed: str) -> int | None:
    try:
        return int(typed) if typed else None
    except ValueError:
        raise InputError(f'"{typed:.40}" is not a whole number of days.') from None
