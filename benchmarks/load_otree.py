"""oTree 6 on its default database, in an environment of its own because of its old pins."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psutil

from benchmarks.load_crowd import Client, trial_records
from rlwm.design import PRESETS
from rlwm.plan import draw_plan
from tests.support.waiting import eventually, free_port


@contextmanager
def otree(folder: Path, n_sockets: int) -> Iterator[tuple[psutil.Process, list[Client]]]:
    project = shutil.copytree(Path(__file__).parent / "otree_project", folder / "project")
    (project / "_static").mkdir()
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    uv = [sys.executable, "-m", "uv", "-q"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder / "venv"], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder / "venv", "otree==6.*"], check=True)
    address = f"127.0.0.1:{free_port()}"
    server = psutil.Popen(
        [programs / "otree", "prodserver1of2", address],
        cwd=project,
        env=os.environ | {"OTREE_PRODUCTION": "1", "PATH": str(programs)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield server, _seat_participants(address, n_sockets)
    finally:
        for process in [*server.children(), server]:
            process.kill()
        server.wait()


def _seat_participants(address: str, count: int) -> list[Client]:
    def is_up() -> bool:
        with suppress(httpx.TransportError):
            return http.get("/api/otree_version").is_success
        return False

    plan = draw_plan(PRESETS["weydmann2023"], seed=1)
    clients = []
    with httpx.Client(base_url=f"http://{address}", timeout=120, follow_redirects=True) as http:
        eventually(is_up)
        wanted = {"session_config_name": "trials", "num_participants": count}
        code = http.post("/api/sessions", json=wanted).raise_for_status().json()["code"]
        for participant in http.post(f"/api/get_session/{code}", json={}).json()["participants"]:
            http.get(f"/InitializeParticipant/{participant['code']}").raise_for_status()
            page = {"page_name": "Task", "page_index": 1, "session_code": code}
            query = urlencode(page | {"participant_code": participant["code"]})
            clients.append(Client(f"ws://{address}/live?{query}", trial_records(plan, 1)))
    return clients
