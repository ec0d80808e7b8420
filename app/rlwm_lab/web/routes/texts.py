"""The page on which a PI rewords what participants read."""

from collections import defaultdict
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from rlwm_lab.domain.procedure import LANGUAGES, Language
from rlwm_lab.domain.records import agreements_of
from rlwm_lab.domain.texts import catalogue, is_used
from rlwm_lab.errors import NotFound
from rlwm_lab.services.studies import child_consent, rules, wording
from rlwm_lab.tables.studies import Study
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/studies/{study_id}/settings/texts")

AGREEMENT_TITLES = {
    "consent": "Consent",
    "guardian_consent": "Guardian’s consent",
    "assent": "Child’s assent",
}
FOR_CHILDREN = "For children"  # a group of the catalogue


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
    ours, needed = catalogue(language), agreements_of(study.design)
    numbers = wording.versions_in_force(db, study)
    agreements = [
        {
            "title": AGREEMENT_TITLES[key],
            "text": texts[key],
            "version": numbers.get(key, 1),
            "is_sample": wording.is_sample(study.procedure, language, key),
            "history": wording.consent_history(db, study, language)
            if key == "consent"
            else child_consent.history(db, study, key, language),
        }
        for key in needed
    ]
    hidden = {key for key in ours if key in AGREEMENT_TITLES or not is_used(key, study.design)}
    if not study.design.for_children:
        hidden |= {key for key, text in ours.items() if text.group == FOR_CHILDREN}
    groups = defaultdict(list)
    of_questionnaire = {key: q.name for q in study.procedure.questionnaires for key in q.texts()}
    for key, text in texts.items():
        if key not in hidden and of_questionnaire.get(key, "") == questionnaire:
            groups[text.group].append(text)
    if not groups:
        raise NotFound("This study has no such questionnaire. It may have been removed.")
    return page(
        request,
        "studies/texts.html",
        study=study,
        language=language,
        languages=LANGUAGES,
        agreements=agreements,
        groups=groups,
        questionnaire=questionnaire,
        shown=_shown(study, language),
        own=study.procedure.texts.get(language, {}),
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
    before = wording.versions_in_force(db, study)
    rules.reword(db, study, language, typed, by=staff.name)
    notice = "Saved." + "".join(
        f" The {AGREEMENT_TITLES[key].lower()} text is now version {version}."
        for key, version in wording.versions_in_force(db, study).items()
        if version != before.get(key)
    )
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
