"""The safety answers of all of a member of staff's studies, and their follow-ups."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.alerts import safety
from rlwm_lab.web.access import CurrentStaff, SupervisedSession
from rlwm_lab.web.dependencies import Transaction
from rlwm_lab.web.pages import page, redirect

router = APIRouter()


@router.get("/safety")
def safety_page(staff: CurrentStaff, request: Request, db: Transaction) -> Response:
    return page(
        request,
        "alerts/safety.html",
        answers=safety.open_for(db, staff),
        followed_up=safety.followed_up_for(db, staff),
        may_read=partial(safety.may_read, db, staff),
        settings_of=partial(alerts.settings_of, db),
    )


@router.get("/safety/count")
def count(_staff: CurrentStaff, request: Request) -> dict[str, int]:
    """For the banner of a page that stays open. Looking up the login has counted them."""
    return {"open": request.state.n_safety_answers}


@router.post("/sessions/{session_id}/safety/{answer_id}")
def follow_up(
    session: SupervisedSession,
    answer_id: int,
    staff: CurrentStaff,
    request: Request,
    db: Transaction,
    text: Annotated[str, Form()] = "",
) -> Response:
    notice = "Your follow-up is recorded."
    if safety.follow_up(db, session, answer_id, text, by=staff):
        notice = "The participant, who was waiting for erasure, has now been erased."
    return redirect(request, "/safety", notice)
