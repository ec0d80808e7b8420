"""Storing sessions that were run elsewhere. They are fitted and analysed like the study's own."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import select

from rlwm.errors import InputError
from rlwm.exports.codebook import describe
from rlwm.trials import COLUMNS, OPTIONAL
from rlwm_lab.domain.covariates import GROUP, USUAL, Sifted, Values, name_of, sift
from rlwm_lab.services.jobs.queue import enqueue_fits, prepare
from rlwm_lab.services.labbook import book
from rlwm_lab.services.results.frames import pack
from rlwm_lab.services.studies import covariates
from rlwm_lab.services.studies.arrivals import add_in_turns
from rlwm_lab.services.studies.covariates import EVERY_VISIT
from rlwm_lab.services.studies.invitations import Invitee, invite_people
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
    number: int
    covariates: Values
    packed: str


def covariates_in(trials: pd.DataFrame, known: Collection[str]) -> Sifted:
    """Among the file's own columns, those with one value a session. Each has a row a session."""
    own = [name for name in trials if name == GROUP or not describe("trials", str(name))]
    sessions = trials.groupby("participant", sort=False)[own]
    steady = sessions.first().loc[:, sessions.nunique().max() == 1]
    # What is the same for everyone describes the software, unless it goes by a known name.
    return sift(
        {
            str(name): cells.astype("str").fillna("").tolist()
            for name, cells in steady.items()
            if cells.nunique() > 1 or name_of(str(name)) in (*USUAL, *known)
        },
        known,
    )


def visits_by_person(trials: pd.DataFrame, found: Sifted) -> dict[str, list[Visit]]:
    """Only our own columns and the covariates are kept: others may hold names or free text."""
    if trials["participant"].nunique() > MAX_PEOPLE_IN_AN_UPLOAD:
        raise InputError(f"Upload at most {MAX_PEOPLE_IN_AN_UPLOAD:,} participants at a time.")
    kept = [name for name in (*COLUMNS[1:], "n_actions", *OPTIONAL) if name in trials]
    people: dict[str, list[Visit]] = {}
    for at, (label, theirs) in enumerate(trials.groupby("participant", sort=False)):
        person = _same_throughout(theirs, "person") or str(label)
        if len(person) > MAX_LABEL_CHARACTERS or not person.isprintable():
            raise InputError(f"{person!r:.40} is too long or too odd to label a participant.")
        if not (theirs["phase"] == "learning").any():
            raise InputError(f"Participant {label} has no learning trials.")
        visits, stated = people.setdefault(person, []), _same_throughout(theirs, "visit")
        number = int(stated) if re.fullmatch("[1-9][0-9]?", stated) else len(visits) + 1
        if number in (visit.number for visit in visits):
            raise InputError(f"Person {person} has visit {number} twice.")
        visits.append(Visit(number, found.row(at), pack(theirs[kept])))
    return people


def _same_throughout(trials: pd.DataFrame, column: str) -> str:
    values = trials[column].dropna().unique() if column in trials else []
    return str(values[0]) if len(values) == 1 else ""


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
    database: Database, study_id: int, people: dict[str, list[Visit]], *, keep_labels: bool, by: str
) -> None:
    """A file's label may be a name or a recruitment ID, so it is stored as the person's name."""
    upload = TrialUpload(study_id=study_id, author=by)  # it is listed once it has sessions
    given: dict[covariates.Whose, Values] = {}

    def add(db: Db, study: Study, labels: Sequence[str]) -> list[Session]:
        db.add(upload)
        invitees = [
            Invitee(
                Identity(name=label),
                code=label if keep_labels else "",
                visits=[visit.number for visit in people[label]],
            )
            for label in labels
        ]
        sessions = invite_people(db, study, invitees)
        visits = (visit for label in labels for visit in people[label])
        for session, visit in zip(sessions, visits, strict=True):
            session.status, session.learned_at = "complete", now()
            db.add(UploadedTrials(session_id=session.id, upload_id=upload.id, packed=visit.packed))
            book.record(db, session, "uploaded", by=by)
        for label, invitee in zip(labels, invitees, strict=True):
            is_only = len(people[label]) == 1
            theirs = {EVERY_VISIT if is_only else v.number: v.covariates for v in people[label]}
            given.update(covariates.of_visits(invitee.identity.person_id, theirs))
        return sessions

    def finish(db: Db, study: Study, sessions: list[Session]) -> None:
        covariates.put(db, study, given)
        enqueue_fits(db, study.id, [session.id for session in sessions])

    prepare(database)
    add_in_turns(database, study_id, list(people), add, finish, PEOPLE_AT_ONCE)
