"""The scores and the tables of a lab's own steps."""

from collections import defaultdict
from collections.abc import Callable

from pydantic import FiniteFloat, TypeAdapter
from sqlalchemy import ColumnElement, select

from rlwm_lab.domain.steps import Own
from rlwm_lab.services.jobs import updates
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.services.studies import own_steps
from rlwm_lab.store.database import Db
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.own_steps import OwnScores, OwnTrial
from rlwm_lab.tables.results import Row
from rlwm_lab.tables.sessions import IN_DATA, Session
from rlwm_lab.tables.studies import Study

TABLE_PREFIX = "step_"
_SCORES = TypeAdapter(dict[str, FiniteFloat | None])


def score_steps(here: Installation, job: Job) -> Callable[[Db], None]:
    """A job, for every own step that the session has finished. One that broke off has no score."""
    with here.database.read() as db:
        session = db.get_one(Session, job.session_id)
        finished = snapshot_of(db, session).procedure.steps[: session.step]
        steps = [step for step in finished if isinstance(step, Own)]
        broken = set(
            db.scalars(select(Entry.detail).filter_by(session_id=session.id, kind="step_failed"))
        )
        in_order = select(OwnTrial).filter_by(session_id=session.id).order_by(OwnTrial.trial)
        trials = db.scalars(in_order).all()
    scored = []
    for step in steps:
        if step.definition.scores and step.folder not in broken:
            root, name = here.settings.steps, step.folder
            records = [row.cells | {"rt_ms": row.rt_ms} for row in trials if row.step == name]
            given = own_steps.call(
                root, name, "scores", records, step.settings, then=_SCORES.validate_python
            )
            present = own_steps.load(root, name).definition
            scores = {score: given.get(score) for score in present.scores}
            scored.append(
                OwnScores(session_id=session.id, step=name, code=present.code, scores=scores)
            )

    def store(db: Db) -> None:
        for row in scored:
            db.merge(row)
        updates.update_soon(db, job.study_id)

    return store


def stored(db: Db, which: ColumnElement[bool]) -> dict[int, Row]:
    """By session, under their columns' names."""
    found: dict[int, Row] = defaultdict(dict)
    for row in db.scalars(select(OwnScores).join(Session).where(which).order_by(OwnScores.step)):
        found[row.session_id] |= {f"{row.step}_{name}": score for name, score in row.scores.items()}
    return found


def table_names(db: Db, study: Study) -> list[str]:
    """Of the steps that the study has, or has records of."""
    recorded = select(OwnTrial.step).join(Session).where(Session.study_id == study.id, IN_DATA)
    present = (step.folder for step in study.procedure.own_steps if step.definition.columns)
    return [TABLE_PREFIX + name for name in sorted({*db.scalars(recorded.distinct()), *present})]
