"""What the macro `study_warnings` needs, on each page from which people are invited."""

from typing import Any

from fastapi import Request

from rlwm_lab.services.notices.channels import leaves_safety_untold
from rlwm_lab.services.retention import rules as retention
from rlwm_lab.store.database import Db
from rlwm_lab.tables.studies import Study


def study_warnings(request: Request, db: Db, study: Study) -> dict[str, Any]:
    return {
        "is_safety_untold": leaves_safety_untold(db, request.app.state.lab.settings, study),
        "deletions": retention.coming(db, study.id),
    }
