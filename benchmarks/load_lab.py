"""RLWM Lab set up for the load benchmark: sessions under way, an open board, years of trials."""

import asyncio
import statistics
import time

from sqlalchemy import insert, select, text
from websockets import connect

from benchmarks.load_crowd import SOCKET_OPTIONS, Client, trial_records
from rlwm.design import PRESETS
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.sessions import lifecycle
from rlwm_lab.store.schema import now
from rlwm_lab.tables.sessions import Session, Trial
from rlwm_lab.tables.studies import Study
from tests.support.lab import Lab
from tests.support.staff import cookie_header, new_staff, staff_client

DESIGN = PRESETS["weydmann2023"]


def seat_participants(lab: Lab, study: Study, count: int) -> list[Client]:
    """Sessions that have consented and stand at their first trial."""
    clients = []
    for invited in lab.invite(study, count):
        with lab.database.write() as db:
            session = db.get_one(Session, invited.id)
            snapshot = lifecycle.begin_run(db, session)
            session.consent_version = 1
            lifecycle.finish_step(session, snapshot, now())
            session.progress.step_started = session.progress.fullscreen = True
        clients.append(
            Client(
                lab.link(session).replace("http", "ws", 1) + "/socket",
                trial_records(snapshot.plan, 1),
                wrap=lambda record: {"type": "records", "run": 1, "records": [record]},
                hello={"type": "hello", "run": 1},
            )
        )
    return clients


async def keep_board_open(lab: Lab, study: Study) -> None:
    url = lab.url.replace("http", "ws", 1) + f"/studies/{study.id}/board/socket"
    login = cookie_header(lab, new_staff(lab))
    async with connect(url, additional_headers=login, max_size=None, **SOCKET_OPTIONS) as socket:
        async for _ in socket:
            pass
    raise RuntimeError("the board closed")


async def keep_worker_fitting(lab: Lab, finished: list[Session]) -> None:
    def refit() -> None:
        with lab.database.write() as db:
            for session in finished:
                queue.enqueue(db, "fit_session", session.study_id, session.id)

    while True:
        await asyncio.to_thread(refit)
        await asyncio.sleep(1)


def store_past_trials(lab: Lab, played: Session, n_trials: int) -> None:
    """Copy one played session's trials into finished sessions of other studies."""
    each = len(lab.rows(Trial, session_id=played.id))
    others = [column for column in Trial.__table__.c if column.name != "session_id"]
    for _ in range(10):
        study = lab.new_study(DESIGN)
        lab.invite(study, n_trials // each // 10 + 1)
        copies = select(Session.id, *others).join(Trial, Trial.session_id == played.id)
        with lab.database.write() as db:
            for session in db.scalars(select(Session).filter_by(study_id=study.id)):
                session.status = "complete"
            db.execute(
                insert(Trial).from_select(
                    ["session_id", *others], copies.where(Session.study_id == study.id)
                )
            )
    if not lab.database.is_sqlite:
        with lab.database.write() as db:
            db.execute(text("ANALYZE"))


def page_times_ms(lab: Lab, played: Session) -> dict[str, float]:
    client, study = staff_client(lab), f"/studies/{played.study_id}"
    pages = {"studies": "/", "session": f"/sessions/{played.id}", "overview": study}
    pages |= {name: f"{study}/{name}" for name in ("people", "board", "lab-book", "results")}

    def time_ms(path: str) -> float:
        began = time.perf_counter()
        client.get(path).raise_for_status()
        return 1000 * (time.perf_counter() - began)

    return {name: statistics.median(map(time_ms, [path] * 15)) for name, path in pages.items()}
