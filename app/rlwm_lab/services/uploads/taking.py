"""Reading an upload, and storing it if asked, in a process of its own."""

from typing import Any

from rlwm.reading import Options, Upload, column_pairs, read_files
from rlwm.trials import COLUMNS
from rlwm_lab.services.jobs.processes import File, Installation
from rlwm_lab.services.results.frames import rows_of
from rlwm_lab.services.studies import covariates
from rlwm_lab.services.uploads import rules
from rlwm_lab.services.uploads.choices import Choices

ROWS_SHOWN = 8


def take(
    here: Installation, files: list[File], study_id: int, chosen: Choices, by: str
) -> dict[str, Any]:
    """Says what was understood."""
    options = Options(
        column_pairs(_listed(chosen.columns)),
        chosen.rt_unit or None,
        _listed(chosen.keys),
        _listed(chosen.learning_phases),
        chosen.practice_blocks,
    )
    reading = read_files([Upload(*file) for file in files], options)
    with here.database.read() as db:
        known = covariates.names(db, study_id)
    found = rules.covariates_in(reading.trials, known)
    people = rules.visits_by_person(reading.trials, found)
    with here.database.read() as db:
        rules.require_new(db, study_id, people, keep_labels=chosen.keep_labels)
    if chosen.store:
        rules.store(here.database, study_id, people, keep_labels=chosen.keep_labels, by=by)
    return {
        "understood": f"{reading.describe()}\n{found.describe()}".strip(),
        "rows": rows_of(reading.trials[list(COLUMNS)].head(ROWS_SHOWN)),
        "n_people": len(people),
    }


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]
