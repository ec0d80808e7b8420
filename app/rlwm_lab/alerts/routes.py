"""A study's alert settings, and the sweep that runs beside them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI, Request, Response
from pydantic import ValidationError
from starlette.datastructures import FormData

from rlwm.errors import InputError
from rlwm.parsing import explain
from rlwm_lab.accounts.access import CurrentStaff, OwnedStudy
from rlwm_lab.alerts import rules
from rlwm_lab.alerts.kinds import KINDS, REQUESTS
from rlwm_lab.alerts.settings import (
    MAX_ADVICE_CHARACTERS,
    MAX_STOCK_REPLIES,
    AlertSettings,
    Thresholds,
)
from rlwm_lab.alerts.stock_replies import stock_replies
from rlwm_lab.alerts.sweep import Sweep
from rlwm_lab.alerts.tables import StudyAlerts
from rlwm_lab.labbook import book
from rlwm_lab.results import updates
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import page, redirect


@asynccontextmanager
async def _sweeping(app: FastAPI) -> AsyncIterator[None]:
    sweep = asyncio.create_task(Sweep(app.state.lab.database, app.state.lab.bus).run())
    yield
    sweep.cancel()


router = APIRouter(lifespan=_sweeping)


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
    before, after = rules.settings_of(db, study.id), _read_form(form)
    require_unchanged(form, before)
    db.merge(StudyAlerts(study_id=study.id, settings=after))
    if after.thresholds.careless_evidence != before.thresholds.careless_evidence:
        # The final checks are stored with each session's fits.
        updates.refit(db, study.id, updates.fit_settings(db, study.id))
    if after != before:
        book.record_for_study(
            db, study.id, "alerts_changed", _changes(before, after), by=staff.name
        )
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
    )


def _changes(before: AlertSettings, after: AlertSettings) -> str:
    changes = [
        f"{Thresholds.model_fields[name].title} from {old:g} to {new:g}"
        for (name, old), (_, new) in zip(before.thresholds, after.thresholds, strict=True)
        if old != new
    ]
    for kind in sorted(before.switched_off ^ after.switched_off):
        changes.append(f"{KINDS[kind].title} {'off' if kind in after.switched_off else 'on'}")
    return "; ".join(changes) or "wording"
