"""Live participants on the default SQLite install, while staff do all that is heavy.

    python dev.py benchmark priority [--live 100] [--upload 1000] [--invitees 5000] [--other 100]

Staff upload people, import invitees, add the largest pictures, export every format, back up, erase,
refit and delete, and exclude someone in another study. Meanwhile the live participants send trials
at a person's pace, and every few seconds a further one finishes learning.
"""

import argparse
import asyncio
import gc
import io
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import psutil
from PIL import Image

import rlwm
from benchmarks.load import TRIAL_S, connected, running
from benchmarks.load_crowd import Client
from benchmarks.load_lab import DESIGN, seat_participants
from rlwm_lab.services.jobs import queue
from rlwm_lab.services.pictures.images import MAX_PIXELS
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.results import SessionFit
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.sessions import Session
from rlwm_lab.tables.studies import Study
from tests.support.lab import Lab
from tests.support.staff import staff_client
from tests.support.waiting import eventually

FINISH_EVERY_S = 10
TRIALS_EACH = 300  # then someone else takes the seat
PATIENCE_S = 3600


class Staff:
    """Their work, a step at a time. `doing` names the present one."""

    def __init__(self, lab: Lab, sizes: argparse.Namespace) -> None:
        self.lab, self.sizes, self.doing = lab, sizes, "nothing"
        self.client = staff_client(lab)
        self.client.timeout = PATIENCE_S
        self.large, self.other, self.invited = (lab.new_study(DESIGN) for _ in range(3))
        self.exclusions_s: list[float] = []
        self.acks_s: dict[str, float] = defaultdict(float)  # the longest during each step
        self.trials = {self.large.id: _trials(sizes.upload), self.other.id: _trials(sizes.other)}
        picture = io.BytesIO()
        Image.new("RGBA", (10_000, MAX_PIXELS // 10_000), "teal").save(picture, "PNG")
        self.pictures = [("pictures", (f"{n}.png", picture.getvalue())) for n in range(3)]

    def post(self, study: Study, path: str, **content: object) -> None:
        self.client.post(f"/studies/{study.id}/{path}", **content).raise_for_status()

    def upload(self, study: Study) -> None:
        files = {"files": ("trials.csv", self.trials[study.id])}
        self.post(study, "results/upload", files=files, data={"store": "true"})

    def await_jobs(self, study: Study, **which: str) -> None:
        def pending() -> list[Job]:
            jobs = self.lab.rows(Job, study_id=study.id, **which)
            if errors := [job.error for job in jobs if job.state == "failed"]:
                raise RuntimeError(errors[0])
            return jobs

        while pending():
            time.sleep(2)

    def exclude_elsewhere(self) -> None:
        session = self.lab.rows(Session, study_id=self.other.id)[len(self.exclusions_s)]
        began = time.monotonic()
        decision = {"decision": "exclude", "session": session.id, "reason": "slept"}
        self.post(self.other, "results/people", data=decision)
        n_left = self.sizes.other - len(self.exclusions_s) - 1
        eventually(lambda: self.lab.rows(Run, study_id=self.other.id, n_people=n_left), PATIENCE_S)
        self.exclusions_s.append(time.monotonic() - began)

    def export(self, format: str) -> None:
        while True:
            path = f"/studies/{self.large.id}/downloads/export/{format}"
            with self.client.stream("GET", path) as answer:
                if answer.status_code != 409:
                    for _ in answer.raise_for_status().iter_raw():
                        pass
                    return

    def delete_large(self) -> None:
        self.post(self.large, "delete", data={"name": self.large.name})
        eventually(lambda: not self.lab.rows(Study, id=self.large.id), PATIENCE_S)

    def work(self) -> None:
        large, rows = self.large, range(self.sizes.invitees)
        people = "name,email,group,age\n"
        people += "".join(f"Invitee {n},{n}@example.org,g{n % 2},{20 + n % 50}\n" for n in rows)
        steps: dict[str, Callable[[], object]] = {
            "upload": lambda: self.upload(large),
            "exclude, behind the upload": self.exclude_elsewhere,
            "import": lambda: self.post(
                self.invited,
                "people/import",
                files={"file": ("people.csv", people)},
                data={"store": 1},
            ),
            "pictures": lambda: self.post(
                self.invited, "settings/pictures", files=self.pictures, data={"category": "large"}
            ),
            "fit the upload": lambda: self.await_jobs(large, kind=queue.FIT_SESSION),
            "analyse it": lambda: self.await_jobs(large),
            **{
                f"export {format}": lambda format=format: self.export(format)
                for format in ("csv", "xlsx", "psych-ds", "bids")
            },
            "back up": lambda: self.client.post("/admin/backups").raise_for_status(),
            "erase": lambda: self.post(
                large, f"people/{self.lab.rows(Session, study_id=large.id)[0].person_id}/erase"
            ),
            "exclude, behind the erasure": self.exclude_elsewhere,
            "refit": lambda: self.post(large, "settings/fitting", data={"model": "rlwmi"}),
            "exclude, behind the refit": self.exclude_elsewhere,
            "finish the refit": lambda: self.await_jobs(large, kind=queue.FIT_SESSION),
            "delete the study": self.delete_large,
        }
        for self.doing, step in steps.items():
            began = time.monotonic()
            step()
            took_s, ack_s = time.monotonic() - began, self.acks_s[self.doing]
            print(f"{self.doing:<30}{took_s:8.1f} s, acknowledged in {ack_s:.2f} s", flush=True)


def _trials(n_people: int) -> bytes:
    trials = rlwm.simulate("rlwmi+rt", design=DESIGN, n_participants=n_people)
    return trials.round({"rt_ms": 0}).to_csv(index=False).encode()


async def run(lab: Lab, staff: Staff, n_live: int) -> None:
    study, web = lab.new_study(DESIGN), psutil.Process(lab.process.pid)
    acks_s = staff.acks_s
    fits_s: list[float] = []
    peak_mb = 0.0

    async def play(client: Client) -> None:
        await asyncio.sleep(random.uniform(0, TRIAL_S))
        # Seats change one by one. This process fills them, and a burst of its own writes would
        # keep the server from the database's lock.
        n_trials = random.randint(1, TRIALS_EACH)
        while True:
            async with connected([client]):
                for _ in range(n_trials):
                    began, doing = time.monotonic(), staff.doing
                    await client.store_next()
                    acks_s[doing] = max(acks_s[doing], time.monotonic() - began)
                    await asyncio.sleep(TRIAL_S)
            [client] = await asyncio.to_thread(seat_participants, lab, study, 1)
            n_trials = TRIALS_EACH

    def finish_one() -> None:
        [session] = lab.invite(study)
        lab.play([session])
        [fit] = eventually(lambda: lab.rows(SessionFit, session_id=session.id), PATIENCE_S)
        fits_s.append((fit.fitted_at - lab.session(session).learned_at).total_seconds())

    async def keep_finishing() -> None:
        while True:
            await asyncio.gather(asyncio.to_thread(finish_one), asyncio.sleep(FINISH_EVERY_S))

    async def watch_memory() -> None:
        nonlocal peak_mb
        while True:
            peak_mb = max(peak_mb, web.memory_info().rss / 1e6)
            await asyncio.sleep(0.05)

    clients = seat_participants(lab, study, n_live)
    gc.freeze()  # or this process's own collections would count as the server's delay
    async with running(*map(play, clients), keep_finishing(), watch_memory()):
        await asyncio.sleep(FINISH_EVERY_S)
        await asyncio.to_thread(staff.work)
    worst = max(acks_s, key=lambda doing: acks_s[doing])
    print(f"\nFrom the end of learning to its fit, worst of {len(fits_s)}: {max(fits_s):.1f} s")
    print(f"Longest acknowledgement: {acks_s[worst]:.2f} s, during: {worst}")
    print(f"Another study's quick results after an exclusion: {max(staff.exclusions_s):.1f} s")
    print(f"Peak memory of the web process: {peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, size in {"live": 100, "upload": 1000, "invitees": 5000, "other": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=size)
    sizes = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Lab(Path(folder) / "data")) as lab:
        staff = Staff(lab.start(), sizes)
        staff.upload(staff.other)
        staff.await_jobs(staff.other)
        asyncio.run(run(lab, staff, sizes.live))


if __name__ == "__main__":
    main()
