"""Puts the web application together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio.to_thread
from fastapi import FastAPI

from rlwm_lab.server import periodic
from rlwm_lab.services.alerts.sweep import Sweep
from rlwm_lab.settings import Settings
from rlwm_lab.store.database import Database
from rlwm_lab.web import errors, middleware
from rlwm_lab.web.dependencies import Lab
from rlwm_lab.web.files import static_files
from rlwm_lab.web.routes import (
    admin,
    alerts,
    analysis_plan,
    api,
    arms,
    backups,
    board,
    controls,
    covariates,
    doctor,
    downloads,
    health,
    lab_book,
    login,
    mail,
    notices,
    participant,
    people,
    person,
    picture_settings,
    pictures,
    planning,
    questionnaires,
    recruitment,
    rehearsal,
    results,
    retention,
    safety,
    single_sign_on,
    step_files,
    studies,
    study_file,
    study_settings,
    task,
    team,
    texts,
    today,
    uploads,
    variables,
    visit_settings,
)

ROUTES = (
    admin,
    alerts,
    analysis_plan,
    api,
    arms,
    backups,
    board,
    controls,
    covariates,
    doctor,
    downloads,
    health,
    lab_book,
    login,
    mail,
    notices,
    participant,
    people,
    person,
    picture_settings,
    pictures,
    planning,
    questionnaires,
    recruitment,
    rehearsal,
    results,
    retention,
    safety,
    single_sign_on,
    step_files,
    studies,
    study_file,
    study_settings,
    task,
    team,
    texts,
    today,
    uploads,
    variables,
    visit_settings,
)
# A request changes threads while its transaction is open. Were all threads waiting for its lock,
# it could never finish, so there are far more of them than staff have requests at once.
THREADS = 1000


def create_app(settings: Settings, database: Database) -> FastAPI:
    lab = Lab(settings, database)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
        async with lab.bus.running(), asyncio.TaskGroup() as background:
            lab.tasks.add(background.create_task(lab.connections.run()))
            lab.run_beside(Sweep(database, lab.bus).run())
            with periodic.repeating(database, settings):
                yield
            for running in lab.tasks:
                running.cancel()

    app = FastAPI(title="RLWM Lab", lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    app.state.lab = lab
    errors.install(app)

    for module in ROUTES:
        app.include_router(module.router)
    app.mount("/static", static_files())
    # The last to be added is the first to see a request.
    app.add_middleware(middleware.Checks, public_url=settings.public_url)
    app.add_middleware(middleware.SubPath, base_path=settings.base_path)
    return app
