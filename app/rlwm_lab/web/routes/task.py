"""The participant's page. Fetching it changes nothing, because messaging apps fetch links."""

from functools import cache
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Request, Response

from rlwm.design import Design
from rlwm_lab.domain.texts import default_texts
from rlwm_lab.services.intake import links
from rlwm_lab.services.intake.state import bonus_in_words, erasure_of
from rlwm_lab.services.recruitment.completion import needs_code_later, platform_of
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.services.studies import own_steps
from rlwm_lab.services.studies.visits import not_due, too_early
from rlwm_lab.services.studies.wording import say
from rlwm_lab.tables.sessions import Session
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.pages import browser_language, page, redirect

router = APIRouter()

SCRIPTS = files("rlwm_frontend") / "static" / "task"
WORKER = "offline-worker.js"
# Cross-origin isolation, for which browsers give a finer clock.
ISOLATED = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}
STATUS_CODES = {"invited": 200, "running": 200, "gone": 404}


@router.get(f"/{WORKER}")
def offline_worker() -> Response:
    """It is not under /static, because a worker serves only pages below its own address."""
    return Response((SCRIPTS / WORKER).read_bytes(), 200, ISOLATED, "text/javascript")


@router.api_route("/p/{token}", methods=["GET", "HEAD"], include_in_schema=False)
def participant_page(token: str, request: Request, db: Transaction, lab: TheLab) -> Response:
    """A wrong or used link gets the scripts too: the browser may have data to send or to erase."""
    session, guest = links.find(db, token)
    if session is None and (whole := links.completed(db, token)):
        return redirect(request, f"/p/{whole}")
    if session and (window := not_due(db, session)):
        return _not_now(request, session, too_early(session, window))
    is_new = session is not None and session.status == "invited"
    if session and is_new and own_steps.problems(lab.settings.steps, session.study.procedure):
        return _not_now(request, session)
    language, wording, design = browser_language(request), {}, Design()
    if session:
        snapshot = snapshot_of(db, session) if session.started_at else None
        procedure = snapshot.procedure if snapshot else session.study.procedure
        design = snapshot.plan.design if snapshot else session.study.design
        language = session.language or procedure.language
        wording = procedure.texts.get(language, {})
    details = session.details if session and session.status == "complete" else None
    boot: dict[str, Any] = {
        "base": request.scope["root_path"],
        "token": token,
        "status": session.status if session else "gone",
        "language": language,
        "defaults": default_texts(language),
        "wording": wording,
        "responses": design.responses,
        "for_children": design.for_children,
        "platform": session and platform_of(db, session),
        "completion_code": details and details.completion_code,
        "redirect_url": details and details.redirect_url,
        "needs_code_later": session and needs_code_later(db, session),
        "erasure": session and erasure_of(session, guest),
        **(bonus_in_words(db, session) if session else {}),
    }
    texts = boot["defaults"] | wording
    response = page(
        request,
        "task/session.html",
        STATUS_CODES.get(boot["status"], 410),
        language=language,
        title=texts["page_title"],
        texts=texts,
        boot=boot,
        modules=_modules(),
    )
    response.headers.update(ISOLATED)
    return response


def _not_now(request: Request, session: Session, why: str = "") -> Response:
    language = session.language or session.study.procedure.language
    title = say(session.study.procedure, language, "start_title")
    message = why or say(session.study.procedure, language, "join_closed")
    return page(
        request,
        "recruitment/join.html",
        language=language,
        title=title,
        message=message,
        button=None,
    )


@cache
def _modules() -> list[str]:
    """Named in the page, so that a slow line fetches them together and not import by import."""
    steps = (f"steps/{file.name}" for file in (SCRIPTS / "steps").iterdir())
    names = [*(file.name for file in SCRIPTS.iterdir()), *steps]
    return sorted(name for name in names if name.endswith(".js") and name != WORKER)
