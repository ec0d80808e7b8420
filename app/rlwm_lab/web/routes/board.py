from fastapi import APIRouter, Request, Response, WebSocket

from rlwm_lab.domain.stock_replies import stock_replies
from rlwm_lab.domain.views import Scene
from rlwm_lab.services.accounts.roles import research_of, role_in
from rlwm_lab.services.alerts import rules as alerts
from rlwm_lab.services.board import replay
from rlwm_lab.services.board.outcomes import fits_page
from rlwm_lab.services.board.rows import Fields
from rlwm_lab.services.board.table import BoardTable
from rlwm_lab.services.intake import agreements
from rlwm_lab.services.rehearsal import rules as rehearsals
from rlwm_lab.services.sessions.lifecycle import snapshot_of
from rlwm_lab.services.studies import invitations
from rlwm_lab.services.studies.assignments import hides_screen
from rlwm_lab.store.database import Db
from rlwm_lab.tables.sessions import Session
from rlwm_lab.web.access import (
    CurrentStaff,
    DetachedSupervisedSession,
    DetachedSupervisedStudy,
    SupervisedSession,
    SupervisedStudy,
)
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.feeds.board import Feed
from rlwm_lab.web.feeds.session import SessionFeed
from rlwm_lab.web.pages import page

router = APIRouter()


@router.get("/board")
def board_of_all_studies(staff: CurrentStaff, request: Request, db: Transaction) -> Response:
    studies = sorted(research_of(db, staff), key=lambda study: study.name)
    owned = [study for study in studies if role_in(staff, study) == "pi"]
    return page(request, "board/all_studies.html", study=None, n_studies=len(studies), owned=owned)


@router.websocket("/board/socket")
async def feed_of_all_studies(staff: CurrentStaff, socket: WebSocket, lab: TheLab) -> None:
    await Feed(socket, lab, BoardTable.of_staff(staff)).run()


@router.get("/studies/{study_id}/board")
def board(study: SupervisedStudy, request: Request, lab: TheLab, db: Transaction) -> Response:
    colleague = rehearsals.colleague_of(db, study)
    return page(
        request,
        "board/study.html",
        study=study,
        owned=[study] if request.state.role == "pi" else [],
        rehearsals=rehearsals.under_way(db, study),
        own_rehearsal=rehearsals.own(db, study, request.state.staff),
        colleague_link=colleague and invitations.link(lab.settings, colleague),
    )


@router.websocket("/studies/{study_id}/board/socket")
async def feed(study: DetachedSupervisedStudy, socket: WebSocket, lab: TheLab) -> None:
    await Feed(socket, lab, BoardTable.of_study(socket.state.staff, study.id)).run()


@router.get("/sessions/{session_id}")
def session_view(session: SupervisedSession, request: Request, db: Transaction) -> Response:
    if session.status != "invited" and not session.started_at:
        about = _about(db, session) | fits_page(db, session)
        return page(request, "board/not_run.html", **about)
    return page(request, "board/session.html", **_about(db, session))


@router.get("/sessions/{session_id}/panel")
def session_panel(session: SupervisedSession, request: Request, db: Transaction) -> Response:
    """The part of the session view that the board opens beside its list."""
    return page(request, "board/drawer.html", **_about(db, session))


@router.get("/sessions/{session_id}/fits")
def session_fits(session: SupervisedSession, request: Request, db: Transaction) -> Response:
    if hides_screen(session.study, request.state.role):
        return page(request, "board/fits_hidden.html")
    return page(request, "board/fits.html", session=session, **fits_page(db, session))


@router.get("/sessions/{session_id}/stage")
def session_stage(session: SupervisedSession, request: Request, db: Transaction) -> Fields:
    """What the task's view code needs to draw this session's screens."""
    if hides_screen(session.study, request.state.role):
        return {"hidden": True}
    snapshot = snapshot_of(db, session)
    setup = snapshot.stage_setup(request.scope["root_path"])
    due = agreements.still_to_give(db, session, snapshot)
    setup["texts"] |= {key: consent.text for key, consent in due.items() if consent}
    return {"setup": setup, "pictures": snapshot.plan.pictures}


@router.get("/sessions/{session_id}/replay")
def session_replay(session: SupervisedSession, request: Request, db: Transaction) -> list[Scene]:
    return [] if hides_screen(session.study, request.state.role) else replay.scenes(db, session)


def _about(db: Db, session: Session) -> Fields:
    language = session.language or session.study.procedure.language
    return {
        "study": session.study,
        "session": session,
        "identity": session.person.identity,
        "replies": stock_replies(alerts.settings_of(db, session.study_id), language),
    }


@router.websocket("/sessions/{session_id}/socket")
async def session_feed(session: DetachedSupervisedSession, socket: WebSocket, lab: TheLab) -> None:
    mirrors = not hides_screen(session.study, socket.state.role)
    await SessionFeed(socket, lab, session.id, mirrors=mirrors).run()
