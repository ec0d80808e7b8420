"""Assigning people to arms and orders."""

from collections import Counter
from datetime import timedelta
from random import SystemRandom

from sqlalchemy import ColumnElement, func, select

from rlwm.errors import InputError
from rlwm.variables import GROUP
from rlwm_lab.domain.allocation import Allocation, Drawn
from rlwm_lab.services.pictures.library import require_playable
from rlwm_lab.services.studies import covariates, rules
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Assignment, Person, Study

PLACE_HELD_FOR = timedelta(hours=2)
_LOCK_OF_ASSIGNING = 17_002


def set_allocation(db: Db, study: Study, allocation: Allocation, *, by: str) -> None:
    assigned = stored(db, Person.study_id == study.id).values()
    used = {assignment.arm for assignment in assigned} - {""}
    if lost := used - set(allocation.arms):
        raise InputError(f'People are in the arm "{min(lost)}", so it must stay.')
    if any(
        assignment.visits and set(assignment.visits) != set(allocation.visit_conditions)
        for assignment in assigned
    ):
        raise InputError("People have their order of conditions by visit, so those must stay.")
    rules.change_procedure(db, study, by=by, allocation=allocation)
    require_playable(db, study)


def stored(db: Db, which: ColumnElement[bool]) -> dict[int, Drawn]:
    """By person, of the people that `which` picks."""
    return dict(
        db.execute(select(Assignment.person_id, Assignment.drawn).join(Person).where(which)).all()
    )


def assign(db: Db, study: Study, person_id: int) -> Drawn:
    """What they have, drawn now if they are yet to begin their first visit."""
    allocation = study.procedure.allocation
    if not (allocation.columns() or study.design.conditions):
        return Drawn()
    # SQLite has one writer. The study's row would do, but staff lock it before sessions' rows.
    if db.get_bind().dialect.name == "postgresql":
        db.execute(select(func.pg_advisory_xact_lock(_LOCK_OF_ASSIGNING, study.id)))
    if held := db.get(Assignment, person_id):
        return held.drawn
    if not is_new(db, person_id):
        return Drawn()
    known = covariates.stored(db, Person.id == person_id) if allocation.by_group else {}
    stratum = covariates.at_visit(known, person_id, 1).get(GROUP, "")
    others = (
        select(Assignment.drawn).join(Person).where(Person.study_id == study.id, _holds_place())
    )
    if allocation.by_group:
        others = others.where(Assignment.stratum == stratum)
    drawn = allocation.draw(SystemRandom(), study.design, db.scalars(others).all())
    db.add(Assignment(person_id=person_id, stratum=stratum, drawn=drawn))
    return drawn


def is_new(db: Db, person_id: int) -> bool:
    """An arm given later would label visits that were done without it."""
    begun = select(Session.id).filter_by(person_id=person_id).where(Session.status != "invited")
    return db.scalar(begun.limit(1)) is None


def _holds_place() -> ColumnElement[bool]:
    """Not those who withdrew, or who left their first visit before the end of its learning."""
    is_silent = (Session.status == "running") & (Session.active_at < now() - PLACE_HELD_FOR)
    did_not_come = (Session.status == "invited") & Appointment.no_show
    gave_up = (Session.status == "stopped") | is_silent | did_not_come
    dropped_out = (Session.status == "withdrawn") | (
        (Session.visit == 1) & Session.learned_at.is_(None) & gave_up
    )
    theirs = select(Session.id).outerjoin(Appointment).where(Session.person_id == Person.id)
    return ~theirs.where(dropped_out).exists()


def tally(db: Db, study: Study) -> list[tuple[str, Drawn, int, int]]:
    """For each group and assignment, how many hold a place and how many have dropped out."""
    rows = select(Assignment.stratum, Assignment.drawn, _holds_place()).join(Person)
    counts = Counter(
        (stratum, drawn, bool(holds))
        for stratum, drawn, holds in db.execute(rows.where(Person.study_id == study.id))
    )
    cells = sorted({key[:2] for key in counts})
    return [(*cell, counts[*cell, True], counts[*cell, False]) for cell in cells]


def shown_to(db: Db, study: Study, person_id: int, role: str) -> Drawn | None:
    if study.procedure.allocation.is_hidden and role != "pi":
        return None
    return stored(db, Person.id == person_id).get(person_id)


def hides_screen(study: Study, role: str) -> bool:
    """Where the condition sets the task, its instructions, pictures and feedback give it away."""
    allocation = study.procedure.allocation
    return allocation.is_hidden and role != "pi" and allocation.sets_task(study.design)
