"""A study's covariates as a sheet, to edit on a page."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select

from rlwm.common.words import could_be_thousands
from rlwm.errors import InputError
from rlwm.variables import VISIT, Variable, parse
from rlwm_lab.domain.covariates import Values
from rlwm_lab.services.studies import covariates, variables
from rlwm_lab.services.studies.covariates import EVERY_VISIT, Whose
from rlwm_lab.services.studies.rules import note_change
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import IN_DATA, Session, SessionDetails
from rlwm_lab.tables.studies import Person, Study


@dataclass(frozen=True)
class Line:
    """A visit. The first of a person's lines also has the variables that are the person's."""

    person_id: int
    code: str
    visit: int
    values: Values
    answers: Values  # the participant's own, which hold where a value is empty

    def whose(self, variable: Variable) -> Whose:
        return self.person_id, self.visit if variable.of == VISIT else EVERY_VISIT


def columns(db: Db, study: Study) -> list[Variable]:
    """Scores are computed, so they are here only if staff have given values of their own."""
    scores = set(variables.score_names(study.procedure)) - set(_values(db, study))
    return [
        variable for name, variable in variables.editable(db, study).items() if name not in scores
    ]


def lines(db: Db, study: Study, start: int, limit: int) -> list[list[Line]]:
    """By person."""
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
    people = defaultdict(list)
    for id_, code, visit, answers in db.execute(sessions.order_by(Person.id, Session.visit)):
        people[id_].append(Line(id_, code, visit, covariates.at_visit(found, id_, visit), answers))
    return list(people.values())


def cells(db: Db, *person_ids: int) -> list[tuple[Whose, str, str]]:
    found = covariates.stored(db, Person.id.in_(person_ids))
    return [(whose, *cell) for whose, theirs in found.items() for cell in theirs.items()]


def suspects(db: Db, study: Study) -> dict[str, list[str]]:
    """The stored numbers that look like a code for missing, where no range speaks for them."""
    known = variables.editable(db, study)
    return {
        name: parse(known[name], texts, ".").suspects
        for name, texts in _values(db, study).items()
        if known[name].kind == "number" and not known[name].range_in_words()
    }


def _values(db: Db, study: Study) -> dict[str, list[str]]:
    found = defaultdict(list)
    for values in covariates.stored(db, Person.study_id == study.id).values():
        for name, text in values.items():
            found[name].append(text)
    return found


def edit(db: Db, study: Study, given: Mapping[Whose, Values], *, by: str) -> list[str]:
    ours = set(db.scalars(select(Person.id).filter_by(study_id=study.id)))
    given = {whose: values for whose, values in given.items() if whose[0] in ours}
    changed, known = covariates.put(db, study, given), variables.editable(db, study)
    doubtful = suspects(db, study)
    for name, typed in (cell for values in given.values() for cell in values.items()):
        # In a file, the rest of the column tells what a mark means.
        if known[name].kind == "number" and could_be_thousands(typed):
            raise InputError(
                f"{name} is {typed}, which could be thousands or have decimals. Write it as "
                f"{re.sub('[.,]', '', typed)} or as {typed}0."
            )
        if typed.strip() in doubtful.get(name, ()):
            raise InputError(
                f"{name} is {typed}, which looks like a code for a missing value. Leave the cell "
                f"empty or, if the value is real, give {name} a range under Variables."
            )
    note_change(db, study, f"covariates: {', '.join(changed)}" if changed else "", by=by)
    return changed
