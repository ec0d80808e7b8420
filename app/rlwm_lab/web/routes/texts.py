"""The page on which a PI rewords what participants read."""

from collections import defaultdict
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from rlwm_lab.domain.procedure import LANGUAGES, Language
from rlwm_lab.errors import NotFound
from rlwm_lab.services.studies import rules, wording
from rlwm_lab.tables.studies import Study
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings/texts")


@router.get("")
def texts_page(
    study: OwnedStudy,
    request: Request,
    db: Transaction,
    language: Language | None = None,
    questionnaire: str = "",
) -> Response:
    """Each questionnaire has a page of its own, since together they can have 2,000 items."""
    language = language or study.procedure.language
    texts = wording.editable(study.procedure, language)
    consent = texts.pop(wording.CONSENT)
    groups = defaultdict(list)
    of_questionnaire = {key: q.name for q in study.procedure.questionnaires for key in q.texts()}
    for key, text in texts.items():
        if of_questionnaire.get(key, "") == questionnaire:
            groups[text.group].append(text)
    if not groups:
        raise NotFound("This study has no such questionnaire. It may have been removed.")
    return page(
        request,
        "studies/texts.html",
        study=study,
        language=language,
        languages=LANGUAGES,
        consent=consent,
        groups=groups,
        questionnaire=questionnaire,
        shown=_shown(study, language),
        own=study.procedure.texts.get(language, {}),
        is_sample=wording.has_sample_consent(study.procedure, language),
        versions=wording.consent_history(db, study, language),
    )


@router.post("")
def save_texts(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    language = fields.language(form) or study.procedure.language
    typed = {
        name.removeprefix("text:"): fields.text(form, name)
        for name in form
        if name.startswith("text:")
    }
    require_unchanged(form, _shown(study, language))
    before = study.procedure.consent_version
    rules.reword(db, study, language, typed, by=staff.name)
    version = study.procedure.consent_version
    notice = "Saved." if version == before else f"Saved. The consent text is now version {version}."
    query = {"language": language, "questionnaire": fields.text(form, "questionnaire")}
    chosen = urlencode({name: value for name, value in query.items() if value})
    return redirect(request, f"/studies/{study.id}/settings/texts?{chosen}", notice)


def _shown(study: Study, language: Language) -> object:
    """With the originals: an unchanged box would otherwise bring back one that has been edited."""
    return study.procedure.texts.get(language, {}), wording.originals(study.procedure)


@router.post("/erasure")
def save_review(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    require_unchanged(form, study.reviews_erasures)
    rules.set_review_of_erasures(db, study, "reviews_erasures" in form, by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/texts", "Saved.")
