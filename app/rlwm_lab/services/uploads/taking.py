"""Previewing an upload, and storing it if asked, in a process of its own."""

from contextlib import suppress

from rlwm.common.words import comma_separated
from rlwm.errors import Doubt, InputError
from rlwm.reading import USUAL, Options, Upload, column_pairs, read_files, read_table
from rlwm.trials import COLUMNS
from rlwm.variables import VISIT
from rlwm_lab.domain.preview import VARIABLE_ROLES, Choices, Preview
from rlwm_lab.services.jobs.processes import File, Installation
from rlwm_lab.services.results.frames import rows_of
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.services.studies import variables
from rlwm_lab.services.studies.columns import Variables
from rlwm_lab.services.uploads import rules
from rlwm_lab.services.uploads.choices import ReadingChoices

ROWS_SHOWN = 8


def take(
    here: Installation,
    files: list[File],
    study_id: int,
    chosen: ReadingChoices,
    choices: Choices,
    by: str,
) -> Preview | str:
    """The preview or, once the trials are stored, a notice."""
    with here.database.read() as db:
        study = studies.get(db, study_id)
        known, visit = variables.editable(db, study), variables.of_study(db, study)[VISIT]
    preview = Preview(VARIABLE_ROLES, has_visits=True, parts=dict.fromkeys(USUAL, ""))
    options = Options(
        column_pairs(comma_separated(chosen.columns)) | chosen.parts,
        chosen.rt_unit or None,
        comma_separated(chosen.keys),
        comma_separated(chosen.learning_phases),
        chosen.practice_blocks,
        choices.visits or visit.levels,
    )
    try:
        reading = read_files([Upload(*file) for file in files], options)
    except InputError as error:
        for name, content in files[:1]:  # the menus need the headings, if the file has any
            with suppress(InputError):
                preview.headings = list(read_table(name, content=content, expected=USUAL).columns)
        if not preview.headings and not isinstance(error, Doubt):
            raise
        preview.doubts.append(str(error))
        return preview
    people = rules.visits_by_person(reading.trials)
    sheet, whose = rules.further_columns(reading.trials, people, known)
    visits = {label: [its_visit.number for its_visit in own] for label, own in people.items()}
    read = Variables(sheet, whose, visits, known, choices)
    preview.columns = [read.column(place) for place in range(len(sheet.columns))]
    preview.summary, preview.header = reading.describe(), COLUMNS
    preview.rows = [
        list(row.values()) for row in rows_of(reading.trials[list(COLUMNS)][:ROWS_SHOWN])
    ]
    preview.headings = list(dict.fromkeys(name for file in reading.files for name in file.header))
    preview.parts = {**preview.parts, **reading.files[0].columns}
    preview.has_visits = bool(choices.visits) or any(len(own) > 1 for own in visits.values())
    with here.database.read() as db:
        rules.require_new(db, study_id, people, keep_labels=chosen.keep_labels)
    if not choices.store or preview.all_doubts:
        return preview
    if (names := reading.visit_names) and not visit.levels:
        read.declarations.append(visit.changed(levels=names))
    elif names and [*visit.levels[: len(names)]] != names[: len(visit.levels)]:
        raise InputError(f"This study's visits are {', '.join(visit.levels)}, in that order.")
    rules.store(here.database, study_id, people, read, keep_labels=chosen.keep_labels, by=by)
    return f"Stored. Participants being fitted: {len(people):,}."
