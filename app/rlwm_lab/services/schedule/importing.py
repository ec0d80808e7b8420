"""Reading and storing a list of participants, in a process of its own."""

from collections.abc import Sequence

from rlwm_lab.services.jobs.processes import File, Installation
from rlwm_lab.services.schedule import appointments
from rlwm_lab.services.schedule.entries import Cells, Entry
from rlwm_lab.services.schedule.matching import newcomers
from rlwm_lab.services.schedule.spreadsheet_import import read_list
from rlwm_lab.services.schedule.times import DateOrder
from rlwm_lab.services.studies import covariates, rules
from rlwm_lab.services.studies.arrivals import add_in_turns
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Study

ROWS_AT_ONCE = 25


def import_list(
    here: Installation,
    files: list[File],
    study_id: int,
    defaults: Cells,
    order: DateOrder | None,
    by: str,
) -> str:
    """Add those who are new, so that a list can be imported again as it grows. Says what it did."""
    with here.database.read() as db:
        team = appointments.team_of(db, rules.get(db, study_id))
        names, people = covariates.names(db, study_id), appointments.identities(db, study_id)
    read = read_list(*files[0], team, defaults, order, names)
    contacts = {who.person_id: (who.email, who.phone) for _, who in people}
    new, known = newcomers(read.entries, people)
    completed = [who for _, who in people if contacts[who.person_id] != (who.email, who.phone)]

    def add(db: Db, study: Study, entries: Sequence[Entry]) -> list[Session]:
        sessions = appointments.add(db, study, entries, by=by)
        _fill(db, study, [(entry, entry.invitee.identity) for entry in entries])
        return sessions

    def finish(db: Db, study: Study, _sessions: list[Session]) -> None:
        for who in completed:
            if stored := db.get(Identity, who.person_id):
                stored.email, stored.phone = stored.email or who.email, stored.phone or who.phone
        _fill(db, study, known)

    add_in_turns(here.database, study_id, new, add, finish, ROWS_AT_ONCE)
    said = [
        f"Added {len(new)} of {len(read.entries)}.",
        "The others were there already, and only missing contacts and covariates were filled in."
        * bool(known),
        read.other_columns.describe(),
        f"Sheets not used: {', '.join(read.unused_sheets)}." * bool(read.unused_sheets),
    ]
    return " ".join(filter(None, said))


def _fill(db: Db, study: Study, rows: Sequence[tuple[Entry, Identity]]) -> None:
    given = {(who.person_id, covariates.EVERY_VISIT): entry.covariates for entry, who in rows}
    covariates.put(db, study, given, replace=False)
