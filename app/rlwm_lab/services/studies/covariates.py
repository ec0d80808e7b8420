"""What staff know of each person, for the analysis. A person's group is one of these."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import ColumnElement, delete, insert, select, tuple_

from rlwm.errors import InputError
from rlwm.words import one_spelling
from rlwm_lab.domain.covariates import GROUP, MAX_COVARIATES, Values, check_name, number, value_of
from rlwm_lab.services.jobs.updates import drop_group_results
from rlwm_lab.store.database import Db
from rlwm_lab.tables.results import Covariate
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Person, Study, lock

EVERY_VISIT = 0
_ROWS_AT_ONCE = 500

Whose = tuple[int, int]  # a person's id, and a visit or EVERY_VISIT


def stored(db: Db, which: ColumnElement[bool]) -> dict[Whose, Values]:
    """Those of the people that `which` picks."""
    rows = select(Covariate.person_id, Covariate.visit, Covariate.name, Covariate.value)
    found: dict[Whose, Values] = defaultdict(dict)
    for person_id, visit, name, value in db.execute(rows.join(Person).where(which)):
        found[person_id, visit][name] = value
    return found


def at_visit(found: Mapping[Whose, Values], person_id: int, visit: int) -> Values:
    return found.get((person_id, EVERY_VISIT), {}) | found.get((person_id, visit), {})


def names(db: Db, study_id: int) -> list[str]:
    """Those that have a value, the group first."""
    used = select(Covariate.name).join(Person).filter_by(study_id=study_id).distinct()
    return sorted(db.scalars(used), key=lambda name: (name != GROUP, name))


def labels(db: Db, study_id: int) -> dict[str, list[str]]:
    """The levels of each covariate that is not a number."""
    used = select(Covariate.name, Covariate.value).join(Person).filter_by(study_id=study_id)
    found: dict[str, list[str]] = defaultdict(list)
    for name, value in db.execute(used.distinct()):
        found[name].append(value)
    return {
        name: sorted(values)
        for name, values in found.items()
        if name == GROUP or None in map(number, values)
    }


def put(db: Db, study: Study, given: Mapping[Whose, Values], *, replace: bool = True) -> list[str]:
    """Set these values, of which an empty one is removed. Returns the names that have changed."""
    if not any(given.values()):
        return []
    before = stored(db, Person.study_id == lock(db, study).id)
    new = {
        (*whose, name): value_of(name, typed)
        for whose, values in given.items()
        for name, typed in values.items()
        if replace or name not in before.get(whose, {})
    }
    old = {(*whose, n): value for whose, values in before.items() for n, value in values.items()}
    _spell_alike(new, {key: value for key, value in old.items() if key not in new})
    changed = {key: value for key, value in new.items() if value != old.get(key, "")}
    in_use = {name for *_, name in old}
    added = {check_name(name) for name in {name for *_, name in changed} - in_use}
    if len(in_use | added) > MAX_COVARIATES:
        raise InputError(f"A study can have at most {MAX_COVARIATES} covariates.")
    if any(name == GROUP and visit for _, visit, name in changed):
        raise InputError(
            "A group is a person's, so it cannot differ between visits. "
            "Give what does differ another name, such as phase_of_treatment."
        )
    _write(db, changed, [key for key in changed if key in old])
    with_data = (
        select(Session.person_id).filter_by(study_id=study.id).where(Session.status != "invited")
    )
    if {person_id for person_id, *_ in changed}.intersection(db.scalars(with_data)):
        drop_group_results(db, study.id)
    return sorted({name for *_, name in changed})


def of_visits(person_id: int, visits: Mapping[int, Values]) -> dict[Whose, Values]:
    """What is given visit by visit. A group is the person's, unless it differs between them."""
    groups = {
        values[GROUP].casefold(): values[GROUP] for values in visits.values() if GROUP in values
    }
    given = {(person_id, visit): dict(values) for visit, values in visits.items()}
    for values in given.values():
        if (label := values.pop(GROUP, "")) and len(groups) > 1:
            values["visit_group"] = label
    if len(groups) == 1:
        given.setdefault((person_id, EVERY_VISIT), {})[GROUP] = groups.popitem()[1]
    return given


_Key = tuple[int, int, str]


def _spell_alike(new: dict[_Key, str], staying: dict[_Key, str]) -> None:
    """Labels that differ only in letter case are one, spelled as the study spells it."""
    known = {(name, value.casefold()): value for (*_, name), value in staying.items()}
    typed: dict[str, list[str]] = defaultdict(list)
    for (*_, name), value in new.items():
        typed[name].append(value)
    commonest = {name: one_spelling(values) for name, values in typed.items()}
    for key, value in new.items():
        new[key] = known.get((key[2], value.casefold()), commonest[key[2]][value])


def _write(db: Db, changed: dict[_Key, str], replaced: list[_Key]) -> None:
    columns = tuple_(Covariate.person_id, Covariate.visit, Covariate.name)
    for start in range(0, len(replaced), _ROWS_AT_ONCE):
        batch = replaced[start : start + _ROWS_AT_ONCE]
        theirs = Covariate.person_id.in_({key[0] for key in batch})  # SQLite needs it for the index
        db.execute(delete(Covariate).where(theirs, columns.in_(batch)))
    if rows := [
        {"person_id": person_id, "visit": visit, "name": name, "value": value}
        for (person_id, visit, name), value in changed.items()
        if value
    ]:
        db.execute(insert(Covariate), rows)
