from fastapi import APIRouter

from rlwm_lab.web.dependencies import TheLab

router = APIRouter()


@router.get("/healthz")
def health(lab: TheLab) -> dict[str, str]:
    lab.database.check()
    return {"status": "ok"}
