"""Logging in and out, one-time links, and one's own account.

Routes that hash a password are async: they wait for their turn without holding a thread or a lock.
"""

import asyncio
import re
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import audit, links, logins, passwords
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.web.access import CurrentStaff, logged_in
from rlwm_lab.web.dependencies import Lab, TheLab, Transaction
from rlwm_lab.web.pages import page, redirect, set_cookie

router = APIRouter()

Line = Annotated[str, Form(max_length=1000, pattern=r"^[^\x00]*$")]
BROWSER_COOKIE = "rlwm_browser"
_tries = passwords.Tries()


@router.get("/login")
def login_page(request: Request, lab: TheLab, then: str = "/") -> Response:
    if logged_in(request):
        return redirect(request, _own_path(then))
    with lab.database.read() as db:
        is_new = not accounts.has_administrator(db)
    return page(request, "accounts/login.html", then=then, is_new=is_new)


@router.post("/login")
async def log_in(
    request: Request, lab: TheLab, username: Line, password: Line, then: Line = "/"
) -> Response:
    staff = await _checked(request, lab, username, password)

    def admit() -> Response:
        with lab.database.write() as db:
            accounts.require_same_password(db, staff)
            return _admit(request, lab, db, staff, redirect(request, _own_path(then)))

    return await asyncio.to_thread(admit)


@router.post("/logout")
def log_out(request: Request, db: Transaction) -> Response:
    logins.end(db, request.cookies.get(logins.COOKIE, ""))
    response = redirect(request, "/login", "You are logged out.")
    response.delete_cookie(logins.COOKIE, path=request.scope["root_path"] or "/")
    return response


@router.get("/welcome/{token}")
def welcome_page(token: str, request: Request, lab: TheLab, then: str = "/") -> Response:
    with lab.database.read() as db:
        link = links.find(db, token)
        if link and link.purpose != "login":
            return page(
                request,
                "accounts/welcome.html",
                link=link,
                account=accounts.get(db, link.staff_id) if link.purpose == "reset" else None,
                study=studies.get(db, link.study_id) if link.study_id else None,
                shortest=passwords.MIN_PASSWORD_LENGTH,
            )
    onwards = redirect(request, _own_path(then))
    if link:
        with lab.database.write() as db:
            staff = accounts.get(db, links.use(db, token).staff_id)
            return _admit(request, lab, db, staff, onwards)
    if logged_in(request):
        return onwards
    raise NotFound(links.USED_UP)


@router.post("/welcome/{token}")
async def accept(
    token: str, request: Request, lab: TheLab, password: Line, username: Line = "", name: Line = ""
) -> Response:
    def is_good() -> bool:
        with lab.database.read() as db:
            return links.find(db, token) is not None

    def finish(password_hash: str) -> Response:
        with lab.database.write() as db:
            staff = links.set_password(db, token, password_hash, username, name)
            notice = f"Welcome, {staff.name}. From now on, log in as {staff.username}."
            return _admit(request, lab, db, staff, redirect(request, "/", notice))

    if not await asyncio.to_thread(is_good):
        raise NotFound(links.USED_UP)
    return await asyncio.to_thread(finish, await passwords.hash_new(password))


@router.get("/account")
def account_page(request: Request, _staff: CurrentStaff) -> Response:
    shortest = passwords.MIN_PASSWORD_LENGTH
    return page(request, "accounts/account.html", kinds=accounts.KINDS, shortest=shortest)


@router.post("/account/name")
def rename(request: Request, staff: CurrentStaff, db: Transaction, name: Line) -> Response:
    accounts.rename(db, staff, name)
    return redirect(request, "/account", "Your name is saved.")


@router.post("/account/password")
async def change_password(
    request: Request, staff: CurrentStaff, lab: TheLab, current: Line, password: Line
) -> Response:
    def change(password_hash: str) -> Response:
        with lab.database.write() as db:
            account = accounts.get(db, staff.id)
            accounts.set_password(db, account, password_hash)
            notice = "Your password is changed, and your other browsers are logged out."
            return _admit(request, lab, db, account, redirect(request, "/account", notice))

    await _checked(request, lab, staff.username, current, "That is not your current password.")
    return await asyncio.to_thread(change, await passwords.hash_new(password))


async def _checked(
    request: Request,
    lab: Lab,
    username: str,
    password: str,
    refusal: str = "The username or the password is wrong.",
) -> Staff:
    """The account, if this is its password and there have not been too many guesses."""

    def find() -> Staff | None:
        with lab.database.read() as db:
            return accounts.find(db, username)

    def note_failure() -> None:
        with lab.database.write() as db:
            audit.record(db, staff, "login failed")

    username = accounts.plain_username(username)
    staff = await asyncio.to_thread(find)
    known = passwords.knows(staff, request.cookies.get(BROWSER_COOKIE, ""))
    place = "known browser" if known else request.client.host if request.client else ""
    if not _tries.take(username, place, known=known):
        raise HTTPException(429, "There were too many tries for this account. Try again later.")
    if await passwords.matches(staff, password) and staff:
        _tries.forgive(username, place)
        return staff
    if staff:  # an unknown username may be a password in the wrong field
        await asyncio.to_thread(note_failure)
    raise HTTPException(401, refusal)


def _admit(request: Request, lab: Lab, db: Db, staff: Staff, response: Response) -> Response:
    lifetime = timedelta(hours=lab.settings.login_hours)
    set_cookie(request, response, logins.COOKIE, logins.begin(db, staff, lifetime), lifetime)
    set_cookie(
        request, response, BROWSER_COOKIE, passwords.browser_mark(staff), timedelta(days=365)
    )
    return response


def _own_path(then: str) -> str:
    """Browsers read `//host` and `/\\host` as another site, and skip tabs and line ends."""
    return then if re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", then) else "/"
