"""The versions of the two texts that a study for children has in place of the consent text."""

from datetime import datetime
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import func, select

from rlwm_lab.domain.procedure import LANGUAGES, Language
from rlwm_lab.domain.protocol import Consent
from rlwm_lab.domain.records import CHILD_AGREEMENTS, ChildAgreement
from rlwm_lab.domain.texts import texts_of
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import SettingsVersion, Study, lock

_BY_LANGUAGE = TypeAdapter(dict[Language, str])


class Filed(NamedTuple):
    """One version of a text, in one language."""

    version: int
    text: str
    created_at: datetime


def keep_texts(db: Db, study: Study) -> None:
    """File a new version of each text that has changed in any language."""
    for agreement in CHILD_AGREEMENTS:
        if _is_to_be_filed(db, study, agreement) and _is_to_be_filed(
            db, lock(db, study), agreement
        ):
            newest = _newest(db, study, agreement)
            db.add(
                SettingsVersion(
                    study_id=study.id,
                    part=agreement,
                    version=newest.version + 1 if newest else 1,
                    content=_BY_LANGUAGE.dump_json(_wordings(study, agreement)).decode(),
                )
            )


def in_force(db: Db, study: Study, agreement: ChildAgreement, language: Language) -> Consent | None:
    """The newest version. A study that has never been for children has none."""
    if (newest := _newest(db, study, agreement)) is None:
        return None
    return Consent(version=newest.version, text=_text(newest, language))


def is_current(db: Db, session: Session, agreement: ChildAgreement, version: int) -> bool:
    """Whether that version says what the newest one does, in the session's language."""
    language = session.language or session.study.procedure.language
    filed = db.get(SettingsVersion, (session.study_id, agreement, version))
    newest = in_force(db, session.study, agreement, language)
    return filed is not None and newest is not None and _text(filed, language) == newest.text


def history(
    db: Db, study: Study, agreement: ChildAgreement, language: Language
) -> list[tuple[Filed, int]]:
    """Each version in that language, newest first, with how many agreed to it."""
    column = Session.assent_version if agreement == "assent" else Session.guardian_consent_version
    agreed = select(column, func.count()).filter_by(study_id=study.id, language=language)
    counts = dict(db.execute(agreed.group_by(column)).all())
    versions = select(SettingsVersion).filter_by(study_id=study.id, part=agreement)
    return [
        (Filed(row.version, _text(row, language), row.created_at), counts.get(row.version, 0))
        for row in db.scalars(versions.order_by(SettingsVersion.version.desc()))
    ]


def _is_to_be_filed(db: Db, study: Study, agreement: ChildAgreement) -> bool:
    if (newest := _newest(db, study, agreement)) is None:
        return study.design.for_children
    return _BY_LANGUAGE.validate_json(newest.content) != _wordings(study, agreement)


def _newest(db: Db, study: Study, agreement: ChildAgreement) -> SettingsVersion | None:
    versions = select(SettingsVersion).filter_by(study_id=study.id, part=agreement)
    return db.scalar(versions.order_by(SettingsVersion.version.desc()).limit(1))


def _wordings(study: Study, agreement: ChildAgreement) -> dict[Language, str]:
    return {language: texts_of(study.procedure, language)[agreement] for language in LANGUAGES}


def _text(filed: SettingsVersion, language: Language) -> str:
    return _BY_LANGUAGE.validate_json(filed.content)[language]
