"""Logging in and out, one-time links, and one's own account.

Routes that hash a password are async: they wait for their turn without holding a thread or a lock.
"""

import asyncio

from fastapi import APIRouter, Request, Response

from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import links, logins, passwords
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.web.access import CurrentStaff, logged_in
from rlwm_lab.web.admission import Line, admit, checked, let_in, own_path
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import page, redirect
from rlwm_lab.web.routes import second_factor

router = APIRouter()
router.include_router(second_factor.router)


@router.get("/login")
def login_page(request: Request, lab: TheLab, then: str = "/") -> Response:
    if logged_in(request):
        return redirect(request, own_path(then))
    with lab.database.read() as db:
        is_new = not accounts.has_administrator(db)
    return page(request, "accounts/login.html", then=then, is_new=is_new)


@router.post("/login")
async def log_in(
    request: Request, lab: TheLab, username: Line, password: Line, then: Line = "/"
) -> Response:
    staff = await checked(request, lab, username, password)

    def finish() -> Response:
        with lab.database.write() as db:
            accounts.require_same_password(db, staff)
            return let_in(request, lab, db, staff, then)

    return await asyncio.to_thread(finish)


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
                token=token,
                visitor=logged_in(request),
                account=accounts.get(db, link.staff_id) if link.purpose == "reset" else None,
                study=studies.get(db, link.study_id) if link.study_id else None,
                shortest=passwords.MIN_PASSWORD_LENGTH,
            )
    if link:
        with lab.database.write() as db:
            staff = accounts.get(db, links.use(db, token).staff_id)
            return let_in(request, lab, db, staff, then)
    if logged_in(request):
        return redirect(request, own_path(then))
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
            return let_in(request, lab, db, staff, "/", notice)

    if not await asyncio.to_thread(is_good):
        raise NotFound(links.USED_UP)
    return await asyncio.to_thread(finish, await passwords.hash_new(password))


@router.post("/welcome/{token}/join")
def join_team(token: str, request: Request, staff: CurrentStaff, db: Transaction) -> Response:
    study = links.join_team(db, token, staff)
    return redirect(request, f"/studies/{study.id}", "You are on this study's team.")


@router.get("/account")
def account_page(request: Request, _staff: CurrentStaff) -> Response:
    shortest = passwords.MIN_PASSWORD_LENGTH
    return page(request, "accounts/account.html", kinds=accounts.KINDS, shortest=shortest)


@router.post("/account/name")
def rename(
    request: Request, staff: CurrentStaff, db: Transaction, form: PostedForm, name: Line
) -> Response:
    require_unchanged(form, accounts.get(db, staff.id).name)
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
            return admit(request, lab, db, account, redirect(request, "/account", notice))

    await checked(request, lab, staff.username, current, "That is not your current password.")
    return await asyncio.to_thread(change, await passwords.hash_new(password))
