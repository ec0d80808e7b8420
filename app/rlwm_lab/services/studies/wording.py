"""A study's own wording of the participants' texts, and the versions of its consent text."""

from collections.abc import Mapping

from sqlalchemy import func, select

from rlwm.errors import InputError
from rlwm_lab.domain.procedure import LANGUAGES, Language, Procedure
from rlwm_lab.domain.questionnaires import Questionnaire
from rlwm_lab.domain.texts import Text, catalogue, fill, texts_of
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import ConsentText, Study

CONSENT = "consent"
MAX_TEXT_CHARACTERS = 50_000
_OWN_QUESTIONS = "Your questions"

Wordings = dict[Language, dict[str, str]]


def say(procedure: Procedure, language: Language, key: str, **values: object) -> str:
    return fill(texts_of(procedure, language)[key], **values)


def editable(procedure: Procedure, language: Language) -> dict[str, Text]:
    """Our texts, and then the study's own questions, which it may want in several languages."""
    texts = dict(catalogue(language))
    for question in procedure.questions:
        if question.label:
            texts[question.text_key] = Text(question.text_key, _OWN_QUESTIONS, question.label)
        for choice in question.choices:
            texts.setdefault(f"choice_{choice}", Text(f"choice_{choice}", _OWN_QUESTIONS, choice))
    for one in procedure.questionnaires:
        group = f"The questionnaire {one.name}"
        texts |= {key: Text(key, group, text) for key, text in one.texts().items()}
    return texts


def without_outdated(procedure: Procedure, old: Questionnaire, new: Mapping[str, str]) -> Wordings:
    """A translation goes with its original, or it would stand for another item."""
    outdated = {key for key, text in old.texts().items() if new.get(key) != text}
    return {
        language: {key: text for key, text in own.items() if key not in outdated}
        for language, own in procedure.texts.items()
    }


def sample_consents() -> Wordings:
    """A study keeps its own copy, so that no upgrade of ours changes what a version says."""
    return {language: {CONSENT: catalogue(language)[CONSENT].default} for language in LANGUAGES}


def has_sample_consent(procedure: Procedure, language: Language) -> bool:
    return texts_of(procedure, language)[CONSENT] == catalogue(language)[CONSENT].default


def languages_with_sample_consent(db: Db, study: Study) -> list[str]:
    """Of those in which somebody is still to be asked, by name."""
    to_come = select(Session.language).filter_by(study_id=study.id, status="invited").distinct()
    used = {study.procedure.language, *db.scalars(to_come)}
    return [
        name
        for language, name in LANGUAGES.items()
        if language in used and has_sample_consent(study.procedure, language)
    ]


def reworded(procedure: Procedure, language: Language, typed: Mapping[str, str]) -> Procedure:
    """The procedure with these texts; an empty one returns to ours. New consent, new version."""
    texts, own = editable(procedure, language), dict(procedure.texts.get(language, {}))
    for key in texts.keys() & typed.keys():
        wording = typed[key] or texts[key].default
        _check(texts[key], wording)
        own[key] = wording
        if wording == texts[key].default and key != CONSENT:
            del own[key]
    changed = procedure.model_copy(update={"texts": procedure.texts | {language: own}})
    if say(changed, language, CONSENT) == say(procedure, language, CONSENT):
        return changed
    return changed.model_copy(update={"consent_version": procedure.consent_version + 1})


def is_current_consent(db: Db, session: Session, version: int) -> bool:
    """Whether that version says what the present one does, in the session's language."""
    procedure = session.study.procedure
    language = session.language or procedure.language
    filed = db.get(ConsentText, (session.study_id, version, language))
    same_words = filed is not None and filed.text == say(procedure, language, CONSENT)
    return version == procedure.consent_version or same_words


def consent_history(db: Db, study: Study, language: Language) -> list[tuple[ConsentText, int]]:
    """Each version in that language, newest first, with how many agreed to those very words."""
    texts = select(ConsentText).filter_by(study_id=study.id, language=language)
    agreed = select(Session.consent_version, func.count()).filter_by(
        study_id=study.id, language=language
    )
    counts = dict(db.execute(agreed.group_by(Session.consent_version)).all())
    return [
        (one, counts.get(one.version, 0))
        for one in db.scalars(texts.order_by(ConsentText.version.desc()))
    ]


def keep_consent(db: Db, study: Study) -> None:
    """File the present version of the consent text, unless it has been."""
    version = study.procedure.consent_version
    for language in LANGUAGES:
        if not db.get(ConsentText, (study.id, version, language)):
            text = say(study.procedure, language, CONSENT)
            db.add(ConsentText(study_id=study.id, version=version, language=language, text=text))


def _check(text: Text, wording: str) -> None:
    if len(wording) > MAX_TEXT_CHARACTERS:
        raise InputError(f'The text "{text.key}" has more than {MAX_TEXT_CHARACTERS:,} characters.')
    text.check(wording)
    if "link" in text.placeholders and "{link}" not in wording:
        raise InputError(f'The text "{text.key}" needs {{link}}, or it would invite to nothing.')
