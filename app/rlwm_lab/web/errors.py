"""Errors become a plain message: a page for a browser, `{"message": …}` for a script."""

import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from rlwm.common.parsing import reason
from rlwm.errors import InputError
from rlwm_lab.errors import Forbidden, NotFound, NotReady, RunFailed
from rlwm_lab.logs import log_outage
from rlwm_lab.services.jobs.processes import Failed
from rlwm_lab.store.database import DataError, OperationalError
from rlwm_lab.web.pages import page, redirect, wants_json

log = logging.getLogger(__name__)

REFUSALS = (HTTPException, NotFound, Forbidden, NotReady, RunFailed)


class GoTo(Exception):
    """Leave the route for another of our paths, such as the login page."""

    def __init__(self, path: str) -> None:
        self.path = path


def explain(
    request: Request, status_code: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    response: Response
    if request.scope["type"] == "websocket" or wants_json(request):
        response = JSONResponse({"message": message}, status_code)
    else:
        response = page(
            request, "error.html", status_code, message=message, waits="Refresh" in (headers or {})
        )
    response.headers.update(headers or {})
    return response


def refused(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = str(NotFound()) if error.detail == "Not Found" else error.detail
        return explain(request, error.status_code, message, error.headers)
    if isinstance(error, NotReady):  # a browser asks again by itself, until the download is whole
        return explain(request, 409, str(error), {"Retry-After": "5", "Refresh": "5"})
    if isinstance(error, RunFailed):
        return explain(request, 409, str(error))
    return explain(request, 404 if isinstance(error, NotFound) else 403, str(error))


def install(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def bad_input(request: Request, error: InputError) -> Response:
        return explain(request, 422, str(error))

    @app.exception_handler(RequestValidationError)
    def bad_field(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        if problem["loc"][0] == "path":
            return refused(request, NotFound())
        field = str(problem["loc"][-1]).replace("_", " ").capitalize()
        return explain(request, 422, f"{field}: {reason(problem)}")

    @app.exception_handler(DataError)
    @app.exception_handler(OverflowError)
    def unstorable(request: Request, _error: Exception) -> Response:
        return explain(request, 422, "A number is too large, or a text has a NUL character in it.")

    for refusal in REFUSALS:
        app.add_exception_handler(refusal, refused)

    @app.exception_handler(GoTo)
    def go_to(request: Request, error: GoTo) -> Response:
        return redirect(request, error.path)

    @app.exception_handler(ClientDisconnect)
    def hung_up(_request: Request, _error: ClientDisconnect) -> Response:
        return Response(status_code=400)

    @app.exception_handler(Failed)
    def process_failed(request: Request, error: Failed) -> Response:
        log.error("A request's process failed", exc_info=error)
        message = (
            f"The server could not finish this. {error} Look whether it took effect, and if not, "
            "try again or tell the administrator."
        )
        return explain(request, 500, message)

    @app.exception_handler(OperationalError)
    def unavailable(request: Request, error: OperationalError) -> Response:
        log_outage(error)
        return explain(request, 503, "The database is down or full. Try again in a moment.")
