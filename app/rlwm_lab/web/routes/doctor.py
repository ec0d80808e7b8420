"""The checks of `rlwm doctor` as a page, and the socket that one of them opens."""

from fastapi import APIRouter, Request, Response, WebSocket

from rlwm_lab.services.health import address, checks
from rlwm_lab.web.access import Administrator
from rlwm_lab.web.dependencies import TheLab
from rlwm_lab.web.pages import page

router = APIRouter()


@router.get("/admin/health")
def health_page(request: Request, _admin: Administrator, lab: TheLab) -> Response:
    return page(request, "health/checks.html", results=checks.check_all(lab.database, lab.settings))


@router.websocket(address.SOCKET_PATH)
async def greet(socket: WebSocket) -> None:
    await socket.accept()
    await socket.send_text(address.GREETING)
    await socket.close()
