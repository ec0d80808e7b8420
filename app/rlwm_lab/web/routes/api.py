"""The read-only HTTP API, for R and Python scripts. A token stands for one study."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from rlwm_lab.services.downloads import api_tokens
from rlwm_lab.services.downloads.names import ExportFormat, table_names
from rlwm_lab.tables.accounts import Staff
from rlwm_lab.tables.studies import Study
from rlwm_lab.web.dependencies import TheLab
from rlwm_lab.web.sending import Sender


class Message(BaseModel):
    message: str


class StudySummary(BaseModel):
    name: str
    tables: list[str]


router = APIRouter(
    prefix="/api",
    responses={
        401: {"model": Message, "description": "The token is missing, wrong or revoked"},
        404: {"model": Message, "description": "There is no such table or format"},
        409: {"model": Message, "description": "The results are being computed, or that failed"},
    },
)

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _holder(lab: TheLab, bearer: Bearer) -> tuple[Study, Staff]:
    token = bearer.credentials if bearer else ""
    with lab.database.read() as db:
        holder = api_tokens.holder_of(db, token)
    if holder is None:
        message = "Send a valid token as `Authorization: Bearer …`. A PI makes one in Downloads."
        raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
    with lab.database.write() as db:
        api_tokens.note_use(db, token)
    return holder


Holder = Annotated[tuple[Study, Staff], Depends(_holder)]


def _sender(lab: TheLab, holder: Holder) -> Sender:
    return Sender(lab, *holder, through=" by API")


ApiSender = Annotated[Sender, Depends(_sender)]


def _gives(*media_types: str) -> dict[str, Any]:
    return {
        "response_class": Response,
        "responses": {200: {"content": {m: {} for m in media_types}}},
    }


@router.get("/study")
def study(lab: TheLab, holder: Holder) -> StudySummary:
    """The token's study, and the tables that it has now."""
    with lab.database.read() as db:
        return StudySummary(name=holder[0].name, tables=table_names(db, holder[0]))


@router.get("/tables/{name}.csv", **_gives("text/csv"))
def table(name: str, sender: ApiSender) -> Response:
    """One table, such as `trials` or `parameters`."""
    return sender.table(name)


@router.get("/export/{format}", **_gives("application/*"))
def export(format: ExportFormat, sender: ApiSender) -> Response:
    """Everything, as a zip or a workbook."""
    return sender.everything(format)


@router.get("/openapi.json", include_in_schema=False)
def description(request: Request) -> dict[str, Any]:
    servers = [{"url": request.scope["root_path"] or "/"}]
    return get_openapi(title="RLWM Lab", version="1", routes=router.routes, servers=servers)
