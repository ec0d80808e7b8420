"""The one download that can identify people: who is who, and all that anyone typed."""

from collections.abc import Iterator

import pandas as pd
from sqlalchemy import select

from rlwm.common.writing import csv_bytes
from rlwm.exports import zip_bytes
from rlwm_lab.services.results.session_rows import iso
from rlwm_lab.store.database import Database
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.sessions import IN_DATA, Session, SessionDetails
from rlwm_lab.tables.studies import Identity, Person


def confidential_zip(database: Database, study_id: int) -> Iterator[bytes]:
    known = [
        column
        for column in Identity.__table__.c
        if column.name not in ("person_id", "recruitment_mark")
    ]
    people = (
        select(Session.participant, Person.code.label("person"), SessionDetails.completion_code)
        .add_columns(
            *known, SessionDetails.recruitment_study_id, SessionDetails.recruitment_session_id
        )
        .join(Session.person)
        .join(Person.identity)
        .join(Session.details)
    )
    answered = select(Session.participant, Session.questions_version, SessionDetails.answers).join(
        Session.details
    )
    typed = (
        select(Session.participant, Entry.time, Entry.kind, Entry.author, Entry.text)
        .outerjoin(Session, Session.id == Entry.session_id)
        .where(Entry.study_id == study_id, Entry.text != "", Entry.session_id.is_(None) | IN_DATA)
    )
    ours = (Session.study_id == study_id) & IN_DATA
    with database.read() as db:
        key = pd.read_sql(people.where(ours).order_by(Session.id), db.connection())
        answers = [
            (participant, *answer, version)
            for participant, version, given in db.execute(answered.where(ours).order_by(Session.id))
            for answer in given.items()
        ]
        texts = [(who, iso(at), *rest) for who, at, *rest in db.execute(typed.order_by(Entry.id))]
    tables = {
        "key.csv": key,
        "answers.csv": pd.DataFrame(
            answers, columns=["participant", "question", "answer", "questions_version"]
        ),
        "texts.csv": pd.DataFrame(texts, columns=["participant", "time", "kind", "author", "text"]),
    }
    return zip_bytes((name, csv_bytes(table)) for name, table in tables.items())
