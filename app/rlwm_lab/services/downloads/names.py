"""What can be downloaded."""

from typing import Literal

from sqlalchemy import select

from rlwm_lab.domain.steps import TRIAL_TABLES
from rlwm_lab.services.results import step_scores
from rlwm_lab.store.database import Db
from rlwm_lab.tables.runs import Run, RunTable
from rlwm_lab.tables.sessions import ItemAnswer, Session
from rlwm_lab.tables.studies import Study

ExportFormat = Literal["csv", "xlsx", "psych-ds", "bids"]
# Read as they are now, so they never wait. The other tables are a run's.
RECORDED = (
    *(table.exported for table in TRIAL_TABLES),
    "sessions",
    "designs",
    "questions",
    "scales",
    "events",
    "late_records",
)


def recorded(db: Db, study: Study) -> list[str]:
    """Only a study that has, or has had, a questionnaire lists the tables of those."""
    answered = select(ItemAnswer.trial).join(Session).filter_by(study_id=study.id).limit(1)
    asks = study.procedure.questionnaires or db.scalar(answered)
    ours = [name for name in RECORDED if asks or name not in ("items", "scales")]
    return ours + step_scores.table_names(db, study)


def is_recorded(name: str) -> bool:
    return name in RECORDED or name.startswith(step_scores.TABLE_PREFIX)


def table_names(db: Db, study: Study) -> list[str]:
    analysed = db.scalars(select(RunTable.name).join(Run).where(Run.study_id == study.id))
    return list(dict.fromkeys(["parameters", *recorded(db, study), *sorted(analysed)]))
