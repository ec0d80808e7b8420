"""The downloads page, its files and its API tokens."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from sqlalchemy import delete, select

from rlwm_lab.accounts import audit
from rlwm_lab.accounts.access import CurrentStaff, DetachedOwnedStudy, OwnedStudy
from rlwm_lab.accounts.tables import Staff
from rlwm_lab.downloads import api
from rlwm_lab.downloads.names import ExportFormat, table_names
from rlwm_lab.downloads.sending import Sender
from rlwm_lab.downloads.tables import ApiToken
from rlwm_lab.tokens import digest, new_token
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.pages import page, redirect

pages = APIRouter(prefix="/studies/{study_id}/downloads")


def _sender(study: DetachedOwnedStudy, staff: CurrentStaff, lab: TheLab) -> Sender:
    return Sender(lab.database, study, staff)


PageSender = Annotated[Sender, Depends(_sender)]


@pages.get("")
def downloads(request: Request, study: OwnedStudy, db: Transaction) -> Response:
    tokens = select(ApiToken, Staff.name).join(Staff).where(ApiToken.study_id == study.id)
    return page(
        request,
        "results/downloads.html",
        study=study,
        tables=table_names(db, study),
        tokens=db.execute(tokens.order_by(ApiToken.id)).all(),
    )


@pages.get("/{name}.csv")
def table(name: str, sender: PageSender) -> Response:
    return sender.table(name)


@pages.get("/report.html")
def report(sender: PageSender) -> Response:
    return sender.report()


@pages.get("/export/{format}")
def everything(format: ExportFormat, sender: PageSender) -> Response:
    return sender.everything(format)


@pages.post("/confidential")
def confidential(sender: PageSender) -> Response:
    return sender.confidential()


@pages.post("/tokens")
def make_token(
    study: OwnedStudy,
    staff: CurrentStaff,
    db: Transaction,
    label: Annotated[str, Form(max_length=100)],
) -> dict[str, str]:
    """Only the digest is kept, so this is the one time that the token is shown."""
    token = f"rlwm_{new_token(32)}"
    db.add(ApiToken(study_id=study.id, staff_id=staff.id, label=label, digest=digest(token)))
    audit.record(db, staff, "API token made", study=study)
    return {"token": token}


@pages.post("/tokens/{token_id}/revoke")
def revoke_token(
    request: Request, study: OwnedStudy, token_id: int, staff: CurrentStaff, db: Transaction
) -> Response:
    db.execute(delete(ApiToken).filter_by(id=token_id, study_id=study.id))
    audit.record(db, staff, "API token revoked", study=study)
    return redirect(request, f"/studies/{study.id}/downloads", "The token is revoked.")


router = APIRouter()
router.include_router(pages)
router.include_router(api.router)
