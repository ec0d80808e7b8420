"""The administrator's page of backups."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from rlwm_lab.errors import NotFound
from rlwm_lab.services.accounts import audit
from rlwm_lab.services.backups import folder, offsite, schedule
from rlwm_lab.web.access import Administrator
from rlwm_lab.web.dependencies import TheLab, Transaction
from rlwm_lab.web.pages import page, redirect

router = APIRouter(prefix="/admin/backups")


@router.get("")
def backups_page(request: Request, _admin: Administrator, lab: TheLab, db: Transaction) -> Response:
    return page(
        request,
        "backups/backups.html",
        backups=folder.stored(lab.settings),
        schedule=schedule.last_try(db),
        copies=[
            offsite.progress(lab.settings, "backups"),
            offsite.progress(lab.settings, "ledger"),
        ],
    )


@router.post("")
def back_up_now(request: Request, admin: Administrator, lab: TheLab) -> Response:
    if error := schedule.back_up(lab.database, lab.settings):
        raise HTTPException(503, f"The backup failed. {error}")
    with lab.database.write() as db:
        audit.record(db, admin, "backup")
    if error := offsite.send_backups(lab.settings, may_expire=False, at_once=True):
        raise HTTPException(503, f"The backup is made, on this server only. {error}")
    return redirect(request, "/admin/backups", "The backup is made.")


@router.get("/{name}")
def download(admin: Administrator, lab: TheLab, name: str) -> Response:
    path = next(
        (backup.path for backup in folder.stored(lab.settings) if backup.path.name == name), None
    )
    if path is None:
        raise NotFound("There is no such backup on this server. It may have expired.")
    with lab.database.write() as db:
        audit.record(db, admin, "export", name)
    return FileResponse(path, filename=name)
