"""A study's alert settings."""

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData

from rlwm.common.parsing import explain
from rlwm.errors import InputError
from rlwm_lab.domain.alert_kinds import KINDS, REQUESTS
from rlwm_lab.domain.alert_settings import (
    MAX_ADVICE_CHARACTERS,
    MAX_STOCK_REPLIES,
    AlertSettings,
    Thresholds,
)
from rlwm_lab.domain.stock_replies import stock_replies
from rlwm_lab.services.alerts import rules
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import page, redirect

router = APIRouter()


@router.get("/studies/{study_id}/settings/alerts")
def alert_settings(study: OwnedStudy, request: Request, db: Transaction) -> Response:
    return page(
        request,
        "alerts/settings.html",
        study=study,
        alerts=rules.settings_of(db, study.id),
        fields=Thresholds.model_fields,
        kinds=KINDS,
        requests=REQUESTS,
        our_replies=stock_replies(rules.DEFAULTS, study.procedure.language),
    )


@router.post("/studies/{study_id}/settings/alerts")
def change_alert_settings(
    study: OwnedStudy, staff: CurrentStaff, request: Request, form: PostedForm, db: Transaction
) -> Response:
    require_unchanged(form, rules.settings_of(db, study.id))
    rules.change_settings(db, study, _read_form(form), by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/alerts", "The alerts are saved.")


def _read_form(form: FormData) -> AlertSettings:
    given = {name: form[name] for name in Thresholds.model_fields if name in form}
    try:
        thresholds = Thresholds.model_validate(given)
    except ValidationError as error:
        raise InputError(explain(error, Thresholds)) from None
    advice = {kind: " ".join(str(form.get(f"advice_{kind}", "")).split()) for kind in KINDS}
    lines = str(form.get("stock_replies", "")).splitlines()
    replies = tuple(line.strip() for line in lines if line.strip())
    if len(replies) > MAX_STOCK_REPLIES:
        raise InputError(f"There may be at most {MAX_STOCK_REPLIES} stock replies.")
    if max(map(len, (*replies, *advice.values()))) > MAX_ADVICE_CHARACTERS:
        raise InputError(f"A text may have at most {MAX_ADVICE_CHARACTERS:,} characters.")
    return AlertSettings(
        thresholds=thresholds,
        switched_off=frozenset(KINDS).difference(form.getlist("on"), REQUESTS),
        advice={
            kind: text for kind, text in advice.items() if text not in ("", KINDS[kind].advice)
        },
        stock_replies=replies,
        safety_readers="team" if form.get("safety_readers") == "team" else "pis",
    )
