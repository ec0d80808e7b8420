"""Reading the lab book and adding notes. No route changes or removes an entry."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from rlwm_lab.domain import entry_kinds
from rlwm_lab.services.labbook import book
from rlwm_lab.services.labbook.search import PAGE, search
from rlwm_lab.web.access import CurrentStaff, SupervisedSession, SupervisedStudy
from rlwm_lab.web.dependencies import Transaction
from rlwm_lab.web.pages import page, redirect

router = APIRouter()
Text = Annotated[str, Form()]


@router.get("/studies/{study_id}/lab-book")
def lab_book(
    study: SupervisedStudy,
    request: Request,
    db: Transaction,
    q: Annotated[str, Query(max_length=200)] = "",
    group: entry_kinds.Group | Literal[""] = "",
    before: int | None = None,
) -> Response:
    found = search(db, study.id, q, group or None, before)
    return page(
        request,
        "labbook/book.html",
        study=study,
        entries=found[:PAGE],
        has_older=len(found) > PAGE,
        q=q,
        group=group,
        before=before,
        kinds=entry_kinds,
    )


@router.post("/studies/{study_id}/lab-book")
def add_note(
    study: SupervisedStudy,
    staff: CurrentStaff,
    request: Request,
    db: Transaction,
    text: Text = "",
    participant: Text = "",
) -> Response:
    book.add_note(db, study.id, participant.strip(), text, by=staff.name)
    return redirect(request, f"/studies/{study.id}/lab-book")


@router.post("/sessions/{session_id}/notes", status_code=204)
def add_session_note(
    session: SupervisedSession, staff: CurrentStaff, db: Transaction, text: Text = ""
) -> None:
    book.record(db, session, "note", text=book.words(text, "a note"), by=staff.name)
