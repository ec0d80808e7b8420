import asyncio
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from rlwm.errors import InputError
from rlwm_lab.services.bots.behaviours import Behaviour
from rlwm_lab.services.bots.player import Bot
from rlwm_lab.services.rehearsal import rules
from rlwm_lab.services.rehearsal.scenarios import SCENARIOS
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.web.access import CurrentStaff, DetachedSupervisedStudy, SupervisedStudy
from rlwm_lab.web.dependencies import PostedForm, TheLab, Transaction
from rlwm_lab.web.edits import require_unchanged
from rlwm_lab.web.pages import redirect

# Bots that nobody releases would otherwise wait for ever.
MAX_REHEARSAL_S = 2 * 3600
ARRIVALS_APART_S = 0.7


router = APIRouter()


@router.post("/studies/{study_id}/rehearsal")
async def rehearse(
    parent: DetachedSupervisedStudy,
    staff: CurrentStaff,
    form: PostedForm,
    request: Request,
    lab: TheLab,
) -> Response:
    def set_up() -> tuple[int, list[str]]:
        with lab.database.write() as db:
            require_unchanged(form, rules.own(db, parent, staff))
            study, sessions = rules.begin(db, studies.get(db, parent.id), staff)
            return study.id, [session.token for session in sessions]

    study_id, tokens = await asyncio.to_thread(set_up)
    # This process's own end of the connection: no header has a say in where the bots go.
    host, port = request.scope["server"]
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    for number, (token, behaviour) in enumerate(zip(tokens, SCENARIOS, strict=True)):
        lab.run_beside(_play(f"{address}/p/{token}", behaviour, number))
    return redirect(request, f"/studies/{study_id}/board")


@router.post("/studies/{study_id}/rehearsal/end")
def end_rehearsal(study: SupervisedStudy, request: Request, db: Transaction) -> Response:
    board = f"/studies/{study.parent_id}/board"
    rules.end(db, study)
    return redirect(request, board, "The rehearsal and its data are deleted.")


async def _play(link: str, behaviour: Behaviour, number: int) -> None:
    await asyncio.sleep(number * ARRIVALS_APART_S)
    # Being stopped or erased is what they are there for.
    with suppress(InputError, TimeoutError):
        async with asyncio.timeout(MAX_REHEARSAL_S):
            await Bot(link, behaviour, direct=True).play()
