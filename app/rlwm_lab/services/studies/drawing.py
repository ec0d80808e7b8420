"""Draws a session's snapshot from its study as that stands now."""

import math
import secrets

from sqlalchemy import select

from rlwm.plan import draw_plan
from rlwm_lab.domain.allocation import Allocation
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.questions import Question
from rlwm_lab.domain.snapshot import Snapshot
from rlwm_lab.services.pictures.library import categories_of
from rlwm_lab.services.studies import child_consent, versions
from rlwm_lab.services.studies.assignments import assign
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session, SessionDetails


def draw_snapshot(db: Db, session: Session) -> Snapshot:
    study = session.study
    seed = secrets.randbits(48)
    session.design_version = versions.of_design(db, study)
    session.questions_version = versions.of_questions(db, study)
    child_consent.keep_texts(db, study)
    drawn, names = assign(db, study, session.person_id), study.design.condition_names
    condition = next((name for name in (drawn.arm, drawn.at(session.visit)) if name in names), None)
    # The design may have changed since they were assigned.
    order = drawn.blocks if not condition and names and set(drawn.blocks) == set(names) else None
    pictures, seen = categories_of(db, study), _seen_pictures(db, session)
    plan = draw_plan(study.design, seed, pictures, seen, condition=condition, order=order)
    session.language = session.language or study.procedure.language
    return Snapshot(plan=plan, procedure=_procedure(session))


def _procedure(session: Session) -> Procedure:
    procedure, design = session.study.procedure.at_visit(session.visit), session.study.design
    language = session.language or procedure.language
    own = procedure.texts.get(language, {})
    questions = [_worded(question, own) for question in procedure.questions]
    asked = procedure.asked().values()
    worded = tuple(
        questionnaire.worded(own)
        for questionnaire in procedure.questionnaires
        if questionnaire in asked
    )
    procedure = procedure.model_copy(update={"questionnaires": worded})
    changes = {
        "language": language,
        "texts": {language: own},
        "steps": tuple(
            step.for_session(session.participant) for step in procedure.steps_for(design)
        ),
        "questions": tuple(questions),
        "allocation": Allocation(),  # the participant's browser gets all of this
        # A platform's ID is there to keep its people anonymous.
        "asks_identity": procedure.asks_identity and not session.person.identity.recruitment_id,
    }
    return procedure.model_copy(update=changes)


def _worded(question: Question, own: dict[str, str]) -> Question:
    question = question.model_copy(update={"label": own.get(question.text_key, question.label)})
    low, high = (bound if math.isfinite(bound) else None for bound in question.bounds)
    return question.model_copy(update={"minimum": low, "maximum": high})


def _seen_pictures(db: Db, session: Session) -> set[str]:
    snapshots = db.scalars(
        select(SessionDetails.snapshot)
        .join(Session)
        .where(Session.person_id == session.person_id, Session.id != session.id)
        .where(Session.started_at.is_not(None), Session.status != "declined")
    )
    return {picture for snapshot in snapshots if snapshot for picture in snapshot.plan.pictures}
