"""Previewing and storing a list of participants, in a process of its own.

Every row is checked first. People are then added a few at a time, so that no trial waits. If that
is interrupted, importing the list again adds the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from sqlalchemy import select

from rlwm.errors import InputError
from rlwm_lab.domain.preview import Choices, Preview
from rlwm_lab.services.jobs.processes import File, Installation
from rlwm_lab.services.jobs.queue import database_turns
from rlwm_lab.services.schedule import appointments, spreadsheet_import
from rlwm_lab.services.schedule.entries import Cells, Entry
from rlwm_lab.services.schedule.matching import newcomers
from rlwm_lab.services.schedule.times import DateOrder
from rlwm_lab.services.studies import covariates, invitations, rules, variables
from rlwm_lab.services.studies.columns import Variables
from rlwm_lab.store.database import Db
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Person, Study

ROWS_AT_ONCE = 25


@dataclass(frozen=True)
class ListOptions:
    """`defaults` fill empty cells. With `moves`, the list also moves appointments that exist."""

    defaults: Cells
    order: DateOrder | None
    moves: bool


@dataclass
class _Row:
    """`who` is the person, who has no id yet if they are new."""

    place: str
    entry: Entry
    who: Identity
    outcome: str = "New"
    books: int | None = None  # the id of a known person's session that gets the appointment

    @property
    def is_new(self) -> bool:
        return self.who is self.entry.invitee.identity


def import_list(
    here: Installation,
    files: list[File],
    study_id: int,
    options: ListOptions,
    choices: Choices,
    by: str,
) -> Preview | str:
    """The preview or, once the list is stored, a notice."""
    with here.database.read() as db:
        study = rules.get(db, study_id)
        team, known = appointments.team_of(db, study), variables.editable(db, study)
        listed = spreadsheet_import.read_list(
            *files[0], team, options.defaults, options.order, choices
        )
        sheet, preview = listed.sheet, Preview(spreadsheet_import.ROLES, doubts=listed.problems)
        rows = [] if listed.problems else _match(db, study, sheet.places, listed.entries, options)
        new = [row for row in rows if row.is_new]
        try:
            invitations.require_free(db, study, [row.entry.invitee.code for row in new])
            for row in rows:
                if row.entry.booking and (row.books or row.is_new):
                    appointments.require_coming(row.entry.booking, row.who.name or row.place)
        except InputError as error:
            preview.doubts.append(str(error))
    first_row = {row.who: row.place for row in reversed(rows)}
    owners = [first_row[row.who] for row in rows] or sheet.places
    read = Variables(
        sheet, [(o, None) for o in owners], dict.fromkeys(owners, (1,)), known, choices
    )
    preview.columns = [column or read.column(place) for place, column in enumerate(listed.columns)]
    _describe(preview, rows, len(new), sheet.other_sheets)
    if not choices.store or preview.all_doubts:
        return preview
    with here.database.write() as db:
        covariates.declare(db, rules.get(db, study_id), read.declarations)
    for batch in database_turns(rows, ROWS_AT_ONCE):
        with here.database.write() as db:
            study = rules.get_locked(db, study_id)
            ids = {first_row[row.who]: id_ for row, id_ in _store(db, study, batch, by)}
            covariates.put(db, study, read.of_people(ids), replace=False)
    return f"Added {len(new)} of {len(rows)}."


def _match(
    db: Db, study: Study, places: Sequence[str], entries: Sequence[Entry], options: ListOptions
) -> list[_Row]:
    people = appointments.identities(db, study.id)
    codes = {who: code for code, who in people}
    known = {id(entry): who for entry, who in newcomers(entries, people)[1]}
    first_visits = select(Session.person_id, Session.id, Appointment.starts_at).outerjoin(
        Appointment
    )
    first_visits = first_visits.where(Session.study_id == study.id, Session.visit == 1)
    bookable = {
        row[0]: row[1:] for row in db.execute(first_visits.where(Session.status == "invited"))
    }
    rows = []
    for place, entry in zip(places, entries, strict=True):
        rows.append(row := _Row(place, entry, known.get(id(entry), entry.invitee.identity)))
        if row.who in codes:
            row.outcome = f"Is {codes[row.who]}"
            session_id, starts_at = bookable.get(row.who.person_id, (None, None))
            if session_id and entry.booking and entry.booking.starts_at != starts_at:
                row.books = session_id if options.moves or not starts_at else None
                booked = "is moved" if starts_at else "is booked"
                row.outcome += f", and {booked if row.books else 'keeps their other appointment'}"
        elif not row.is_new:
            row.outcome = "Repeats an earlier row"
    return rows


def _describe(preview: Preview, rows: Sequence[_Row], n_new: int, unused: Sequence[str]) -> None:
    if rows:
        n_unnamed = sum(not row.who.name for row in rows)
        n_booked = sum(bool(row.entry.booking) for row in rows)
        preview.summary = (
            f"Rows: {len(rows):,}. New people: {n_new:,}. With an appointment: {n_booked:,}. "
            f"Without a name: {n_unnamed:,}."
        )
    if n_new < len(rows):
        preview.summary += " Those who are here already only get what they lack."
    if unused:
        preview.summary += f" Sheets not used: {', '.join(unused)}."
    preview.header = ["Row", "Name", "Contact", "Appointment, on their clock", "In this study"]
    preview.rows = [
        (
            row.place.rpartition(" ")[2],
            row.who.name or row.entry.invitee.code,
            row.who.email or row.who.phone,
            f"{booking.starts_at.astimezone(ZoneInfo(booking.time_zone)):%a %d %b %Y, %H:%M} "
            f"{booking.time_zone}"
            if (booking := row.entry.booking)
            else "",
            row.outcome,
        )
        for row in rows
    ]


def _store(db: Db, study: Study, rows: Sequence[_Row], by: str) -> list[tuple[_Row, int]]:
    """Gives each row with its person's id. Someone who was erased meanwhile is passed over."""
    new = [row for row in rows if row.is_new]
    appointments.add(db, study, [row.entry for row in new], by=by)
    stored = [(row, row.who.person_id) for row in new]
    for row in rows:
        person = db.get(Person, row.who.person_id)
        if row.is_new or person is None or person.asked_erasure:
            continue
        for field in ("name", "email", "phone"):
            filled = getattr(person.identity, field) or getattr(row.entry.invitee.identity, field)
            setattr(person.identity, field, filled)
        session = db.get(Session, row.books, with_for_update=True) if row.books else None
        if session and session.status == "invited" and row.entry.booking:
            appointments.schedule(db, session, row.entry.booking, by=by)
        stored.append((row, person.id))
    return stored
