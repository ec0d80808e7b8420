"""The versions of a study's design and questions. Each session names those that it had."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel
from sqlalchemy import func, select

from rlwm.design import Design
from rlwm_lab.domain.procedure import Language, Procedure
from rlwm_lab.domain.questionnaires import Questionnaire
from rlwm_lab.domain.questions import Question
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import SettingsVersion, Study, lock

Content = TypeVar("Content", bound=BaseModel)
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


@dataclass(frozen=True)
class Version(Generic[Content]):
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
    return _history(db, study_id, "design", Design)


def questions(db: Db, study_id: int) -> list[Version[Questions]]:
    return _history(db, study_id, "questions", Questions)


def differences(old: BaseModel, new: BaseModel) -> str:
    """Each field that differs, with both its values. Texts are only named: they can be long."""
    before, after = (one.model_dump(mode="json") for one in (old, new))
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
        said = (name if one is True else _brief(one) for name, one in value.items() if one)
        return " ".join(said)
    return value if isinstance(value, str) else json.dumps(value).replace("null", "none")


def _number(db: Db, study: Study, part: Part, content: BaseModel) -> int:
    """Settings that were in force before keep their number, as their sessions are alike."""

    def filed() -> list[BaseModel]:
        rows = select(SettingsVersion.content).filter_by(study_id=study.id, part=part)
        return list(
            map(content.model_validate_json, db.scalars(rows.order_by(SettingsVersion.version)))
        )

    if content not in (known := filed()):
        lock(db, study)
        if content not in (known := filed()):
            known.append(content)
            db.add(
                SettingsVersion(
                    study_id=study.id,
                    part=part,
                    version=len(known),
                    content=content.model_dump_json(),
                )
            )
    return known.index(content) + 1


def _history(db: Db, study_id: int, part: Part, shape: type[Content]) -> list[Version[Content]]:
    column = Session.design_version if part == "design" else Session.questions_version
    had = select(column, func.count()).filter_by(study_id=study_id).group_by(column)
    counts = dict(db.execute(had).all())
    rows = select(SettingsVersion).filter_by(study_id=study_id, part=part)
    return [
        Version(
            one.version,
            shape.model_validate_json(one.content),
            one.created_at,
            counts.get(one.version, 0),
        )
        for one in db.scalars(rows.order_by(SettingsVersion.version.desc()))
    ]
