"""The settings that a study file holds. One more is an entry in `SETTINGS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rlwm.analysis_plan import AnalysisPlan
from rlwm.design import Design
from rlwm.errors import InputError
from rlwm.models.catalog import FitSettings
from rlwm.variables import Variable
from rlwm_lab.domain.alert_kinds import KINDS, REQUESTS
from rlwm_lab.domain.alert_settings import AlertSettings
from rlwm_lab.domain.procedure import LANGUAGES, Procedure
from rlwm_lab.domain.steps import Debrief, Welcome
from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.jobs.updates import fit_settings
from rlwm_lab.services.studies import covariates, plans, variables, wording
from rlwm_lab.store.database import Db
from rlwm_lab.tables.alerts import StudyAlerts
from rlwm_lab.tables.results import Fitting
from rlwm_lab.tables.studies import PictureSource, Study


@dataclass(frozen=True)
class Setting:
    """Without `read` and `write`, it is the study's own column of that name."""

    name: str
    shape: Any
    read: Callable[[Db, Study], object] | None = None
    write: Callable[[Db, Study, Any], object] | None = None
    # What its form would check beyond its type, since a file can hold anything.
    vet: Callable[[Any], object] = lambda value: value


def _vet_procedure(given: Procedure) -> Procedure:
    given.check()
    if not isinstance(given.steps[0], Welcome) or not isinstance(given.steps[-1], Debrief):
        raise InputError("Consent must be the first step, and the debrief the last.")
    procedure = given.model_copy(update={"texts": wording.sample_consents()})
    for language in LANGUAGES:
        procedure = wording.reworded(procedure, language, given.texts.get(language, {}))
    return procedure.model_copy(update={"consent_version": 1})


def _vet_alerts(given: AlertSettings) -> AlertSettings:
    if unknown := (given.switched_off | given.advice.keys()) - KINDS.keys():
        raise InputError(f'There is no alert "{min(unknown):.40}".')
    if needed := given.switched_off.intersection(REQUESTS):
        raise InputError(f"The alert {min(needed)} cannot be switched off.")
    return given


def _write_plan(db: Db, study: Study, plan: AnalysisPlan | None) -> None:
    """It is not frozen here, since its author's date says nothing of this study's data."""
    if plan:
        plans.save(db, study, plan, by="the study file")


SETTINGS = (
    Setting("design", Design),
    Setting("procedure", Procedure, vet=_vet_procedure),
    Setting("picture_source", PictureSource),
    Setting("reviews_erasures", bool),
    Setting(
        "alerts",
        AlertSettings,
        lambda db, study: alerts.settings_of(db, study.id),
        lambda db, study, value: db.add(StudyAlerts(study_id=study.id, settings=value)),
        _vet_alerts,
    ),
    Setting(
        "fitting",
        FitSettings,
        lambda db, study: fit_settings(db, study.id),
        lambda db, study, value: db.add(Fitting(study_id=study.id, settings=value)),
    ),
    Setting(
        "variables",
        list[Variable],
        lambda db, study: list(variables.declared(db, study.id).values()),
        covariates.declare,
    ),
    Setting(
        "analysis_plan",
        AnalysisPlan | None,
        lambda db, study: plans.latest(db, study.id),
        _write_plan,
    ),
)
