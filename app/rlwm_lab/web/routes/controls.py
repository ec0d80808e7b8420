from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from rlwm.errors import InputError
from rlwm_lab.domain.alert_kinds import KINDS
from rlwm_lab.errors import NotFound
from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.controls import rules
from rlwm_lab.services.sessions.decisions import ERASURE_WAITS
from rlwm_lab.web.access import CurrentStaff, SupervisedSession
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.pages import redirect

MAX_RELEASES = 2000
RELEASES_PER_COMMIT = 25

router = APIRouter()
Text = Annotated[str, Form()]


@router.post("/sessions/{session_id}/confirm-identity", status_code=204)
def confirm_identity(session: SupervisedSession, staff: CurrentStaff, db: Transaction) -> None:
    rules.confirm_identity(db, session, by=staff.name)


@router.post("/sessions/{session_id}/release", status_code=204)
def release_step(
    session: SupervisedSession, staff: CurrentStaff, db: Transaction, step: Annotated[int, Form()]
) -> None:
    rules.release(db, session, step, by=staff.name)


@router.post("/board/release")
def release_many(
    staff: CurrentStaff,
    lab: TheLab,
    session: Annotated[list[int], Form(max_length=MAX_RELEASES)],
    step: Annotated[list[int], Form(max_length=MAX_RELEASES)],
) -> dict[str, int]:
    """Each `session` comes with the `step` that the experimenter saw it waiting for."""
    if len(session) != len(step):
        raise InputError("Every session needs the step that it is waiting for.")
    steps = dict(zip(session, step, strict=True))
    ids, n_released = sorted(steps), 0
    for start in range(0, len(ids), RELEASES_PER_COMMIT):
        some = {id_: steps[id_] for id_ in ids[start : start + RELEASES_PER_COMMIT]}
        with lab.database.write() as db:
            n_released += rules.release_many(db, some, by=staff)
    return {"released": n_released}


@router.post("/sessions/{session_id}/pause", status_code=204)
def pause(session: SupervisedSession, staff: CurrentStaff, db: Transaction) -> None:
    rules.set_paused(db, session, True, by=staff.name)


@router.post("/sessions/{session_id}/resume", status_code=204)
def resume(session: SupervisedSession, staff: CurrentStaff, db: Transaction) -> None:
    rules.set_paused(db, session, False, by=staff.name)


@router.post("/sessions/{session_id}/stop", status_code=204)
def stop(
    session: SupervisedSession, staff: CurrentStaff, db: Transaction, reason: Text = ""
) -> None:
    rules.stop(db, session, reason, by=staff.name)


@router.post("/sessions/{session_id}/erase")
def stop_and_erase(
    session: SupervisedSession,
    staff: CurrentStaff,
    request: Request,
    db: Transaction,
    code: Text = "",
    stay: Annotated[bool, Form()] = False,
) -> Response:
    """With `stay` the page that asked is not left, as when it is the board."""
    board = f"/studies/{session.study_id}/board"
    if not rules.stop_and_erase(db, session, code, by=staff):
        return redirect(request, "/safety", ERASURE_WAITS)
    if stay:
        return Response(status_code=204)
    return redirect(request, board, "The participant and all their data have been erased.")


@router.post("/sessions/{session_id}/chat", status_code=204)
def send_message(
    session: SupervisedSession,
    staff: CurrentStaff,
    db: Transaction,
    text: Text = "",
    read: Annotated[int | None, Form()] = None,
) -> None:
    rules.send_message(db, session, text, by=staff.name, read=read)


@router.post("/sessions/{session_id}/acknowledge", status_code=204)
def acknowledge(
    session: SupervisedSession, staff: CurrentStaff, db: Transaction, kind: Text
) -> None:
    if kind not in KINDS:
        raise NotFound("There is no such kind of alert.")
    alerts.acknowledge(db, session, kind, by=staff.name)
