"""A study's own wording of the participants' texts, and the versions of its consent text."""

from collections.abc import Mapping
from itertools import chain
from typing import Literal

from sqlalchemy import func, select

from rlwm.common.words import counted, listing
from rlwm.errors import InputError
from rlwm_lab.domain.procedure import LANGUAGES, Language, Procedure
from rlwm_lab.domain.records import CHILD_AGREEMENTS, agreements_of
from rlwm_lab.domain.texts import Text, catalogue, fill, texts_of
from rlwm_lab.services.studies import child_consent
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import ConsentText, Study

CONSENT = "consent"
MAX_TEXT_CHARACTERS = 50_000
OWN_QUESTIONS = "Your questions"

Wordings = dict[Language, dict[str, str]]
IfReworded = Literal["ask", "keep", "delete"]  # what becomes of a reworded text's translations


def say(procedure: Procedure, language: Language, key: str, **values: object) -> str:
    return fill(texts_of(procedure, language)[key], **values)


def key_for(study: Study, language: Language, key: str) -> str:
    """For a text that names what one needs to take part: its variant for the study's responses."""
    variant, own = f"{study.design.responses}.{key}", study.procedure.texts.get(language, {})
    is_overruled = key in own and variant not in own
    return variant if variant in catalogue(language) and not is_overruled else key


def editable(procedure: Procedure, language: Language) -> dict[str, Text]:
    """Our texts, and then the study's own questions, which it may want in several languages."""
    texts = dict(catalogue(language))
    for question in procedure.questions:
        for choice in question.choices:
            texts.setdefault(f"choice_{choice}", Text(f"choice_{choice}", OWN_QUESTIONS, choice))
    return texts | originals(procedure)


def originals(procedure: Procedure) -> dict[str, Text]:
    """The questions and questionnaires as the study wrote them."""
    texts = {
        question.text_key: Text(question.text_key, OWN_QUESTIONS, question.label)
        for question in procedure.questions
        if question.label
    }
    for questionnaire in procedure.questionnaires:
        group = f"The questionnaire {questionnaire.name}"
        texts |= {key: Text(key, group, text) for key, text in questionnaire.texts().items()}
    return texts


def carried_over(before: Procedure, after: Procedure, if_reworded: IfReworded) -> Wordings:
    """The translations, once the originals have been edited.

    A translation follows its original to another name or place. Whether it still fits an original
    that was reworded, only the PI can say, and none is deleted unless they have said so.
    """
    old, new = originals(before), originals(after)
    key_of = {(text.group, text.default): key for key, text in old.items()}
    remaining = {(text.group, text.default) for text in new.values()}
    sources, reworded = {}, []
    for key, text in new.items():
        was = old.get(key)
        if was == text:
            sources[key] = key
        elif moved_from := key_of.get((text.group, text.default)):
            sources[key] = moved_from
        elif was and (was.group, was.default) not in remaining:
            reworded.append(key)
    translated = set(chain(*before.texts.values())).difference(sources.values())
    if (left := [text for key, text in old.items() if key in translated]) and if_reworded == "ask":
        shown = listing(f"“{text.default:.50}”" for text in left[:3])
        raise InputError(
            f"Nothing was saved yet. You have reworded or removed {counted(len(left), 'text')} "
            f"with a translation: {shown}. Choose beside the Save button what becomes of those."
        )
    if if_reworded == "keep":
        sources |= {key: key for key in reworded}
    return {
        language: {key: text for key, text in own.items() if key not in old}
        | {key: own[source] for key, source in sources.items() if source in own}
        for language, own in before.texts.items()
    }


def has_translations(procedure: Procedure) -> bool:
    return not originals(procedure).keys().isdisjoint(chain(*procedure.texts.values()))


def sample_consents() -> Wordings:
    """A study keeps its own copy, so that no upgrade of ours changes what a version says."""
    return {language: {CONSENT: catalogue(language)[CONSENT].default} for language in LANGUAGES}


def is_sample(procedure: Procedure, language: Language, key: str) -> bool:
    return texts_of(procedure, language)[key] == catalogue(language)[key].default


def languages_with_sample_consent(db: Db, study: Study) -> list[str]:
    """Of those in which somebody is still to be asked, by name."""
    to_come = select(Session.language).filter_by(study_id=study.id, status="invited").distinct()
    used = {study.procedure.language, *db.scalars(to_come)}
    return [
        name
        for language, name in LANGUAGES.items()
        if language in used
        and any(is_sample(study.procedure, language, key) for key in agreements_of(study.design))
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
        study_id=study.id, language=language, assent_version=None
    )
    counts = dict(db.execute(agreed.group_by(Session.consent_version)).all())
    return [
        (consent, counts.get(consent.version, 0))
        for consent in db.scalars(texts.order_by(ConsentText.version.desc()))
    ]


def versions_in_force(db: Db, study: Study) -> dict[str, int]:
    """The number of each text that the study's participants agree to, by its key."""
    if not study.design.for_children:
        return {CONSENT: study.procedure.consent_version}
    return {
        key: newest.version
        for key in CHILD_AGREEMENTS
        if (newest := child_consent.in_force(db, study, key, study.procedure.language))
    }


def keep_consent(db: Db, study: Study) -> None:
    """File the present version of each consent text, unless it has been."""
    child_consent.keep_texts(db, study)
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
