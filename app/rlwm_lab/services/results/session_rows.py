"""Who is in a study's data, with what the tables say of each session as a whole."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from sqlalchemy import ColumnElement, exists, select

from rlwm.design import Design
from rlwm.variables.declaration import value_text
from rlwm_lab.domain.allocation import Drawn
from rlwm_lab.domain.earnings import earned
from rlwm_lab.domain.procedure import Procedure
from rlwm_lab.domain.questions import Question
from rlwm_lab.domain.records import System
from rlwm_lab.domain.texts import texts_of
from rlwm_lab.services.results import scores, step_scores
from rlwm_lab.services.results.shown import Shown, picture_names, shown_in
from rlwm_lab.services.studies import assignments, covariates, variables, versions
from rlwm_lab.store.database import Db
from rlwm_lab.tables.presence import Presence
from rlwm_lab.tables.results import Decision, Row, SessionFit
from rlwm_lab.tables.schedule import Appointment
from rlwm_lab.tables.sessions import IN_DATA, Session, SessionDetails, Trial
from rlwm_lab.tables.studies import Person, Study


@dataclass(frozen=True)
class SessionRow:
    session_id: int
    row: Row  # of the sessions table
    design: Design | None
    resumed_blocks: list[int]
    last_seqs: list[int]  # of each run
    has_learning_trials: bool
    has_learned: bool
    questions: dict[str, str]  # the wording of those answered in `row`
    procedure: Procedure | None
    answered: scores.Answered
    shown: Shown

    @property
    def participant(self) -> str:
        return str(self.row["participant"])


def session_rows(db: Db, which: ColumnElement[bool]) -> list[SessionRow]:
    answered, pictures = scores.answers(db, which), picture_names(db, which)
    given = covariates.stored(db, Person.id.in_(select(Session.person_id).where(which)))
    assigned = assignments.stored(db, Person.id.in_(select(Session.person_id).where(which)))
    found = db.execute(
        select(
            Session,
            SessionDetails,
            SessionDetails.snapshot,
            Person.code,
            Decision,
            Presence.drops,
            Appointment.no_show,
            SessionFit.version,
            exists().where(Trial.session_id == Session.id, Trial.phase == "learning"),
        )
        .select_from(Session)
        .join(Session.details)
        .join(Session.person)
        .outerjoin(Decision, Decision.session_id == Session.id)
        .outerjoin(Presence, Presence.session_id == Session.id)
        .outerjoin(Appointment, Appointment.session_id == Session.id)
        .outerjoin(SessionFit, SessionFit.session_id == Session.id)
        .where(which, IN_DATA)
        .order_by(Session.id)
        .execution_options(yield_per=200)
    )
    listed, scored = [], step_scores.stored(db, which)
    keys_of = cache(lambda study_id: versions.newest_keys(db, db.get_one(Study, study_id)))
    variables_of = cache(lambda study_id: variables.of_study(db, db.get_one(Study, study_id)))
    for session, details, snapshot, person, decision, drops, no_show, version, has_trials in found:
        began, ended, status = session.started_at, session.ended_at, session.recorded_status
        uploaded = session.learned_at is not None and snapshot is None
        is_due = session.status == "complete"
        bonus = earned(snapshot.plan.design, session.progress) if snapshot and is_due else None
        row: Row = {
            "participant": session.participant,
            "person": person,
            "visit": session.visit,
            "status": "no_show" if no_show and status == "invited" else status,
            "uploaded": uploaded,
            "group": None,
            "excluded": bool(decision and decision.excluded),
            "started_at": iso(began),
            "ended_at": iso(ended),
            "duration_min": began and ended and round((ended - began).total_seconds() / 60, 2),
            "consent_version": session.consent_version,
            "design_version": session.design_version,
            "questions_version": session.questions_version,
            "language": snapshot and snapshot.procedure.language,
            "plan_seed": snapshot and snapshot.plan.seed,
            "n_connections_lost": drops,
            "fit_version": version,
            "bonus": float(bonus.amount) if bonus else None,
            "bonus_currency": bonus.currency if bonus else None,
            "bonus_points": bonus.points if bonus else None,
            "bonus_accuracy": bonus.accuracy if bonus else None,
            **dict.fromkeys(System.model_fields),
            **(details.system.model_dump() if details.system else {}),
        }
        if session.assent_version is not None:
            row["guardian_consent_version"] = session.guardian_consent_version
            row["assent_version"] = session.assent_version
        questions = {}
        for question in snapshot.procedure.questions if snapshot else ():
            if snapshot and question.kind != "text":
                column = f"answer_{question.name}" if question.name in row else question.name
                row[column] = _coded(question, details.answers.get(question.name, ""))
                questions[column] = _wording(question, snapshot.procedure)
        procedure = snapshot.procedure if snapshot else None
        if procedure and procedure.questionnaires:
            keys = keys_of(session.study_id).get(session.questions_version or 0, {})
            procedure = scores.with_keys(procedure, keys)
            for name, score in scores.of_session(procedure, answered[session.id]).items():
                row[f"score_{name}" if name in row else name] = score
        own = (
            [name for step in procedure.own_steps for name, _ in step.columns()]
            if procedure
            else []
        )
        for name, score in (dict.fromkeys(own) | scored[session.id]).items():
            row[f"score_{name}" if name in row else name] = score
        declared = variables_of(session.study_id)
        for name, text in covariates.at_visit(given, session.person_id, session.visit).items():
            if declared[name].exported and (value := declared[name].value(text)) is not None:
                if name in questions and row[name] not in (None, value):  # staff have corrected it
                    row[f"answer_{name}"], questions[f"answer_{name}"] = row[name], questions[name]
                row[name] = value
        for name in declared.keys() & row.keys():
            if declared[name].missing and declared[name].is_missing(value_text(row[name])):
                row[name] = None
        row |= assigned.get(session.person_id, Drawn()).cells(session.visit)
        listed.append(
            SessionRow(
                session_id=session.id,
                row=row,
                design=snapshot.plan.design if snapshot else None,
                resumed_blocks=details.resumed_blocks,
                last_seqs=session.progress.stored,
                has_learning_trials=has_trials or uploaded,
                has_learned=session.learned_at is not None,
                questions=questions,
                procedure=procedure,
                answered=answered[session.id],
                shown=shown_in(snapshot.plan, pictures) if snapshot else [],
            )
        )
    return listed


def _wording(question: Question, procedure: Procedure) -> str:
    return question.label or texts_of(procedure).get(question.text_key, question.name)


def asked(procedure: Procedure) -> list[Row]:
    """A session's questions, as it showed them."""
    texts = texts_of(procedure)
    return [
        {
            "question": question.name,
            "kind": question.kind,
            "wording": _wording(question, procedure),
            "choices": json.dumps(
                {c: texts.get(f"choice_{c}", c) for c in question.choices}, ensure_ascii=False
            )
            if question.choices
            else None,
        }
        for question in procedure.questions
    ] + [
        row for questionnaire in procedure.questionnaires for row in scores.item_rows(questionnaire)
    ]


def iso(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds") if moment else None


def _coded(question: Question, answer: str) -> float | str | None:
    """What the question does not allow may be free text, or an age of -250, and stays out."""
    if not question.accepts(answer):
        return None
    return answer if question.kind == "choice" else float(answer)
