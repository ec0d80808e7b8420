"""The open link, and the page on which a PI sets it up."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from rlwm_lab.domain import summary
from rlwm_lab.domain.platforms import PLATFORMS, PlatformName, visit_in
from rlwm_lab.domain.texts import default_texts
from rlwm_lab.errors import NotFound
from rlwm_lab.services.recruitment import bonuses, completion, joining
from rlwm_lab.services.studies import wording
from rlwm_lab.services.studies.visits import not_due, too_early
from rlwm_lab.tables.recruitment import OpenLink
from rlwm_lab.web.access import CurrentStaff, OwnedStudy
from rlwm_lab.web.dependencies import PostedForm, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.forms import fields
from rlwm_lab.web.pages import browser_language, page, redirect, set_cookie
from rlwm_lab.web.study_warnings import study_warnings

router = APIRouter()

COOKIE = "rlwm_recruit"
COOKIE_LIFE = timedelta(days=365)
# From one address, which a whole classroom may share. A guess is a try at someone's ID.
MAX_REQUESTS = RateLimitItemPerMinute(300)
MAX_GUESSES = RateLimitItemPerMinute(30, 5)
_limiter = FixedWindowRateLimiter(MemoryStorage())
SETTINGS = "/studies/{study_id}/settings/recruitment"


@router.get("/join/{token}")
@router.post("/join/{token}")
def join(token: str, request: Request, form: PostedForm, db: Transaction) -> Response:
    """A GET only shows a button, so that a link preview takes no place."""
    pressed = request.method == "POST"
    link = joining.find_link(db, token, lock=pressed)
    if link is None:
        texts = default_texts(language := browser_language(request))
        said = {"title": texts["gone_title"], "message": texts["gone"], "button": None}
        return page(request, "recruitment/join.html", 404, language=language, **said)
    ids = PLATFORMS[link.platform].read_ids(request.query_params)
    if not ids[0]:
        return _door(request, link, "join_no_id", 400)
    who_id, wave, submission = (*ids, "", "")[:3]
    named, code = visit_in(request.query_params), fields.text(form, "code")
    arrival = joining.Arrival(db, link, who_id, wave, submission, named, code)
    held = request.cookies.get(COOKIE, "")
    if known := arrival.known_token(held):
        return redirect(request, f"/p/{known}")
    refusal, who = arrival.refusal(), (token, request.client.host if request.client else "")
    asks_for_code = refusal == "join_code" and not pressed
    is_guess = (refusal and not asks_for_code) or (
        pressed and arrival.visits and not arrival.is_proven_by(held)
    )
    if not _limiter.hit(MAX_REQUESTS, *who) or not (_limiter.hit if is_guess else _limiter.test)(
        MAX_GUESSES, *who
    ):
        return _door(request, link, "join_busy", 429)
    # Before it takes a place. The page's script checks tablets, which hide what they are.
    browser = request.headers.get("user-agent", "")
    if not refusal and not arrival.session and "Mobi" in browser and "iPad" not in browser:
        return _door(request, link, "phone", 403)
    if refusal == "join_code":
        return _door(request, link, refusal, 403 if pressed else 200)
    if arrival.session and (window := not_due(db, arrival.session)):
        return _door(request, link, "visit_early", 403, said=too_early(arrival.session, window))
    if refusal or not pressed:
        visit = arrival.session.visit if arrival.session and arrival.is_proven_by(held) else 1
        return _door(request, link, refusal or "join_intro", 403 if refusal else 200, visit)
    theirs = arrival.admit(held)
    # They have read the welcome and pressed Start, so the task's page goes straight on.
    response = redirect(request, f"/p/{theirs}#welcomed")
    set_cookie(request, response, COOKIE, theirs, COOKIE_LIFE, f"/join/{token}")
    return response


def _door(
    request: Request, link: OpenLink, key: str, status_code: int, visit: int = 1, said: str = ""
) -> Response:
    procedure = link.study.procedure.at_visit(visit)

    def words(key: str, **values: object) -> str:
        variant = wording.key_for(link.study, procedure.language, key)
        return wording.say(procedure, procedure.language, variant, **values)

    minutes = summary.minutes(link.study.design, procedure)
    message = said or words(key, minutes=minutes, platform=PLATFORMS[link.platform].title)
    if key in ("join_full", "join_closed", "join_not_first", "join_code"):
        # Where a code is asked for, it belongs to the last sentence, on those who have none.
        message += (" " if key == "join_code" else "\n\n") + words(f"leave_{link.platform}")
    is_open = status_code == 200
    return page(
        request,
        "recruitment/join.html",
        status_code,
        language=procedure.language,
        title=words("phone_title" if key == "phone" else "start_title"),
        phone=(words("phone_title"), words("phone")),
        responses=link.study.design.responses,
        message=f"{words('start')}\n\n{message}" if is_open else message,
        button=words("join_start") if is_open or key == "join_code" else None,
        code_label=words("join_code_label") if key == "join_code" else None,
        code_problem=words("join_code_wrong") if key == "join_code" and not is_open else None,
    )


@router.get(SETTINGS)
def recruitment_page(study: OwnedStudy, request: Request, db: Transaction) -> Response:
    return page(
        request,
        "recruitment/recruitment.html",
        study=study,
        link=(link := completion.link_of(db, study)),
        shown=_shown(link),
        platforms=PLATFORMS,
        **study_warnings(request, db, study),
        sample_consent_in=wording.languages_with_sample_consent(db, study),
        taken=joining.places_taken(db, study.id),
        payments=bonuses.unlisted(db, study),
        bonus_files=bonuses.files(db, study),
        currencies=bonuses.PROLIFIC_CURRENCIES,
    )


@router.post(f"{SETTINGS}/bonuses")
def make_bonus_file(
    study: OwnedStudy,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    db: Transaction,
    rate: Annotated[float | None, Form(gt=0, le=1000)] = None,
) -> Response:
    wanted = fields.text(form, "wave"), fields.text(form, "currency")
    owed = {(payment.wave, payment.currency): payment for payment in bonuses.unlisted(db, study)}
    payment = owed.get(wanted)
    require_unchanged(form, payment and payment.session_ids)
    if payment is None:
        raise NotFound("Nobody from Prolific is owed a bonus in that wave.")
    bonuses.make_file(db, study, payment, fields.text(form, "paid_in"), rate, by=staff)
    notice = "The file is ready to download. Nobody is paid until you paste it into Prolific."
    return redirect(request, SETTINGS.format(study_id=study.id), notice)


@router.post(f"{SETTINGS}/bonuses/{{file_id}}")
def download_bonus_file(
    study: OwnedStudy, file_id: int, staff: CurrentStaff, db: Transaction
) -> Response:
    name, lines = bonuses.bulk_file(db, study, file_id, by=staff)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(lines, 200, headers, "text/csv")


@router.post(f"{SETTINGS}/bonuses/{{file_id}}/remove")
def remove_bonus_file(
    study: OwnedStudy, file_id: int, staff: CurrentStaff, request: Request, db: Transaction
) -> Response:
    bonuses.remove_file(db, study, file_id, by=staff)
    notice = "The file is taken back. Its people are owed their bonuses again."
    return redirect(request, SETTINGS.format(study_id=study.id), notice)


@router.post(SETTINGS)
def save_recruitment(
    study: OwnedStudy,
    staff: CurrentStaff,
    platform: Annotated[PlatformName, Form()],
    places: Annotated[int, Form(ge=1, le=joining.MAX_PLACES)],
    form: PostedForm,
    request: Request,
    db: Transaction,
) -> Response:
    urls = fields.texts(form, "completion_url")[: study.procedure.n_visits] or [""]
    for url in filter(None, urls):
        PLATFORMS[platform].check_completion_url(url)
    require_unchanged(form, _shown(completion.link_of(db, study)))
    is_open = "is_open" in form
    completion.save_link(
        db, study, platform=platform, places=places, urls=urls, is_open=is_open, by=staff.name
    )
    return redirect(request, SETTINGS.format(study_id=study.id), "Saved.")


def _shown(link: OpenLink | None) -> object:
    return link and (link.platform, link.places, link.completion_url, link.later_urls, link.is_open)
