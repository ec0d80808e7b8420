"""A study's variables: those that staff have declared, and those that its procedure brings."""

from collections.abc import Sequence

from sqlalchemy import select

from rlwm.variables import GROUP, VISIT, Variable, parse
from rlwm.variables.declaration import USUAL
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.store.database import Db
from rlwm_lab.tables.results import Declaration
from rlwm_lab.tables.studies import Study


def declared(db: Db, study_id: int) -> dict[str, Variable]:
    found = select(Declaration.variable).filter_by(study_id=study_id).order_by(Declaration.name)
    return {variable.name: variable for variable in db.scalars(found)}


def built_in(procedure: Procedure) -> dict[str, Variable]:
    """The group, the visit, questions, arms and scores. A PI has asked for each of these."""
    found = [Variable(name=GROUP, kind="category"), Variable(name=VISIT, kind="category", of=VISIT)]
    for question in procedure.questions:
        asked = Variable(name=question.name, of="person" if question.name in USUAL else VISIT)
        if question.kind == "choice" or question.name == GROUP:
            found.append(asked.changed(kind="category").with_levels(question.choices))
        elif question.kind == "number":
            low, high = (None if abs(end) == float("inf") else end for end in question.bounds)
            found.append(asked.changed(kind="number", minimum=low, maximum=high))
    for name, levels in procedure.allocation.levels().items():
        of = VISIT if name == "visit_condition" else "person"
        found.append(Variable(name=name, kind="category", of=of).with_levels(levels))
    later = [procedure.at_visit(n).columns() for n in range(2, max(procedure.n_visits, 2) + 1)]
    for name in score_names(procedure):
        # What is asked at the first visit alone describes the person.
        of = VISIT if any(name in columns for columns in later) else "person"
        found.append(Variable(name=name, kind="number", of=of))
    return {
        variable.name: variable.changed(of=variable.of or "person", exported=True)
        for variable in found
    }


def score_names(procedure: Procedure) -> list[str]:
    return [name for name in procedure.columns() if name not in procedure.allocation.levels()]


def of_study(db: Db, study: Study) -> dict[str, Variable]:
    """A declaration counts before what is built in, but takes any levels that were added there."""
    found = built_in(study.procedure)
    for name, variable in declared(db, study.id).items():
        if (own := found.get(name)) and own.levels and variable.levels:
            variable = variable.with_levels(own.levels)
        found[name] = variable.changed(exported=True) if own else variable
    return found


def exported(db: Db, study: Study) -> dict[str, Variable]:
    """Those that analyses and downloads may have."""
    return {name: variable for name, variable in of_study(db, study).items() if variable.exported}


def editable(db: Db, study: Study) -> dict[str, Variable]:
    """Those whose values staff give. The server alone draws arms and numbers visits."""
    fixed = {VISIT, *study.procedure.allocation.levels()}
    return {name: variable for name, variable in of_study(db, study).items() if name not in fixed}


def allowing(variable: Variable, cells: Sequence[str]) -> Variable:
    """As an analysis declares it: wide enough for the answers to earlier versions of a question."""
    parsed = parse(variable, cells, ".")
    if not parsed.wrong:
        return parsed.variable
    unbounded = parsed.variable.changed(minimum=None, maximum=None)
    if unbounded.kind == "number" and not parse(unbounded, cells, ".").wrong:
        return unbounded
    labels = [cell for cell in cells if not variable.is_missing(cell)]
    return unbounded.changed(kind="category").with_levels(labels)
