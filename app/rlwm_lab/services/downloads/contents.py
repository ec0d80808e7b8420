"""What an export holds."""

from collections.abc import Iterator

import pandas as pd
from sqlalchemy import select

from rlwm.exports import Dataset
from rlwm.exports.dataset import Codebook
from rlwm_lab.services.downloads.names import LIVE_TABLES, recorded
from rlwm_lab.services.results.frames import unpack
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.store.database import Database
from rlwm_lab.tables.results import GroupResult, GroupTable
from rlwm_lab.tables.studies import Study


def dataset(database: Database, study: Study) -> Dataset:
    """All that was recorded, with the stored analysis and the settings that repeat it."""
    data = StudyData(database, study.id)
    with database.read() as db:
        stored = select(GroupResult.as_of, GroupResult.report).filter_by(study_id=study.id)
        as_of, report = db.execute(stored).first() or (data.as_of, None)
        in_order = select(GroupTable).filter_by(study_id=study.id).order_by(GroupTable.name)
        tables, names = db.scalars(in_order).all(), recorded(db, study)
    documents = {"settings.toml": data.settings(as_of).to_toml(), "report.html": report}
    return Dataset(
        study.name,
        data={name: data.table(name) for name in names},
        results={table.name: unpack(table.packed) for table in tables},
        documents={name: text.encode() for name, text in documents.items() if text},
        descriptions=data.descriptions(),
    )


def table(database: Database, study: Study, name: str) -> Iterator[pd.DataFrame] | None:
    """One table, with at least its header; None if there is no such table."""
    if name in LIVE_TABLES:
        pieces = StudyData(database, study.id).table(name)
    else:
        with database.read() as db:
            if not (stored := db.get(GroupTable, (study.id, name))):
                return None
        pieces = iter([unpack(stored.packed)])
    return Codebook(Dataset(study.name, {})).note(name, pieces)
