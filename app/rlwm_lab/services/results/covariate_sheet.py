"""A study's covariates as a sheet: to edit on a page, or to fill from a file."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select

from rlwm.errors import InputError
from rlwm.words import could_be_thousands, counted, fold, listing
from rlwm_lab.domain.covariates import GROUP, Sifted, Values, name_of, sift
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.studies import covariates
from rlwm_lab.services.studies.covariates import EVERY_VISIT, Whose
from rlwm_lab.services.studies.rules import note_change
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import IN_DATA, Session, SessionDetails
from rlwm_lab.tables.studies import Identity, Person, Study

MAX_FILE_BYTES = 5_000_000
MAX_ROWS = 20_000
# In the order in which they are preferred.
KEYS = ("participant", "person", "code", "participant_id", "subject", "id", "email", "name")


@dataclass(frozen=True)
class Line:
    whose: Whose
    label: str
    values: Values
    otherwise: Values  # what holds where a value is empty: the person's, or their own answer


def columns(db: Db, study: Study) -> list[str]:
    asked = [one.name for one in study.procedure.questions if one.kind != "text"]
    return list(dict.fromkeys([GROUP, *covariates.names(db, study.id), *asked]))


def lines(db: Db, study: Study, start: int, limit: int) -> list[list[Line]]:
    """For each person a line, and below it one for each visit if there are several."""
    theirs = select(Session.person_id).filter_by(study_id=study.id).where(IN_DATA).distinct()
    ids = db.scalars(theirs.order_by(Session.person_id).offset(start).limit(limit)).all()
    found = covariates.stored(db, Person.id.in_(ids))
    sessions = (
        select(Person.id, Person.code, Session.visit, SessionDetails.answers)
        .select_from(Session)
        .join(Session.person)
        .join(Session.details)
        .where(Person.id.in_(ids))
    )
    visits: dict[tuple[int, str], dict[int, Values]] = defaultdict(dict)
    for id_, code, visit, answers in db.execute(sessions.order_by(Person.id, Session.visit)):
        visits[id_, code][visit] = answers
    people = []
    for (id_, code), answered in visits.items():
        own = found[id_, EVERY_VISIT]
        each = [
            Line((id_, visit), f"visit {visit}", found[id_, visit], answers | own)
            for visit, answers in answered.items()
        ]
        is_one = len(each) == 1 and not each[0].values
        first = Line((id_, EVERY_VISIT), code, own, each[0].otherwise if is_one else {})
        people.append([first] if is_one else [first, *each])
    return people


def cells(values: Mapping[Whose, Values]) -> list[tuple[Whose, str, str]]:
    return [(whose, *cell) for whose, theirs in values.items() for cell in theirs.items()]


def overwritten(
    db: Db, study: Study, given: Mapping[Whose, Values]
) -> list[tuple[Whose, str, str]]:
    """The present `cells` that these would replace."""
    present = cells(covariates.stored(db, Person.study_id == study.id))
    return [(whose, name, value) for whose, name, value in present if name in given.get(whose, ())]


def require_unambiguous(given: Mapping[Whose, Values]) -> None:
    """For values that were typed. In a file, the rest of the column tells what a mark means."""
    for _, name, typed in cells(given):
        if name != GROUP and could_be_thousands(typed):
            raise InputError(
                f"{name} is {typed}, which could be thousands or have decimals. Write it as "
                f"{re.sub('[.,]', '', typed)} or as {typed}0."
            )


def edit(db: Db, study: Study, given: Mapping[Whose, Values], *, by: str) -> list[str]:
    ours = set(db.scalars(select(Person.id).filter_by(study_id=study.id)))
    changed = covariates.put(db, study, {k: v for k, v in given.items() if k[0] in ours})
    note_change(db, study, f"covariates: {', '.join(changed)}" * bool(changed), by=by)
    return changed


def remove(db: Db, study: Study, name: str, *, by: str) -> None:
    everyone = covariates.stored(db, Person.study_id == study.id)
    edit(db, study, {whose: {name: ""} for whose in everyone}, by=by)


@dataclass(frozen=True)
class Sheet:
    rows: list[int]  # their numbers in the file
    keys: list[str]
    visits: list[str]
    sifted: Sifted


def read(_here: Installation, name: str, content: bytes, known: list[str]) -> Sheet:
    from rlwm.reading import read_table  # in a process of its own, with pandas

    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 10**6} MB.")
    table = read_table(name, content=content, expected=[*KEYS, "visit", GROUP, "age", *known])
    if not 1 <= len(table) <= MAX_ROWS:
        raise InputError(f"{name} must have 1 to {MAX_ROWS:,} rows below its header.")
    by_heading = {str(heading): column.tolist() for heading, column in table.items()}
    headings = {name_of(heading): heading for heading in by_heading}
    keys = [by_heading.pop(headings[key]) for key in KEYS if key in headings]
    if not keys:
        raise InputError(
            f"{name} needs a column headed participant, with each one's code. "
            f"Its header has: {', '.join(by_heading):.200}"
        )
    visits = by_heading.pop(headings["visit"]) if "visit" in headings else [""] * len(table)
    sifted = sift(by_heading, known, are_meant=True)
    if not sifted.kept:
        raise InputError(f"{name} has no column that can be a covariate. {sifted.describe()}")
    return Sheet(table.index.tolist(), keys[0], visits, sifted)


def fill(db: Db, study: Study, sheet: Sheet, *, by: str) -> str:
    """An empty cell changes nothing. Returns what was done, in words."""
    index = _index(db, study)
    by_person: dict[int, dict[int, Values]] = defaultdict(dict)
    unknown = []
    for at, (row, key, visit) in enumerate(zip(sheet.rows, sheet.keys, sheet.visits, strict=True)):
        matches = next((m for m in (one.get(key.strip().casefold()) for one in index) if m), None)
        if not (matches := matches or index[-1].get(fold(key))):
            unknown.append(row)
            continue
        if len(matches) > 1:
            raise InputError(f"Row {row} fits several participants. Use their codes.")
        if not re.fullmatch(r"([1-9]\d{0,2})?", visit.strip()):
            raise InputError(f'Row {row}: the visit is "{visit:.20}", but it must be a number.')
        [(person_id, of_label)] = matches
        number, values = int(visit.strip() or of_label), sheet.sifted.row(at)
        if by_person[person_id].setdefault(number, values) != values:
            raise InputError(f"Row {row} gives other values for a participant of an earlier row.")
    if not by_person:
        raise InputError("No row has the code, name or e-mail address of a participant here.")
    given: dict[Whose, Values] = {}
    for person_id, visits in by_person.items():
        if len(visits) > 1 and EVERY_VISIT in visits:  # P001 beside P001-v2 is the first visit
            visits[1] = visits.pop(EVERY_VISIT) | visits.get(1, {})
        given |= covariates.of_visits(person_id, visits)
    edit(db, study, given, by=by)
    rows = listing([*unknown[:10], *["more"] * (len(unknown) > 10)])
    lost = f" Rows that fit nobody here: {rows}." * bool(unknown)
    return f"Read for {counted(len(by_person), 'participant')}. {sheet.sifted.describe()}{lost}"


def _index(db: Db, study: Study) -> list[dict[str, set[Whose]]]:
    """Who is meant by a code or a session's label, by an e-mail address, and by a name."""
    codes, emails, names = index = [defaultdict[str, set[Whose]](set) for _ in range(3)]
    people = (
        select(
            Person.id,
            Person.code,
            Identity.email,
            Identity.name,
            Session.participant,
            Session.visit,
        )
        .select_from(Session)
        .join(Session.person)
        .join(Person.identity)
        .where(Session.study_id == study.id, IN_DATA)
    )
    for id_, code, email, name, label, visit in db.execute(people):
        codes[code.casefold()].add((id_, EVERY_VISIT))
        emails[email.casefold()].add((id_, EVERY_VISIT))
        names[fold(name)].add((id_, EVERY_VISIT))
        if label != code:
            codes[label.casefold()].add((id_, visit))
    return [{key: whose for key, whose in one.items() if key} for one in index]
