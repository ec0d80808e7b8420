"""The downloads page, its files and its API tokens."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from rlwm_lab.services.downloads import api_tokens
from rlwm_lab.services.downloads.names import ExportFormat, table_names
from rlwm_lab.services.results import progress
from rlwm_lab.services.results.runs import Runs
from rlwm_lab.web.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.pages import page, redirect
from rlwm_lab.web.sending import Sender

router = APIRouter(prefix="/studies/{study_id}/downloads")


def _sender(
    study: DetachedOwnedStudy, staff: CurrentStaff, lab: TheLab, run: int | None = None
) -> Sender:
    return Sender(lab, study, staff, run_id=run)


PageSender = Annotated[Sender, Depends(_sender)]


@router.get("")
def downloads(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    return page(
        request,
        "results/downloads.html",
        study=study,
        tables=table_names(db, study),
        runs=Runs.of(db, study),
        wait=progress.in_words(db, study.id),
        tokens=api_tokens.listed(db, study),
    )


@router.get("/{name}.csv")
def table(name: str, sender: PageSender) -> Response:
    return sender.table(name)


@router.get("/report.html")
def report(sender: PageSender) -> Response:
    return sender.report()


@router.get("/export/{format}")
def everything(format: ExportFormat, sender: PageSender) -> Response:
    return sender.everything(format)


@router.get("/public.zip")
def public(sender: PageSender) -> Response:
    return sender.public()


@router.post("/confidential")
def confidential(sender: PageSender) -> Response:
    return sender.confidential()


@router.post("/tokens")
def make_token(
    study: OwnedStudy,
    staff: CurrentStaff,
    db: Transaction,
    label: Annotated[str, Form(max_length=100)],
) -> dict[str, str]:
    return {"token": api_tokens.make(db, study, label, by=staff)}


@router.post("/tokens/{token_id}/revoke")
def revoke_token(
    request: Request, study: OwnedStudy, token_id: int, staff: CurrentStaff, db: Transaction
) -> Response:
    api_tokens.revoke(db, study, token_id, by=staff)
    return redirect(request, f"/studies/{study.id}/downloads", "The token is revoked.")
