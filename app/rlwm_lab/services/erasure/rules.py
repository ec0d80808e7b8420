"""Erasing, and keeping enough of a record that no restore undoes it."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, delete, func, or_, select

from rlwm.errors import InputError
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.erasure.discarding import (
    delete_people,
    discard_study,
    discard_upload,
)
from rlwm_lab.services.erasure.names import blank_names
from rlwm_lab.services.jobs.updates import delete_runs
from rlwm_lab.store import ledger
from rlwm_lab.store.database import Db
from rlwm_lab.store.ledger import mark_of
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.erasure import Erasure
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import Estimate, SessionFit, Simulation
from rlwm_lab.tables.safety import IS_OPEN, SafetyAnswer
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Person, Study
from rlwm_lab.tokens import digest


def erase_person(db: Db, person: Person, *, by: Staff | None) -> None:
    """Remove someone with all their visits, and whatever was computed from them with others."""
    study = db.get_one(Study, person.study_id)
    marks = _person_marks(db, study, [person.id])
    if _remove_people(db, study, [person.id]):
        _keep(db, study, Erasure(mark=marks[person.id], person_id=person.id, what="person"))
        audit.record(db, by, "erasure", "one participant", study=study)


def erase_upload(db: Db, study: Study, upload_id: int, person_ids: Collection[int]) -> None:
    for person_id, mark in _person_marks(db, study, person_ids).items():
        _keep(db, study, Erasure(mark=mark, person_id=person_id, what="upload"))
    discard_upload(db, study, upload_id, person_ids)
    if person_ids:
        delete_runs(db, study.id)


def delete_study(db: Db, study: Study, *, by: Staff | None) -> None:
    """Remove a study with its people, its pictures, its rehearsals and its previews."""
    if has_open_safety_answer(db, Study.id == study.id, Study.parent_id == study.id):
        raise InputError(
            "Nothing was deleted, because a safety answer in this study is open. "
            "Record its follow-up first, under Safety answers."
        )
    if discard_study(db, study.id):
        _keep(db, study, Erasure(mark=mark_of(study), what="study"))
        audit.record(db, by, "erasure", "the whole study", study=study)


def delete_names(db: Db, study: Study) -> None:
    """The names and contacts of all its people. Their data stay."""
    blank_names(db, study.id, now())
    _keep(db, study, Erasure(mark=digest(f"names {mark_of(study)} {now()}"), what="names"))
    audit.record(db, None, "erasure", "all names and contacts", study=study)


def has_open_safety_answer(db: Db, *any_of: ColumnElement[bool]) -> bool:
    """The conditions are on sessions or on their studies."""
    answers = select(SafetyAnswer.id).join(Session).join(Study).where(IS_OPEN, or_(*any_of))
    return db.scalar(answers.limit(1)) is not None


def withhold(db: Db, session: Session) -> None:
    """Take someone out of every result and download, while their erasure has to wait."""
    session.person.asked_erasure = True
    theirs = select(Session.id).filter_by(person_id=session.person_id)
    for table in (Job, SessionFit, Estimate, Simulation):
        db.execute(delete(table).where(table.session_id.in_(theirs)))
    delete_runs(db, session.study_id)
    ledger.note(db, withheld_line(session))
    signal(db, Topic.CONTROL, *db.scalars(theirs))


def withheld_line(session: Session) -> ledger.Line:
    erase_by = session.person.erase_by
    return ledger.line("erasure_asked", session, erase_by=erase_by and erase_by.isoformat())


def note_declined(db: Db, session: Session) -> None:
    """So that the database's files are cleared of what has been dropped."""
    mark, study_mark = digest(f"declined {mark_of(session)}"), mark_of(session.study)
    db.merge(Erasure(mark=mark, study_mark=study_mark, study_id=session.study_id, what="declined"))


def erased_count(db: Db, study_id: int) -> int:
    """How many people have been erased from a study, or wait for that."""
    mark = mark_of(db.get_one(Study, study_id))
    erased = select(func.count()).select_from(Erasure).filter_by(study_mark=mark, what="person")
    waiting = select(func.count(Person.id)).filter_by(study_id=study_id, asked_erasure=True)
    return (db.scalar(erased) or 0) + (db.scalar(waiting) or 0)


def removals(db: Db, study: Study) -> tuple[int, int]:
    """It changes whenever people leave a study's data."""
    whole = select(func.count()).where(Erasure.what.in_(("study", "upload")))
    n_whole = db.scalar(whole.where(Erasure.study_mark == mark_of(study))) or 0
    return n_whole, erased_count(db, study.id)


def ledger_line(erasure: Erasure) -> ledger.Line:
    value = {name: getattr(erasure, name) for name in ("study_mark", "person_id", "what")}
    # A kind of its own, which earlier releases pass over. They would delete the whole study.
    kind: ledger.Kind = "names" if erasure.what == "names" else "erasure"
    return ledger.Line(
        kind=kind, id=erasure.study_id, mark=erasure.mark, at=erasure.erased_at, value=value
    )


def apply_again(db: Db, line: ledger.Line) -> bool:
    """Make a restored database honour an erasure. Says whether it found something."""
    is_in_backup = db.get(Erasure, line.mark) is not None
    erasure = db.merge(
        Erasure(mark=line.mark, study_id=line.id, erased_at=line.at, scrubbed=False, **line.value)
    )
    study = db.scalar(select(Study).filter_by(id=erasure.study_id))
    if study is None or mark_of(study) != erasure.study_mark:
        return False
    if erasure.what == "names":
        if not is_in_backup:  # or else its names are ones that were entered afterwards
            blank_names(db, study.id, line.at)
        return not is_in_backup
    if erasure.person_id is None:
        return discard_study(db, study.id)
    is_them = erasure.mark in _person_marks(db, study, [erasure.person_id]).values()
    return is_them and bool(_remove_people(db, study, [erasure.person_id]))


def _keep(db: Db, study: Study, erasure: Erasure) -> None:
    erasure.study_id, erasure.study_mark, erasure.erased_at = study.id, mark_of(study), now()
    db.add(erasure)
    ledger.note(db, ledger_line(erasure))


def _person_marks(db: Db, study: Study, ids: Collection[int]) -> dict[int, str]:
    invited = select(Session.person_id, func.min(Session.created_at)).where(
        Session.person_id.in_(ids)
    )
    rows = db.execute(invited.group_by(Session.person_id))
    return {id_: digest(f"{mark_of(study)} {id_} {invited_at}") for id_, invited_at in rows}


def _remove_people(db: Db, study: Study, ids: Collection[int]) -> list[int]:
    if removed := delete_people(db, ids):
        delete_runs(db, study.id)
    return removed
