"""The last step."""

from typing import Literal

from rlwm_lab.domain.steps.base import Step


class Debrief(Step):
    kind: Literal["debrief"] = "debrief"

    name = "Debrief"
    description = "Debrief and completion code"
    is_task = False
