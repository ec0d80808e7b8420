"""Storing sessions that were run elsewhere. They are fitted and analysed like the study's own."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import func, select, update

from rlwm.errors import InputError
from rlwm.exports.codebook import describe
from rlwm.trials import COLUMNS, OPTIONAL
from rlwm.variables import GROUP, VISIT
from rlwm.variables.declaration import USUAL
from rlwm.variables.frames import describe_sessions, texts
from rlwm.variables.joining import Whose
from rlwm_lab.domain.covariates import name_of
from rlwm_lab.services.jobs.queue import database_turns, enqueue_fits, prepare
from rlwm_lab.services.labbook import book
from rlwm_lab.services.results.frames import pack
from rlwm_lab.services.studies import covariates
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.services.studies.columns import Sheet, Variables
from rlwm_lab.services.studies.invitations import MAX_VISITS, Invitee, invite_people
from rlwm_lab.store.database import Database, Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Identity, Person, Study
from rlwm_lab.tables.uploads import TrialUpload, UploadedTrials

MAX_PEOPLE_IN_AN_UPLOAD = 5000
MAX_LABEL_CHARACTERS = 100
PEOPLE_AT_ONCE = 10


@dataclass
class Visit:
    participant: str
    number: int
    packed: str


def visits_by_person(trials: pd.DataFrame) -> dict[str, list[Visit]]:
    """Only our own columns are kept: others may hold names or free text."""
    if trials["participant"].nunique() > MAX_PEOPLE_IN_AN_UPLOAD:
        raise InputError(f"Upload at most {MAX_PEOPLE_IN_AN_UPLOAD:,} participants at a time.")
    kept = [name for name in (*COLUMNS[1:], "n_actions", *OPTIONAL) if name in trials]
    by_session = trials.groupby("participant", sort=False)
    labels = by_session[[name for name in ("person", VISIT) if name in trials]].first()
    sessions = describe_sessions(labels, None, ()).table
    numbers = sessions[VISIT] + (sessions[VISIT].min() == 0)  # here they count from 1
    people: dict[str, list[Visit]] = {}
    for (label, theirs), person, number in zip(
        by_session, sessions["person"], numbers, strict=True
    ):
        if len(person) > MAX_LABEL_CHARACTERS or not person.isprintable():
            raise InputError(f"{person!r:.40} is too long or too odd to label a participant.")
        if not (theirs["phase"] == "learning").any():
            raise InputError(f"Participant {label} has no learning trials.")
        if number > MAX_VISITS:
            raise InputError(
                f"Participant {label} is visit {number}, and {MAX_VISITS} is the last."
            )
        people.setdefault(person, []).append(Visit(str(label), number, pack(theirs[kept])))
    return people


def further_columns(
    trials: pd.DataFrame, people: dict[str, list[Visit]], known: Collection[str]
) -> tuple[Sheet, list[Whose | None]]:
    """The files' own columns that have one value a session, with a row for each session."""
    own = [name for name in trials if name == GROUP or not describe("trials", str(name))]
    sessions = trials.groupby("participant", sort=False)[own]
    visits = [(person, visit) for person, theirs in people.items() for visit in theirs]
    steady = sessions.first().loc[[visit.participant for _, visit in visits]]
    columns = [
        (str(name), texts(cells))
        for name, cells in steady.loc[:, sessions.nunique().max() == 1].items()
        # What is the same for everyone describes the software, unless it goes by a known name.
        if cells.nunique() > 1 or name_of(str(name)) in (*USUAL, *known)
    ]
    has_visits = len(visits) > len(people)
    places = [f"Participant {visit.participant}" for _, visit in visits]
    whose: list[Whose | None] = [
        (who, visit.number if has_visits else None) for who, visit in visits
    ]
    return Sheet(columns, places, "."), whose


def require_new(
    db: Db, study_id: int, people: dict[str, list[Visit]], *, keep_labels: bool
) -> None:
    """Other people may have the same labels, if they get new codes. The same trials are refused."""
    ours = Person.study_id == study_id
    codes = {code.lower() for code in db.scalars(select(Person.code).where(ours))}
    again = {label for label in people if keep_labels and label.lower() in codes}
    namesakes = (
        select(Identity.name, UploadedTrials.packed)
        .select_from(Session)
        .join(Session.person)
        .join(Person.identity)
        .join(UploadedTrials, UploadedTrials.session_id == Session.id)
        .where(ours, Identity.name.in_(people))
    )
    for label, packed in db.execute(namesakes.execution_options(yield_per=50)):
        if any(_responses(packed) == _responses(visit.packed) for visit in people[label]):
            again.add(label)
            break
    if again:
        raise InputError(
            f"This study has a participant {min(again)} already. Leave that one out, "
            "or upload into a new study."
        )


def _responses(packed: str) -> list[object]:
    columns = json.loads(packed)
    return [columns[name][1] for name in ("stimulus", "action")]


def store(
    database: Database,
    study_id: int,
    people: dict[str, list[Visit]],
    read: Variables,
    *,
    keep_labels: bool,
    by: str,
) -> None:
    """In short transactions, so that no trial waits. The last one makes all the sessions count."""
    prepare(database)
    with database.write() as db:
        study = studies.get_locked(db, study_id)
        db.add(upload := TrialUpload(study_id=study_id, author=by))
        codes = {label: label for label in people} if keep_labels else _own_codes(db, study, people)
    ids: dict[str, int] = {}
    for labels in database_turns(list(people), PEOPLE_AT_ONCE):
        # A file's label may be a name or a recruitment ID, so it is stored as the person's name.
        invitees = [
            Invitee(
                Identity(name=label), None, codes.get(label, ""), [v.number for v in people[label]]
            )
            for label in labels
        ]
        with database.write() as db:
            sessions = invite_people(db, _still_uploading(db, upload), invitees)
            visits = (visit for label in labels for visit in people[label])
            for session, visit in zip(sessions, visits, strict=True):
                db.add(
                    UploadedTrials(session_id=session.id, upload_id=upload.id, packed=visit.packed)
                )
                book.record(db, session, "uploaded", by=by)
        ids |= {invitee.identity.name: invitee.identity.person_id for invitee in invitees}
    with database.write() as db:
        study = _still_uploading(db, upload)
        theirs = Session.id.in_(select(UploadedTrials.session_id).filter_by(upload_id=upload.id))
        done = update(Session).where(theirs).values(status="complete", learned_at=now())
        stored = db.connection().execute(done.returning(Session.id, Session.person_id)).all()
        present = {person_id for _, person_id in stored}
        covariates.declare(db, study, read.declarations)
        covariates.put(db, study, read.of_people({k: v for k, v in ids.items() if v in present}))
        enqueue_fits(db, study_id, sorted(session_id for session_id, _ in stored))


def _own_codes(db: Db, study: Study, labels: Collection[str]) -> dict[str, str]:
    """A label such as P012 stays the person's if it is free, or it would become somebody else's."""
    taken = set(db.scalars(select(func.upper(Person.code)).filter_by(study_id=study.id)))
    numbers = {label: int(label[1:]) for label in labels if re.fullmatch(r"P\d{3}", label)}
    kept = [
        label for label, n in numbers.items() if n > study.people_numbered and label not in taken
    ]
    study.people_numbered = max([study.people_numbered, *(numbers[label] for label in kept)])
    return {label: label for label in kept}


def _still_uploading(db: Db, upload: TrialUpload) -> Study:
    study = studies.get_locked(db, upload.study_id)
    if not db.scalar(select(TrialUpload.id).filter_by(id=upload.id, study_id=study.id)):
        raise InputError("This upload was removed before it was complete. Upload it again.")
    return study
