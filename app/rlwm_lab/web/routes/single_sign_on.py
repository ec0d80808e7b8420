"""Logging in through the lab's provider, and tying an account to it.

Authlib is imported by the first sign-on, as most servers have none.
"""

import asyncio
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from rlwm.errors import InputError
from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import links, single_sign_on
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.tokens import new_token
from rlwm_lab.web.access import CurrentStaff
from rlwm_lab.web.admission import Line, checked, let_in
from rlwm_lab.web.dependencies import Lab, TheLab, Transaction
from rlwm_lab.web.pages import redirect, set_cookie, wants_json

router = APIRouter()

COOKIE = "rlwm_sign_on"


def _require_provider(lab: TheLab) -> None:
    if not lab.settings.oidc_issuer:
        raise NotFound("This server has no single sign-on.")


def _to_provider(request: Request, lab: Lab, then: str, token: str) -> Response:
    from rlwm_lab.services.accounts import provider

    secret = new_token(32)
    url = provider.discover(lab.settings).authorization_url(secret)
    # The content security policy lets no form lead to another site, so forms.js goes there.
    response = (
        JSONResponse({"location": url}) if wants_json(request) else RedirectResponse(url, 303)
    )
    kept = urlencode({"secret": secret, "then": then, "token": token})
    set_cookie(request, response, COOKIE, kept, links.LIFETIMES["tie"], single_sign_on.CALLBACK)
    return response


@router.post("/sso/login", dependencies=[Depends(_require_provider)])
def begin(request: Request, lab: TheLab, then: Line = "/", token: Line = "") -> Response:
    """`token` is that of the one-time link on whose page they are, if any."""
    return _to_provider(request, lab, then, token)


@router.get(single_sign_on.CALLBACK, dependencies=[Depends(_require_provider)])
def finish(request: Request, lab: TheLab, state: str = "", code: str = "") -> Response:
    from rlwm_lab.services.accounts import provider

    kept = dict(parse_qsl(request.cookies.get(COOKIE, "")))
    secret, token = kept.get("secret", ""), kept.get("token")
    provider.require_own_state(secret, state)
    if not code:
        raise InputError("The provider of single sign-on has not let you in.")
    visitor = provider.discover(lab.settings).identify(secret, code)
    with lab.database.write() as db:
        if token:
            staff = single_sign_on.tie(db, token, visitor)
        else:
            staff = single_sign_on.account_of(db, visitor)
        notice = "From now on, you can log in with single sign-on." if token else ""
        response = let_in(request, lab, db, staff, kept.get("then", "/"), notice)
    response.delete_cookie(COOKIE, path=request.scope["root_path"] + single_sign_on.CALLBACK)
    return response


@router.post("/account/sso/login")
async def tie(request: Request, staff: CurrentStaff, lab: TheLab, current: Line = "") -> Response:
    def leave() -> Response:
        with lab.database.write() as db:
            accounts.require_same_password(db, staff)
            token = links.for_tying(db, lab.settings, staff)
        return _to_provider(request, lab, "/account", token)

    _require_provider(lab)
    if staff.password_hash:
        await checked(request, lab, staff.username, current, "That is not your password.")
    return await asyncio.to_thread(leave)


@router.post("/account/sso/revoke")
def untie(request: Request, staff: CurrentStaff, db: Transaction) -> Response:
    single_sign_on.untie(db, staff)
    return redirect(request, "/account", "Single sign-on no longer opens this account.")
