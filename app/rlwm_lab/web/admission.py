"""What every way of logging in shares: the check of a password, and the cookies."""

import asyncio
import re
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Form, HTTPException, Request, Response

from rlwm_lab.services.accounts import audit, logins, passwords
from rlwm_lab.services.accounts import staff as accounts
from rlwm_lab.store.database import Db
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.web.dependencies import Lab
from rlwm_lab.web.pages import redirect, set_cookie

Line = Annotated[str, Form(max_length=1000, pattern=r"^[^\x00]*$")]
BROWSER_COOKIE = "rlwm_browser"
TIME_FOR_A_CODE = timedelta(minutes=10)
_tries = passwords.Tries()


async def checked(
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


def let_in(
    request: Request, lab: Lab, db: Db, staff: Staff, then: str, notice: str = ""
) -> Response:
    """After a password or a link: on to the path `then`, by way of a code if they have an app."""
    if not staff.has_second_factor:
        return admit(request, lab, db, staff, redirect(request, own_path(then), notice))
    response = redirect(request, f"/login/code?{urlencode({'then': then})}")
    token = logins.begin(db, staff, TIME_FOR_A_CODE, awaits_code=True)
    set_cookie(request, response, logins.COOKIE, token, TIME_FOR_A_CODE)
    return response


def admit(request: Request, lab: Lab, db: Db, staff: Staff, response: Response) -> Response:
    """For someone who has shown all that their account asks for."""
    lifetime = timedelta(hours=lab.settings.login_hours)
    set_cookie(request, response, logins.COOKIE, logins.begin(db, staff, lifetime), lifetime)
    set_cookie(
        request, response, BROWSER_COOKIE, passwords.browser_mark(staff), timedelta(days=365)
    )
    return response


def own_path(then: str) -> str:
    """Browsers read `//host` and `/\\host` as another site, and skip tabs and line ends."""
    return then if re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", then) else "/"
