"""All that was fixed when a session began. Editing the study afterwards does not reach it."""

from typing import Any

from pydantic import BaseModel

from rlwm.plan import Plan
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.texts import texts_of


class Snapshot(BaseModel, frozen=True):
    plan: Plan
    procedure: Procedure  # in the session's own language

    def stage_setup(self, base: str) -> dict[str, Any]:
        """What `createMirror` needs to draw this session's views."""
        procedure = self.procedure
        return {
            "base": base,
            "language": procedure.language,
            "texts": texts_of(procedure),
            "reworded": list(procedure.texts.get(procedure.language, {})),
            "responses": self.plan.design.responses,
            "for_children": self.plan.design.for_children,
            "keys": list(self.plan.design.keys),
            "steps": [
                step.model_dump(mode="json") for step in procedure.steps if not step.is_timed
            ],
            "questions": [question.model_dump(mode="json") for question in procedure.questions],
        }
