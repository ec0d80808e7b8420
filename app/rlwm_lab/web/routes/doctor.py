"""The checks of `rlwm doctor` as a page, and the socket that one of them opens."""

from fastapi import APIRouter, Request, Response, WebSocket

from rlwm_lab.services.health.result import GREETING, SOCKET_PATH
from rlwm_lab.web.access import Administrator
from rlwm_lab.web.dependencies import TheLab
from rlwm_lab.web.pages import page

router = APIRouter()


@router.get("/admin/health")
def health_page(request: Request, _admin: Administrator, lab: TheLab) -> Response:
    from rlwm_lab.services.health.checks import check_all  # only this page needs its libraries

    return page(request, "health/checks.html", results=check_all(lab.database, lab.settings))


@router.websocket(SOCKET_PATH)
async def greet(socket: WebSocket) -> None:
    await socket.accept()
    await socket.send_text(GREETING)
    await socket.close()
