"""What an export holds: one run, and the recorded data that it has read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import select

from rlwm.common.writing import csv_bytes
from rlwm.exports import FORMATS, Dataset, download
from rlwm.exports.dataset import Codebook
from rlwm_lab.errors import NotFound, NotReady
from rlwm_lab.services.downloads.confidential import confidential_zip
from rlwm_lab.services.downloads.names import RECORDED, is_recorded, recorded
from rlwm_lab.services.downloads.public import public_dataset
from rlwm_lab.services.erasure.rules import removals
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.results import runs
from rlwm_lab.services.results.frames import as_frame
from rlwm_lab.services.results.study_data import StudyData
from rlwm_lab.store.database import Database
from rlwm_lab.tables.runs import Run, RunTable
from rlwm_lab.tables.studies import Study

Download = Iterator[tuple[str, str] | bytes]  # its name and media type, and then its content


def dataset(database: Database, study: Study, run_id: int | None) -> Dataset:
    """Without a run, all that was recorded. With one, its results and the trials that it read."""
    data, results, report, source = StudyData(database, study.id), {}, "", ""
    with database.read() as db:
        names, settings = recorded(db, study), ""
        if run_id:
            # Looked at after the sessions were read, so that these cannot be the newer.
            run = db.get(Run, run_id)
            present = runs.present_inputs(db, db.get_one(Study, study.id))
            if run is None or present.since(run.inputs).decided:
                raise NotReady
            data.limit_to(run.extent, run.as_of)
            stored = select(RunTable).filter_by(run_id=run_id).order_by(RunTable.name)
            results = {table.name: as_frame(table) for table in db.scalars(stored)}
            settings, report, source = run.settings, runs.report(db, run.id), f"# Run {run.id}\n"
    moment = f"# With the trials received until {data.as_of:%Y-%m-%d %H:%M:%S} UTC\n"
    documents = {
        "settings.toml": moment + source + (settings or data.settings().to_toml()),
        "report.html": report,
    }
    return Dataset(
        study.name,
        data={name: data.table(name) for name in names},
        results=results,
        documents={name: text.encode() for name, text in documents.items() if text},
        descriptions=data.descriptions(),
        variables=data.variables,
    )


def table_file(here: Installation, study: Study, name: str, run_id: int | None) -> Download:
    """One table, with at least its header."""
    if is_recorded(name):
        with here.database.read() as db:
            if name not in (*RECORDED, *recorded(db, study)):
                raise NotFound("This study has no such table.")
        pieces = StudyData(here.database, study.id).table(name)
    elif run_id is None and name == "parameters":
        pieces = iter([])
    else:
        with here.database.read() as db:
            if not (run_id and (stored := db.get(RunTable, (run_id, name)))):
                raise NotFound("This study has no such table.")
        pieces = iter([as_frame(stored)])
    table = Codebook(Dataset(study.name, {})).note(name, pieces)
    yield f"{name}.csv", "text/csv"
    yield from csv_bytes(table)


def export_file(here: Installation, study: Study, format: str, run_id: int | None) -> Download:
    yield f"{format}{FORMATS[format].suffix}", FORMATS[format].media_type
    with _unless_someone_leaves(here.database, study):
        whole = dataset(here.database, study, run_id)
        if format == "xlsx":  # draws would take most of its time, and are of no use in a sheet
            results = {name: rows for name, rows in whole.results.items() if "draws" not in name}
            whole = replace(whole, results=results)
        yield from download(whole, format)


def public_file(here: Installation, study: Study) -> Download:
    yield "public.zip", "application/zip"
    with _unless_someone_leaves(here.database, study):
        yield from download(public_dataset(here.database, study), "csv")


@contextmanager
def _unless_someone_leaves(database: Database, study: Study) -> Iterator[None]:
    """If someone is erased meanwhile, the download breaks off, and is not kept."""
    with database.read() as db:
        before = removals(db, study)
    yield
    with database.read() as db:
        if removals(db, study) != before:
            raise NotReady


def confidential_file(here: Installation, study: Study) -> Download:
    yield "confidential.zip", "application/zip"
    yield from confidential_zip(here.database, study.id)
