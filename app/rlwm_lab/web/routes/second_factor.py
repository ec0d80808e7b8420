"""The code that follows a password, and the page that sets up an authenticator app."""

import asyncio
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from rlwm_lab.services.accounts import logins, second_factor
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.web.access import Administrator, CurrentStaff, LoggedInStaff
from rlwm_lab.web.admission import Line, admit, checked, own_path
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.errors import explain
from rlwm_lab.web.pages import page, redirect

router = APIRouter()

PAGE = "/account/second-factor"


def _awaited(request: Request, db: Db) -> Staff | None:
    return logins.staff_of(db, request.cookies.get(logins.COOKIE, ""), awaits_code=True)


@router.get("/login/code")
def code_page(request: Request, db: Transaction, then: str = "/") -> Response:
    if staff := _awaited(request, db):
        return page(request, "accounts/code.html", then=then, has_key=staff.key is not None)
    return redirect(request, f"/login?{urlencode({'then': then})}")


@router.post("/login/code")
def give_code(
    request: Request, lab: TheLab, db: Transaction, code: Line, then: Line = "/"
) -> Response:
    if not (staff := _awaited(request, db)):
        raise HTTPException(401, "This took too long. Reload the page, and log in again.")
    if refusal := second_factor.refusal(db, staff, code):
        return explain(request, 401, refusal)
    logins.end(db, request.cookies[logins.COOKIE])
    return admit(request, lab, db, staff, redirect(request, own_path(then)))


@router.get(PAGE)
def second_factor_page(request: Request, staff: LoggedInStaff) -> Response:
    secret = "" if staff.key else second_factor.new_secret()
    qr_code = secret and second_factor.qr_code(staff, secret)
    return page(request, "accounts/second_factor.html", secret=secret, qr_code=qr_code)


@router.post(PAGE)
async def turn_on(
    request: Request,
    staff: LoggedInStaff,
    lab: TheLab,
    secret: Line,
    code: Line,
    current: Line = "",
) -> Response:
    def finish() -> Response:
        with lab.database.write() as db:
            accounts.require_same_password(db, staff)
            codes = second_factor.turn_on(db, staff, secret, code)
            return admit(request, lab, db, staff, JSONResponse({"codes": codes}))

    if staff.password_hash:
        await checked(request, lab, staff.username, current, "That is not your password.")
    return await asyncio.to_thread(finish)


@router.post(f"{PAGE}/recovery-codes")
def new_recovery_codes(
    request: Request, staff: CurrentStaff, db: Transaction, code: Line
) -> Response:
    if refusal := second_factor.refusal(db, staff, code):
        return explain(request, 422, refusal)
    return JSONResponse({"codes": second_factor.new_recovery_codes(db, staff)})


@router.post(f"{PAGE}/remove")
def remove(request: Request, staff: CurrentStaff, db: Transaction, code: Line) -> Response:
    if refusal := second_factor.refusal(db, staff, code):
        return explain(request, 422, refusal)
    second_factor.clear(db, staff, by=staff)
    return redirect(request, PAGE, "The app is removed, and its recovery codes no longer work.")


@router.post("/admin/second-factor")
def require(
    request: Request, admin: Administrator, db: Transaction, required: Annotated[bool, Form()]
) -> Response:
    second_factor.require(db, required, by=admin)
    notice = f"A second factor is now {'required of everyone' if required else 'optional'}."
    return redirect(request, "/admin", notice)
