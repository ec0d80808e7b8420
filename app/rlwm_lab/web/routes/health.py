import shutil

from fastapi import APIRouter, HTTPException

from rlwm_lab.web.dependencies import TheLab

router = APIRouter()

LEAST_FREE_BYTES = 20_000_000


@router.get("/healthz")
def health(lab: TheLab) -> dict[str, str]:
    lab.database.check()
    if shutil.disk_usage(lab.settings.data).free < LEAST_FREE_BYTES:
        raise HTTPException(503, "The disk is full.")
    return {"status": "ok"}
