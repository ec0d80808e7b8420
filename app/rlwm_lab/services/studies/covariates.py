"""What staff know of each person and visit: the values of a study's variables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlalchemy import ColumnElement, bindparam, delete, insert, select

from rlwm.errors import InputError
from rlwm.variables import VISIT, Variable, parse
from rlwm.variables.declaration import value_text
from rlwm_lab.domain import covariates as allowed
from rlwm_lab.domain.covariates import MAX_VARIABLES, Values
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.studies import variables
from rlwm_lab.store.database import Db
from rlwm_lab.tables.results import Covariate, Declaration
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Person, Study, lock

EVERY_VISIT = 0
_DELETE = delete(Covariate).where(
    *(column == bindparam(column.name) for column in Covariate.__table__.primary_key)
)

Whose = tuple[int, int]  # a person's id, and a visit or EVERY_VISIT


def stored(db: Db, *which: ColumnElement[bool]) -> dict[Whose, Values]:
    """Those of the people that `which` picks."""
    rows = select(Covariate.person_id, Covariate.visit, Covariate.name, Covariate.value)
    found: dict[Whose, Values] = defaultdict(dict)
    for person_id, visit, name, value in db.execute(rows.join(Person).where(*which)):
        found[person_id, visit][name] = value
    return found


def at_visit(found: Mapping[Whose, Values], person_id: int, visit: int) -> Values:
    return found.get((person_id, EVERY_VISIT), {}) | found.get((person_id, visit), {})


def put(db: Db, study: Study, given: Mapping[Whose, Values], *, replace: bool = True) -> list[str]:
    """Set these values, of which an empty one is removed. Returns the names that have changed."""
    known = variables.editable(db, lock(db, study))
    for name, variable in known.items():
        if variable.kind == "category" and not variable.levels:  # its first values are its levels
            typed = [values[name] for values in given.values() if name in values]
            known[name] = allowed.check_declaration(parse(variable, typed).variable)
    before = stored(db, Person.id.in_({person_id for person_id, _ in given}))
    changed = []
    for (person_id, visit), values in given.items():
        old = before[person_id, visit]
        for name, text in values.items():
            value = _as_stored(known.get(name), name, visit, text)
            if value != old.get(name, "") and (replace or name not in old):
                changed.append(
                    {"person_id": person_id, "visit": visit, "name": name, "value": value}
                )
    if not changed:
        return []
    names = sorted({str(row["name"]) for row in changed})
    for name in names:  # so that the values outlast a question of that name
        db.merge(Declaration(study_id=study.id, name=name, variable=known[name]))
    db.connection().execute(_DELETE, changed)
    if rows := [row for row in changed if row["value"]]:
        db.execute(insert(Covariate), rows)
    theirs = Session.person_id.in_({row["person_id"] for row in changed})
    if db.scalar(select(Session.id).where(theirs, Session.status != "invited").limit(1)):
        updates.outdate(db, study.id)
    return names


def _as_stored(variable: Variable | None, name: str, visit: int, typed: str) -> str:
    if variable is None:
        raise InputError(f"This study has no variable {name:.50}. Declare it under Variables.")
    if (variable.of == VISIT) != (visit != EVERY_VISIT):
        raise InputError(f"{name} is the {variable.of}'s. Reload the page to see it as it is now.")
    try:
        return value_text(variable.value(typed))
    except InputError as error:
        raise InputError(
            f'{name} is "{typed:.60}", but {error}. If that is right, allow it under Variables.'
        ) from None


def declare(db: Db, study: Study, declarations: Iterable[Variable]) -> None:
    """A declaration must allow the values that are stored. One that is now a code is kept."""
    known = variables.of_study(db, lock(db, study))
    for new in map(allowed.check_declaration, declarations):
        if (old := known.get(new.name)) == new:
            continue
        if old is None:
            allowed.check_name(new.name)
        db.merge(Declaration(study_id=study.id, name=new.name, variable=new))
        _rewrite(db, study, new)
        if old and old.exported and not new.exported:
            updates.delete_runs(db, study.id)
        elif new.exported:
            updates.outdate(db, study.id)
    if (
        len(variables.declared(db, study.id).keys() - variables.built_in(study.procedure))
        > MAX_VARIABLES
    ):
        raise InputError(f"A study can have at most {MAX_VARIABLES} variables of its own.")


def remove(db: Db, study: Study, name: str) -> None:
    """The declaration and the values. Participants' own answers stay."""
    db.execute(delete(Declaration).filter_by(study_id=lock(db, study).id, name=name))
    _delete_values(db, study, name)
    updates.delete_runs(db, study.id)


def _delete_values(db: Db, study: Study, name: str) -> None:
    people = select(Person.id).filter_by(study_id=study.id)
    db.execute(delete(Covariate).filter_by(name=name).where(Covariate.person_id.in_(people)))


def _rewrite(db: Db, study: Study, variable: Variable) -> None:
    """Spell the stored values as declared, and move them between a person and their visits."""
    name, ours = variable.name, Person.study_id == study.id
    before = {whose: own[name] for whose, own in stored(db, ours, Covariate.name == name).items()}
    visits: dict[int, list[int]] = defaultdict(list)
    if is_of_visits := variable.of == VISIT:
        sessions = select(Session.person_id, Session.visit).filter_by(study_id=study.id)
        for person_id, visit in db.execute(sessions):
            visits[person_id].append(visit)
    after: dict[Whose, str] = {}
    for (person_id, visit), text in before.items():
        try:
            value = value_text(variable.value(text)) or text
            own = ([visit] if visit else visits[person_id]) if is_of_visits else [EVERY_VISIT]
            for number in own:
                if after.setdefault((person_id, number), value) != value:
                    raise InputError("another of their visits has another value")
        except InputError as error:
            code = db.get_one(Person, person_id).code
            raise InputError(
                f'{name} of {code} is "{text}", but {error}. Nothing was changed.'
            ) from None
    if after != before:
        _delete_values(db, study, name)
        rows = [
            {"person_id": person_id, "visit": visit, "name": name, "value": value}
            for (person_id, visit), value in after.items()
        ]
        db.execute(insert(Covariate), rows)
