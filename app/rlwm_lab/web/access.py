"""What a staff route or socket asks for, so that only those who may come in do.

`Supervised…` lets in a study's experimenters and PIs, `Owned…` its PIs only. They load the row in
the request's transaction, locked unless the request only reads.
`CurrentStaff` and the `Detached…` kinds leave no transaction open: they
are for sockets, and for routes that do something slow.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, WebSocket, WebSocketDisconnect
from starlette.requests import HTTPConnection

from rlwm_lab.errors import Forbidden
from rlwm_lab.services.accounts import logins, roles
from rlwm_lab.services.alerts import safety
from rlwm_lab.store.database import Db, OperationalError
from rlwm_lab.store.signals import Topic
from rlwm_lab.tables.accounts import Role, Staff
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study, lock
from rlwm_lab.web.dependencies import Lab, Transaction
from rlwm_lab.web.errors import GoTo
from rlwm_lab.web.pages import wants_json

ACCESS_ENDED = 4403
RECHECK_S = 60


def _lab(connection: HTTPConnection) -> Lab:
    lab: Lab = connection.app.state.lab
    return lab


def logged_in(connection: HTTPConnection) -> Staff | None:
    if not (token := connection.cookies.get(logins.COOKIE)):
        return None
    with _lab(connection).database.read() as db:
        staff = logins.staff_of(db, token)
        if staff and not staff.must_set_up_codes:  # for the banner that every page has
            connection.state.n_safety_answers = safety.count_open_for(db, staff)
        return staff


def _anyone_logged_in(connection: HTTPConnection) -> Staff:
    if staff := logged_in(connection):
        connection.state.staff = staff
        return staff
    if isinstance(connection, Request) and not wants_json(connection):
        here = connection.url.path.removeprefix(connection.scope["root_path"])
        comes_back = connection.method == "GET" and here not in ("", "/")
        query = f"?{connection.url.query}" if connection.url.query else ""
        raise GoTo(f"/login?{urlencode({'then': here + query})}" if comes_back else "/login")
    raise HTTPException(401, "You are not logged in. Log in in another tab, and try again here.")


def _current_staff(connection: HTTPConnection) -> Staff:
    if not (staff := _anyone_logged_in(connection)).must_set_up_codes:
        return staff
    if isinstance(connection, Request) and not wants_json(connection):
        raise GoTo("/account/second-factor")
    raise Forbidden("A second factor is required. Set it up in another tab, and try again here.")


CurrentStaff = Annotated[Staff, Depends(_current_staff)]
# Also someone who may do nothing else until they have set up a second factor.
LoggedInStaff = Annotated[Staff, Depends(_anyone_logged_in)]


async def _administrator(staff: CurrentStaff) -> Staff:
    if not staff.is_admin:
        raise Forbidden("Only an administrator can do this.")
    return staff


async def _study_creator(staff: CurrentStaff) -> Staff:
    if not staff.may_create_studies:
        raise Forbidden("Your account cannot create studies. An administrator can change that.")
    return staff


def _study(
    connection: HTTPConnection, staff: Staff, db: Db, id_: int | None, needed: Role
) -> Study:
    study = roles.study_for(db, staff, id_, needed)
    connection.state.role = roles.role_in(staff, study)
    return study


def _writes(connection: HTTPConnection) -> bool:
    return connection.scope.get("method", "GET") not in ("GET", "HEAD")


def _session(connection: HTTPConnection, staff: Staff, db: Db, id_: int, needed: Role) -> Session:
    session = roles.session_for(db, staff, id_, needed, lock=_writes(connection))
    connection.state.role = roles.role_in(staff, session.study)
    return session


def _study_for(needed: Role) -> Any:
    def load(
        study_id: int, connection: HTTPConnection, staff: CurrentStaff, db: Transaction
    ) -> Study:
        study = _study(connection, staff, db, study_id, needed)
        return lock(db, study) if _writes(connection) else study

    return Depends(load)


def _session_for(needed: Role) -> Any:
    def load(
        session_id: int, connection: HTTPConnection, staff: CurrentStaff, db: Transaction
    ) -> Session:
        return _session(connection, staff, db, session_id, needed)

    return Depends(load)


def _detached_study_for(needed: Role) -> Any:
    def load(study_id: int, connection: HTTPConnection, staff: CurrentStaff) -> Study:
        with _lab(connection).database.read() as db:
            return _study(connection, staff, db, study_id, needed)

    return Depends(load)


def _detached_session(session_id: int, connection: HTTPConnection, staff: CurrentStaff) -> Session:
    with _lab(connection).database.read() as db:
        return _session(connection, staff, db, session_id, "experimenter")


Administrator = Annotated[Staff, Depends(_administrator)]
StudyCreator = Annotated[Staff, Depends(_study_creator)]
SupervisedStudy = Annotated[Study, _study_for("experimenter")]
OwnedStudy = Annotated[Study, _study_for("pi")]
SupervisedSession = Annotated[Session, _session_for("experimenter")]
OwnedSession = Annotated[Session, _session_for("pi")]
DetachedSupervisedStudy = Annotated[Study, _detached_study_for("experimenter")]
DetachedOwnedStudy = Annotated[Study, _detached_study_for("pi")]
DetachedSupervisedSession = Annotated[Session, Depends(_detached_session)]


@asynccontextmanager
async def while_allowed(socket: WebSocket) -> AsyncIterator[None]:
    """Cancels its body and closes the accepted socket when the login ends or any role changes."""
    try:
        async with asyncio.timeout(None) as deadline:
            watcher = asyncio.create_task(_expire_with_access(socket, deadline))
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if not deadline.expired():
            raise
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.close(ACCESS_ENDED)


async def _expire_with_access(socket: WebSocket, deadline: asyncio.Timeout) -> None:
    staff: Staff = socket.state.staff
    bus, changed = _lab(socket).bus, asyncio.Event()
    with (
        bus.listening(Topic.ACCESS, lambda ids: changed.set() if staff.id in ids else None),
        bus.listening(Topic.MISSED, lambda _: changed.set()),
    ):
        while await asyncio.to_thread(_is_unchanged, socket, staff):
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), RECHECK_S)
            changed.clear()
    deadline.reschedule(0)


def _is_unchanged(socket: WebSocket, before: Staff) -> bool:
    try:
        staff = logged_in(socket)
    except OperationalError:
        return False
    if staff is None or staff.must_set_up_codes:
        return False
    return (staff.is_admin, staff.roles) == (before.is_admin, before.roles)
