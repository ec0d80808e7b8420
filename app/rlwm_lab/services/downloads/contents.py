"""What an export holds."""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import select

from rlwm.exports import FORMATS, Dataset, download
from rlwm.exports.dataset import Codebook
from rlwm.writing import csv_bytes
from rlwm_lab.errors import NotFound, NotReady
from rlwm_lab.services.downloads.confidential import confidential_zip
from rlwm_lab.services.downloads.names import LIVE_TABLES, recorded
from rlwm_lab.services.erasure.rules import removals
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.results.frames import decompress
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.store.database import Database
from rlwm_lab.tables.results import GroupResult, GroupTable, unpack_report
from rlwm_lab.tables.studies import Study

Download = Iterator[tuple[str, str] | bytes]  # its name and media type, and then its content


def dataset(database: Database, study: Study) -> Dataset:
    """All that was recorded, with the stored analysis and the settings that repeat it."""
    data = StudyData(database, study.id)
    with database.read() as db:
        stored = select(GroupResult.as_of, GroupResult.extent, GroupResult.packed_report)
        found = db.execute(stored.filter_by(study_id=study.id)).first()
        as_of, extent, report = found or (data.as_of, data.extent, None)
        in_order = select(GroupTable).filter_by(study_id=study.id).order_by(GroupTable.name)
        tables, names = db.scalars(in_order).all(), recorded(db, study)
        if report and updates.awaits_results(db, study.id):
            # Later trials belong with the results that are on their way.
            data.as_of, data.extent = as_of, extent
    moment = f"# With the trials received until {data.as_of:%Y-%m-%d %H:%M:%S} UTC\n"
    documents = {
        "settings.toml": moment + data.settings(extent).to_toml(),
        "report.html": report and unpack_report(report),
    }
    return Dataset(
        study.name,
        data={name: data.table(name) for name in names},
        results={table.name: decompress(table.packed) for table in tables},
        documents={name: text.encode() for name, text in documents.items() if text},
        descriptions=data.descriptions(),
    )


def table_file(here: Installation, study: Study, name: str) -> Download:
    """One table, with at least its header."""
    if name in LIVE_TABLES:
        pieces = StudyData(here.database, study.id).table(name)
    else:
        with here.database.read() as db:
            if not (stored := db.get(GroupTable, (study.id, name))):
                raise NotFound("This study has no such table.")
        pieces = iter([decompress(stored.packed)])
    table = Codebook(Dataset(study.name, {})).note(name, pieces)
    if name == "parameters":  # read by now, so that a refit since the wait would show
        with here.database.read() as db:
            if updates.is_refitting(db, study.id):
                raise NotReady
    yield f"{name}.csv", "text/csv"
    yield from csv_bytes(table)


def export_file(here: Installation, study: Study, format: str) -> Download:
    yield f"{format}{FORMATS[format].suffix}", FORMATS[format].media_type
    with here.database.read() as db:
        before = removals(db, study)
    whole = dataset(here.database, study)
    if format == "xlsx":  # they would take most of its time, and a spreadsheet has no use for them
        whole = replace(whole, results={n: t for n, t in whole.results.items() if "draws" not in n})
    yield from download(whole, format)
    with here.database.read() as db:
        if removals(db, study) != before:  # the download breaks off, and is not kept
            raise NotReady


def confidential_file(here: Installation, study: Study) -> Download:
    yield "confidential.zip", "application/zip"
    yield from confidential_zip(here.database, study.id)
