"""The kinds of step. Each has a page module of its kind's name in `static/task/steps`."""

from typing import Annotated, get_args

from pydantic import Field

from rlwm_lab.domain.steps.base import Step
from rlwm_lab.domain.steps.debrief import Debrief
from rlwm_lab.domain.steps.go_no_go import GoNoGo
from rlwm_lab.domain.steps.learning import Learning
from rlwm_lab.domain.steps.outside import Outside
from rlwm_lab.domain.steps.own import Own
from rlwm_lab.domain.steps.questionnaire import Survey
from rlwm_lab.domain.steps.retention import Retention
from rlwm_lab.domain.steps.welcome import Welcome

__all__ = [
    "STEPS",
    "TRIAL_TABLES",
    "AnyStep",
    "Debrief",
    "GoNoGo",
    "Learning",
    "Outside",
    "Own",
    "Retention",
    "Step",
    "Survey",
    "Welcome",
]

Kinds = Welcome | Learning | GoNoGo | Outside | Survey | Retention | Debrief
AnyStep = Annotated[Kinds | Own, Field(discriminator="kind")]
STEPS: dict[str, type[Step]] = {kind.model_fields["kind"].default: kind for kind in get_args(Kinds)}
TRIAL_TABLES = {step.table: step for step in STEPS.values() if step.table}
