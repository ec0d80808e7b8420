"""Answers to a browser: pages and redirects."""

from datetime import timedelta
from decimal import Decimal
from functools import cache
from typing import Any
from urllib.parse import quote, unquote

import jinja2
from babel import negotiate_locale
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

from rlwm_lab.domain.procedure import LANGUAGES, Language
from rlwm_lab.domain.shown_states import STATES
from rlwm_lab.web import edits

NOTICE_COOKIE = "rlwm_notice"


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlwm_frontend"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(seen=edits.seen, states=STATES)
    environment.filters["number"] = _number
    return environment


def _number(value: float | None) -> str:
    """For a field: with all its digits, so that saving the form does not round it."""
    return "" if value is None else f"{Decimal(f'{value:.15g}'):f}"


def page(request: Request, template: str, /, status_code: int = 200, **context: Any) -> Response:
    """Render a template. `base` is the sub-path that every address in it must start with."""
    notice = unquote(request.cookies.get(NOTICE_COOKIE, ""))
    shared = {
        "request": request,
        "base": request.scope["root_path"],
        "settings": request.app.state.lab.settings,
        "staff": getattr(request.state, "staff", None),
        "role": getattr(request.state, "role", None),
        "n_safety_answers": getattr(request.state, "n_safety_answers", 0),
        "notice": notice,
    }
    response = HTMLResponse(
        templates().get_template(template).render(shared | context), status_code
    )
    if notice:
        response.delete_cookie(NOTICE_COOKIE)
    return response


def browser_language(request: Request) -> Language:
    asked = request.headers.get("accept-language", "").replace("-", "_").split(",")
    names = [tag.partition(";")[0].strip() for tag in asked]
    best = negotiate_locale(names, LANGUAGES, aliases={"pt": "pt_BR", "pt_pt": "pt_BR"}) or ""
    return next((language for language in LANGUAGES if language.lower() == best.lower()), "en")


def wants_json(request: Request) -> bool:
    return "text/html" not in request.headers.get("accept", "")


def redirect(request: Request, path: str, notice: str = "") -> Response:
    """Go to one of our own paths, where `notice` is shown once."""
    location = request.scope["root_path"] + path
    response: Response
    if request.headers.get("accept") == "application/json":  # from staff/forms.js
        response = JSONResponse({"location": location})
    else:
        response = RedirectResponse(location, 303)
    if notice:
        response.set_cookie(NOTICE_COOKIE, quote(notice[:400]), max_age=30, httponly=True)
    return response


def set_cookie(
    request: Request, response: Response, name: str, value: str, life: timedelta, path: str = ""
) -> None:
    # Behind a proxy that does not say how it was reached, the browser's Origin still does.
    is_https = request.url.scheme == "https" or request.headers.get("origin", "")[:6] == "https:"
    response.set_cookie(
        name,
        value,
        max_age=int(life.total_seconds()),
        path=request.scope["root_path"] + path or "/",
        secure=is_https,
        httponly=True,
        samesite="lax",
    )


def link_page(request: Request, link: str, title: str, life: timedelta, *, back: str) -> Response:
    """Shows a new link, the only time that it can be seen."""
    return page(request, "accounts/link.html", link=link, title=title, days=life.days, back=back)


def calendar_file(content: bytes) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="appointments.ics"'}
    return Response(content, 200, headers, "text/calendar")
