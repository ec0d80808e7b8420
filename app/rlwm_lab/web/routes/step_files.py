"""The page of a lab's own step. It is under /static, so that the offline copy takes it too."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from rlwm_lab.services.studies import own_steps
from rlwm_lab.web.dependencies import TheLab

router = APIRouter()


@router.get("/static/steps/{name}/{file}", include_in_schema=False)
def step_file(name: str, file: str, lab: TheLab) -> Response:
    path = own_steps.served_file(lab.settings.steps, name, file)
    return FileResponse(path, headers={"Cache-Control": "no-cache"})
