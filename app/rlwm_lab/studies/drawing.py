"""Draws a session's script from its study as that stands now."""

import math
import secrets

from sqlalchemy import select

from rlwm.plan import draw_plan
from rlwm_lab.pictures.library import categories_of
from rlwm_lab.sessions.script import Script
from rlwm_lab.sessions.tables import Session, SessionDetails
from rlwm_lab.store.database import Db
from rlwm_lab.studies import versions
from rlwm_lab.studies.procedure import Procedure, Question, Step


def draw_script(db: Db, session: Session) -> Script:
    study = session.study
    seed = secrets.randbits(48)
    plan = draw_plan(study.design, seed, categories_of(db, study), _seen_pictures(db, session))
    session.design_version = versions.of_design(db, study)
    session.questions_version = versions.of_questions(db, study)
    session.language = session.language or study.procedure.language
    return Script(plan=plan, procedure=_procedure(session))


def _procedure(session: Session) -> Procedure:
    procedure, design = session.study.procedure, session.study.design
    language = session.language or procedure.language
    own = procedure.texts.get(language, {})
    questions = [_worded(question, own) for question in procedure.questions]
    changes = {
        "language": language,
        "texts": {language: own},
        "steps": tuple(_personal(step, session) for step in procedure.steps_for(design)),
        "questions": tuple(questions),
        # A platform's ID is there to keep its people anonymous.
        "asks_identity": procedure.asks_identity and not session.person.identity.recruitment_id,
    }
    return procedure.model_copy(update=changes)


def _worded(question: Question, own: dict[str, str]) -> Question:
    question = question.model_copy(update={"label": own.get(question.text_key, question.label)})
    low, high = (bound if math.isfinite(bound) else None for bound in question.bounds)
    return question.model_copy(update={"minimum": low, "maximum": high})


def _personal(step: Step, session: Session) -> Step:
    if step.url is None:
        return step
    return step.model_copy(update={"url": step.url.replace("{participant}", session.participant)})


def _seen_pictures(db: Db, session: Session) -> set[str]:
    scripts = db.scalars(
        select(SessionDetails.script)
        .join(Session)
        .where(Session.person_id == session.person_id, Session.id != session.id)
        .where(Session.started_at.is_not(None), Session.status != "declined")
    )
    return {picture for script in scripts if script for picture in script.plan.pictures}
