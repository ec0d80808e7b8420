"""Which models a study's sessions are fitted with."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import ValidationError

from rlwm.common.parsing import reason
from rlwm.errors import InputError
from rlwm.models.catalog import MODELS, FitSettings, default_models
from rlwm.models.suitability import unsuitable
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.results import own_models
from rlwm_lab.services.studies import plans
from rlwm_lab.services.studies.rules import note_change
from rlwm_lab.services.studies.versions import differences
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import InstalledModels, PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/settings/fitting")


@router.get("")
def fitting(
    request: Request, installed: InstalledModels, study: OwnedStudy, db: Transaction
) -> Response:
    chosen, built_in = updates.fit_settings(db, study.id), own_models.built_in()
    offers = [*built_in, *installed.offers.values()]
    ticked = chosen.models_for(study.design)
    return page(
        request,
        "results/fitting.html",
        study=study,
        chosen=chosen,
        ticked=ticked,
        offers=offers,
        others=[name for name in ticked if not any(name in offer.forms for offer in offers)],
        unsuitable={offer.name for offer in built_in if unsuitable(offer.name, study.design)},
        problems=installed.problems,
    )


@router.post("")
def refit(
    request: Request,
    installed: InstalledModels,
    study: OwnedStudy,
    staff: CurrentStaff,
    db: Transaction,
    form: PostedForm,
    model: Annotated[list[str], Form(default_factory=list)],
    min_rt_ms: Annotated[float | None, Form(ge=0, le=60_000)] = None,
    seed: Annotated[int, Form(ge=0, lt=2**32)] = 0,
) -> Response:
    require_unchanged(form, before := updates.fit_settings(db, study.id))
    names = re.findall(r"[^\s,]+", " ".join(model))
    if set(names) == set(default_models(study.design)):  # so that they go on following the data
        names = list(MODELS)
    bases = {name.partition("+")[0] for name in names}
    own = {name: code for name, code in installed.codes.items() if name in bases}
    try:
        after = FitSettings(models=tuple(names), own=own, min_rt_ms=min_rt_ms, seed=seed)
    except ValidationError as error:
        raise InputError(reason(error.errors()[0])) from None
    for plan in (plans.on_record(db, study.id)[0], plans.latest(db, study.id)):
        base = (plan.primary_model or "").partition("+")[0] if plan else ""
        if base in before.own.keys() - own:
            raise InputError(f"{base} is the analysis plan's primary model, so it has to stay.")
    count = updates.refit(db, study.id, after)
    note_change(db, study, f"fitting: {differences(before, after) or 'as before'}", by=staff.name)
    notice = f"Saved. Sessions being fitted again: {count:,}." if count else "Saved."
    return redirect(
        request, f"/studies/{study.id}/{'results' if count else 'settings/fitting'}", notice
    )
