"""Creating, finding and changing studies."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import select

from rlwm.design import Design
from rlwm.errors import InputError
from rlwm_lab.domain.procedure import Language, Procedure
from rlwm_lab.domain.questionnaires import Questionnaire
from rlwm_lab.domain.steps import Survey
from rlwm_lab.services.erasure.discarding import discard_study
from rlwm_lab.services.erasure.rules import has_open_safety_answer
from rlwm_lab.services.jobs.updates import outdate
from rlwm_lab.services.labbook import book
from rlwm_lab.services.pictures import library
from rlwm_lab.services.pictures.library import require_playable
from rlwm_lab.services.studies import child_consent, invitations, versions, wording
from rlwm_lab.store.database import Db
from rlwm_lab.store.schema import now
from rlwm_lab.store.signals import Topic, signal
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import PictureSource, Study, lock

MAX_NAME_CHARACTERS = 100
PREVIEW_LIFE = timedelta(days=1)


def create_study(
    db: Db, name: str, design: Design, *, supervised: bool = True, language: Language = "en"
) -> Study:
    procedure = Procedure(language=language, texts=wording.sample_consents())
    if not supervised:
        # Nobody is there to compare a name with the invitation, so none is collected.
        procedure = procedure.unsupervised().model_copy(update={"asks_identity": False})
    return add_study(db, name, design=design, procedure=procedure)


def add_study(
    db: Db, name: str, pictures: Sequence[library.Upload] = (), **columns: object
) -> Study:
    study = Study(name=_free_name(db, name), **columns)
    db.add(study)
    db.flush()
    library.add(db, study, list(pictures))  # which refuses a study that could not be played
    wording.keep_consent(db, study)
    versions.of_design(db, study)
    versions.of_questions(db, study)
    return study


def get(db: Db, study_id: int) -> Study:
    return db.get_one(Study, study_id)


def get_locked(db: Db, study_id: int) -> Study:
    return lock(db, get(db, study_id))


def names(db: Db) -> list[str]:
    return list(db.scalars(select(Study.name).filter_by(purpose="research").order_by(Study.id)))


def find_study(db: Db, name: str) -> Study:
    """The study that a command names."""
    if study := db.scalar(select(Study).filter_by(name=" ".join(name.split()))):
        return study
    known = ", ".join(sorted(names(db)))
    hint = f"There are: {known}." if known else "Make one with `rlwm study create`."
    raise InputError(f'There is no study named "{name}". {hint}')


def rename(db: Db, study: Study, name: str) -> None:
    study.name = _free_name(db, name, study)


def set_design(db: Db, study: Study, design: Design, *, by: str) -> None:
    changes = versions.differences(lock(db, study).design, design)
    study.procedure.allocation.require_conditions_kept(study.design, design)
    versions.of_design(db, study)
    study.design = design
    require_playable(db, study)
    child_consent.keep_texts(db, study)
    note_change(
        db, study, changes and f"design version {versions.of_design(db, study)}: {changes}", by=by
    )


def change_procedure(
    db: Db, study: Study, *, by: str, if_reworded: wording.IfReworded = "ask", **changes: object
) -> None:
    procedure = lock(db, study).procedure.model_copy(update=changes)
    if changes.keys() - {"texts", "consent_version"}:
        procedure.check()
        texts = wording.carried_over(study.procedure, procedure, if_reworded)
        procedure = procedure.model_copy(update={"texts": texts})
    what, before = (
        versions.differences(study.procedure, procedure),
        versions.of_questions(db, study),
    )
    study.procedure = procedure
    if (after := versions.of_questions(db, study)) != before:
        what += f"; questions version from {before} to {after}"
    note_change(db, study, what, by=by)


def set_questionnaire(
    db: Db,
    study: Study,
    new: Questionnaire,
    *,
    is_new: bool,
    by: str,
    if_reworded: wording.IfReworded = "ask",
) -> None:
    """A new one also becomes the last step before the debrief."""
    held, steps = list(study.procedure.questionnaires), list(study.procedure.steps)
    if is_new:
        held.append(new)
        steps.insert(len(steps) - (not steps[-1].is_task), Survey(questionnaire=new.name))
    else:
        old = held[place := [questionnaire.name for questionnaire in held].index(new.name)]
        held[place] = new
        if new != old:  # a corrected key scores everyone again
            outdate(db, study.id)
    change_procedure(
        db, study, by=by, if_reworded=if_reworded, questionnaires=tuple(held), steps=tuple(steps)
    )


def remove_questionnaire(db: Db, study: Study, name: str, *, by: str) -> None:
    procedure = study.procedure
    change_procedure(
        db,
        study,
        by=by,
        if_reworded="delete",
        questionnaires=tuple(
            questionnaire
            for questionnaire in procedure.questionnaires
            if questionnaire.name != name
        ),
        steps=tuple(s for s in procedure.steps if getattr(s, "questionnaire", None) != name),
    )


def set_picture_source(db: Db, study: Study, source: PictureSource, *, by: str) -> None:
    note_change(db, study, f"pictures from {study.picture_source} to {source}", by=by)
    study.picture_source = source
    require_playable(db, study)


def set_review_of_erasures(db: Db, study: Study, reviews: bool, *, by: str) -> None:
    if reviews != study.reviews_erasures:
        study.reviews_erasures = reviews
        note_change(db, study, f"review of erasure requests {'on' if reviews else 'off'}", by=by)


def reword(db: Db, study: Study, language: Language, typed: Mapping[str, str], *, by: str) -> None:
    new = wording.reworded(lock(db, study).procedure, language, typed)
    change_procedure(db, study, by=by, texts=new.texts, consent_version=new.consent_version)
    wording.keep_consent(db, study)
    still_to_agree = select(Session.id).filter_by(
        study_id=study.id, status="running", consent_version=None
    )
    signal(db, Topic.CONTROL, *db.scalars(still_to_agree))


def note_change(db: Db, study: Study, what: str, *, by: str) -> None:
    """The lab book shows from when on sessions had other settings."""
    if what:
        book.record_for_study(db, study.id, "settings_changed", what, by=by)


def start_preview(db: Db, study: Study, design: Design, language: Language | None) -> Session:
    """A session in a throw-away copy of the study, in which no step waits for a release."""
    require_playable(db, study, design)
    copy = Study(
        name=f"{study.name} (preview {secrets.token_hex(4)})",
        purpose="preview",
        parent_id=study.parent_id or study.id,
        design=design,
        procedure=study.procedure.unsupervised(),
    )
    db.add(copy)
    return invitations.invite(db, copy, language=language)[0]


def purge_previews(db: Db) -> None:
    old = Study.created_at < now() - PREVIEW_LIFE
    for study_id in db.scalars(select(Study.id).where(Study.purpose == "preview", old)).all():
        if not has_open_safety_answer(db, Study.id == study_id):
            discard_study(db, study_id)


def _free_name(db: Db, name: str, own: Study | None = None) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_CHARACTERS or not name.isprintable():
        raise InputError(f"A study needs a name of 1 to {MAX_NAME_CHARACTERS} characters.")
    if db.scalar(select(Study).filter_by(name=name)) not in (None, own):
        raise InputError(f'There is a study named "{name}" already. Choose another name.')
    return name
