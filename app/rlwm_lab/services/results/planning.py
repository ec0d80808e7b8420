"""A study's power analysis: asked in the web process, and answered by a job."""

import json
from collections.abc import Callable
from functools import partial

from sqlalchemy import delete, select

from rlwm.errors import InputError
from rlwm.models.planning.question import Question
from rlwm.models.population.summary import Population
from rlwm_lab.services.accounts.roles import studies_of
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.jobs.processes import Installation, at_usual_priority
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.planning import Answer, PowerAnalysis
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.studies import Study

PLAN_STUDY = "plan_study"


def ask(db: Db, study: Study, question: Question) -> None:
    """In place of the last question, whose job is withdrawn."""
    question.require_answerable()
    cancel(db, study)
    db.merge(PowerAnalysis(study_id=study.id, question=question, answer=None))
    queue.enqueue(db, PLAN_STUDY, study.id)


def cancel(db: Db, study: Study) -> None:
    """Stop the job, and forget a question that has no answer."""
    db.execute(delete(Job).filter_by(study_id=study.id, kind=PLAN_STUDY))
    db.execute(delete(PowerAnalysis).filter_by(study_id=study.id, answer=None))


def progress(db: Db, study: Study) -> str:
    told = select(Job.progress).filter_by(study_id=study.id, kind=PLAN_STUDY)
    return f"{db.scalar(told.limit(1)) or 'Waiting for the worker'}."


def latest(db: Db, study: Study) -> tuple[Question | None, Answer | None]:
    if (row := db.get(PowerAnalysis, study.id)) is None:
        return None, None
    failed = select(Job).filter_by(study_id=study.id, kind=PLAN_STUDY, state="failed")
    job = None if row.answer else db.scalar(failed.limit(1))
    return row.question, Answer(error=job.error or "It failed.") if job else row.answer


def pilots(db: Db, staff: Staff) -> dict[int, tuple[str, Population]]:
    """The studies whose results they may read, and that have had a population fit."""
    rows = select(Study.id, Study.name, Run.population).join(Run)
    rows = rows.where(Run.population.is_not(None))
    rows = rows.where(Study.id.in_(studies_of(staff, "pi")), Study.purpose == "research")
    return {
        id_: (name, Population.model_validate(population))
        for id_, name, population in db.execute(rows)
    }


def plan_study(here: Installation, job: Job) -> Callable[[Db], None]:
    with here.database.read() as db:
        question = db.get_one(PowerAnalysis, job.study_id).question
    try:
        answer = _answer(
            question, partial(at_usual_priority, queue.tell_progress, here.database, job.id)
        )
    except InputError as error:
        answer = Answer(error=str(error))

    def store(db: Db) -> None:
        db.get_one(PowerAnalysis, job.study_id).answer = answer

    return store


def _answer(question: Question, tell: Callable[[str], None]) -> Answer:
    from rlwm.common.writing import csv_bytes
    from rlwm.models import planning

    plan = planning.plan_study(question, progress=tell)
    return Answer(
        sentences=plan.sentences(),
        rows=json.loads(plan.designs.to_json(orient="records")),
        csv=b"".join(csv_bytes(plan.designs)).decode(),
        figures=plan.figures(),
        proposed=plan.proposed,
    )
