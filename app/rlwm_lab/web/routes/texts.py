"""The page on which a PI rewords what participants read."""

from collections import defaultdict

from fastapi import APIRouter, Request, Response

from rlwm_lab.domain.procedure import LANGUAGES, Language
from rlwm_lab.services.studies import rules, wording
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings/texts")


@router.get("")
def texts_page(
    study: OwnedStudy, request: Request, db: Transaction, language: Language | None = None
) -> Response:
    language = language or study.procedure.language
    texts = wording.editable(study.procedure, language)
    consent = texts.pop(wording.CONSENT)
    groups = defaultdict(list)
    for text in texts.values():
        groups[text.group].append(text)
    return page(
        request,
        "studies/texts.html",
        study=study,
        language=language,
        languages=LANGUAGES,
        consent=consent,
        groups=groups,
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
    require_unchanged(form, study.procedure.texts.get(language, {}))
    before = study.procedure.consent_version
    rules.reword(db, study, language, typed, by=staff.name)
    version = study.procedure.consent_version
    notice = "Saved." if version == before else f"Saved. The consent text is now version {version}."
    return redirect(request, f"/studies/{study.id}/settings/texts?language={language}", notice)


@router.post("/erasure")
def save_review(
    study: OwnedStudy, staff: CurrentStaff, form: PostedForm, request: Request, db: Transaction
) -> Response:
    require_unchanged(form, study.reviews_erasures)
    rules.set_review_of_erasures(db, study, "reviews_erasures" in form, by=staff.name)
    return redirect(request, f"/studies/{study.id}/settings/texts", "Saved.")
