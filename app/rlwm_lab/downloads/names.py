"""What can be downloaded."""

from typing import Literal

from sqlalchemy import select

from rlwm_lab.results.tables import GroupTable
from rlwm_lab.store.database import Db
from rlwm_lab.studies.tables import Study

ExportFormat = Literal["csv", "xlsx", "psych-ds", "bids"]
RECORDED = ("trials", "go_no_go", "sessions", "designs", "questions", "events", "late_records")
# Methods of `StudyData`, read as they are now. The other tables come from the last analysis.
LIVE_TABLES = ("parameters", *RECORDED)


def table_names(db: Db, study: Study) -> list[str]:
    analysed = db.scalars(select(GroupTable.name).filter_by(study_id=study.id))
    return list(dict.fromkeys([*LIVE_TABLES, *sorted(analysed)]))
