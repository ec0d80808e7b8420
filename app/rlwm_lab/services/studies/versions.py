"""The versions of a study's design and questions. Each session names those that it had."""

import json
from datetime import datetime
from typing import Generic, Literal, NamedTuple, TypeVar

from pydantic import BaseModel
from sqlalchemy import func, select

from rlwm.design import Design
from rlwm_lab.domain.procedure import Language, Procedure
from rlwm_lab.domain.questionnaires import Questionnaire
from rlwm_lab.domain.questions import Question
from rlwm_lab.errors import NotFound
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import SettingsVersion, Study, lock

Content = TypeVar("Content")
Part = Literal["design", "questions"]


class Questions(BaseModel):
    """All that decides what is asked."""

    questions: tuple[Question, ...]
    questionnaires: tuple[Questionnaire, ...] = ()
    texts: dict[Language, dict[str, str]]

    @classmethod
    def of(cls, procedure: Procedure) -> "Questions":
        texts = {
            language: {k: text for k, text in own.items() if k.startswith(("question_", "choice_"))}
            for language, own in procedure.texts.items()
        }
        return cls(
            questions=procedure.questions,
            questionnaires=procedure.questionnaires,
            texts={k: v for k, v in texts.items() if v},
        )


class Version(NamedTuple, Generic[Content]):
    number: int
    content: Content
    created_at: datetime
    n_sessions: int


def of_design(db: Db, study: Study) -> int:
    """The number of the present design, which is filed now if it is new."""
    return _number(db, study, "design", study.design)


def of_questions(db: Db, study: Study) -> int:
    return _number(db, study, "questions", Questions.of(study.procedure))


def designs(db: Db, study_id: int) -> list[Version[Design]]:
    """Newest first."""
    filed = select(SettingsVersion.version, SettingsVersion.content)
    contents = dict(db.execute(filed.filter_by(study_id=study_id, part="design")).all())
    return [
        Version(version.number, Design.model_validate_json(contents[version.number]), *version[2:])
        for version in _history(db, study_id, "design")
        if version.number in contents
    ]


def questions(db: Db, study_id: int) -> list[Version[None]]:
    """Without their contents, each of which can have megabytes."""
    return _history(db, study_id, "questions")


def questions_of(db: Db, study_id: int, number: int) -> Questions:
    if filed := db.get(SettingsVersion, (study_id, "questions", number)):
        return Questions.model_validate_json(filed.content)
    raise NotFound("This study's questions have no such version.")


def newest_keys(db: Db, study: Study) -> dict[int, dict[str, Questionnaire]]:
    """By version and name, the newest questionnaire that asks what that one asked."""
    newest = {questionnaire.asks: questionnaire for questionnaire in study.procedure.questionnaires}
    return {
        version.number: {
            questionnaire.name: newest.setdefault(questionnaire.asks, questionnaire)
            for questionnaire in questions_of(db, study.id, version.number).questionnaires
        }
        for version in questions(db, study.id)
    }


def differences(old: BaseModel, new: BaseModel) -> str:
    """Each field that differs, with both its values. Texts are only named: they can be long."""
    before, after = (model.model_dump(mode="json") for model in (old, new))
    return "; ".join(
        name
        if name in ("texts", "questionnaires")
        else f"{name} from {_brief(before.get(name))} to {_brief(value)}"
        for name, value in after.items()
        if value != before.get(name)
    )


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value))}]"
    if isinstance(value, dict):  # a step or a question, without what it leaves empty
        said = (name if item is True else _brief(item) for name, item in value.items() if item)
        return " ".join(said)
    return value if isinstance(value, str) else json.dumps(value).replace("null", "none")


def _number(db: Db, study: Study, part: Part, content: BaseModel) -> int:
    """Settings that were in force before keep their number, as their sessions are alike."""

    ours = {"study_id": study.id, "part": part}

    def filed() -> int | None:
        """One version at a time, the newest first, which is nearly always the one."""
        newest_first = select(SettingsVersion.version).order_by(SettingsVersion.version.desc())
        for number in db.scalars(newest_first.filter_by(**ours)).all():
            text = db.scalars(select(SettingsVersion.content).filter_by(version=number, **ours))
            if content.model_validate_json(text.one()) == content:
                return number
        return None

    if number := filed():
        return number
    lock(db, study)
    if number := filed():
        return number
    number = (db.scalar(select(func.max(SettingsVersion.version)).filter_by(**ours)) or 0) + 1
    db.add(SettingsVersion(version=number, content=content.model_dump_json(), **ours))
    return number


def _history(db: Db, study_id: int, part: Part) -> list[Version[None]]:
    column = Session.design_version if part == "design" else Session.questions_version
    had = select(column, func.count()).filter_by(study_id=study_id).group_by(column)
    counts = dict(db.execute(had).all())
    filed = select(SettingsVersion.version, SettingsVersion.created_at)
    filed = filed.filter_by(study_id=study_id, part=part).order_by(SettingsVersion.version.desc())
    return [Version(number, None, at, counts.get(number, 0)) for number, at in db.execute(filed)]
