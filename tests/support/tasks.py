"""Jobs that misbehave, and a worker that runs them beside the real ones."""

import os
import time

from rlwm_lab.server.tasks import TASKS
from rlwm_lab.services.jobs import worker
from rlwm_lab.settings import load_settings
from rlwm_lab.store.database import Database

KINDS = ("endless", "dying")


def endless(here, job):
    (here.settings.data / f"{job.id}.pid").write_text(str(os.getpid()))
    while True:
        time.sleep(1)


def dying(_here, _job):
    os._exit(9)


if __name__ == "__main__":
    settings = load_settings()
    ours = {kind: f"tests.support.tasks:{kind}" for kind in KINDS}
    worker.Runner(settings, Database(settings), TASKS | ours, "rlwm_lab.server.warm").work()
