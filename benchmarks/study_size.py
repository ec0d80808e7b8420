"""Every page, change, job and export of a study, at two sizes.

    python dev.py benchmark study_size [--sessions 100 1000]

The study has the default design and models, two arms and a questionnaire. A bot plays one session,
which is then copied. Requests are timed by the clock, and jobs and exports in CPU seconds.
Results are without the population fit.
"""

import argparse
import gc
import itertools
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlalchemy import delete, insert, select, update

from benchmarks.load_lab import DESIGN
from benchmarks.randomised import ARMS, MOOD
from rlwm.exports import FORMATS
from rlwm_lab.domain.allocation import Drawn
from rlwm_lab.services.downloads.contents import export_file, table_file
from rlwm_lab.services.jobs.processes import Installation
from rlwm_lab.services.jobs.queue import ANALYZE_STUDY
from rlwm_lab.services.results.session_job import fit_session
from rlwm_lab.services.results.study_job import make_run
from rlwm_lab.services.studies import rules as studies
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.labbook import Entry
from rlwm_lab.tables.results import Estimate, SessionFit, Simulation
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.sessions import GoNoGoTrial, ItemAnswer, Session, SessionDetails, Trial
from rlwm_lab.tables.studies import Assignment, Study
from tests.support.lab import Lab
from tests.support.staff import staff_client

ROUTES = Path(__file__).parents[1] / "tests/app/web/routes.toml"
OWN_COLUMNS = {"id", "study_id", "person_id", "participant", "token"}
COPIED = (SessionDetails, Trial, GoNoGoTrial, ItemAnswer, Entry, Simulation, Estimate)
JOB_IDS = itertools.count(10**6)
LACKING = ("/draft", "/power.csv", "/appointment.ics")  # this study has none
Steps = Iterator[tuple[str, Callable[[], object]]]


def copy_session(lab: Lab, study: Study, played: Session, count: int) -> None:
    copies = lab.invite(study, count)
    ids, names = [copy.id for copy in copies], set(Session.__table__.c.keys()) - OWN_COLUMNS
    with lab.database.write() as db:
        db.execute(delete(Job))
        values = {name: getattr(played, name) for name in names}
        db.execute(update(Session).where(Session.id.in_(ids)).values(values))
        db.execute(delete(SessionDetails).where(SessionDetails.session_id.in_(ids)))
        for table in (kind.__table__ for kind in COPIED):
            others = [column for column in table.c if column.name not in ("id", "session_id")]
            rows = select(Session.id, *others).join(table, table.c.session_id == played.id)
            db.execute(
                insert(table).from_select(["session_id", *others], rows.where(Session.id.in_(ids)))
            )
        fit = dict(
            db.execute(select(SessionFit.__table__).filter_by(session_id=played.id))
            .mappings()
            .one()
        )
        for copy in copies:
            fits = [row | {"participant": copy.participant} for row in fit["fits"]]
            db.add(SessionFit(**fit | {"session_id": copy.id, "fits": fits}))
            drawn = Drawn(arm=ARMS.arms[copy.id % 2])
            db.add(Assignment(person_id=copy.person_id, stratum="", drawn=drawn))


def run(lab: Lab, task: Callable, study: Study, session_id: int | None = None) -> None:
    job = Job(id=next(JOB_IDS), kind=ANALYZE_STUDY, study_id=study.id, session_id=session_id)
    store = task(Installation(lab.settings, lab.database), job)
    with lab.database.write() as db:
        store(db)


def heavy_work(lab: Lab, study: Study, played: Session) -> Steps:
    here = Installation(lab.settings, lab.database)
    yield "One session's fits and estimate", lambda: run(lab, fit_session, study, played.id)
    yield "Results, the first time", lambda: run(lab, make_run, study)
    copy_session(lab, study, played, 1)
    yield "Results after one more", lambda: run(lab, make_run, study)
    yield "trials.csv", lambda: sum(1 for _ in table_file(here, study, "trials", None))
    [last] = lab.rows(Run, study_id=study.id)
    for name in FORMATS:
        pieces = partial(export_file, here, study, name, last.id)
        yield f"Export as {name}", lambda pieces=pieces: sum(1 for _ in pieces())


def requests(lab: Lab, study: Study, played: Session) -> Steps:
    client, root = staff_client(lab), f"/studies/{study.id}"

    def send(method: str, path: str, **content: object) -> None:
        answer = client.request(method, path, **content)
        assert answer.status_code < 400 or path.endswith(LACKING), path

    def post(path: str, **content: object) -> tuple[str, Callable[[], None]]:
        return f"POST {path}", partial(send, "POST", root + path, **content)

    sessions = lab.rows(Session, study_id=study.id)
    sheet = "person,age,iq\n" + "".join(
        f"{session.participant},{20 + session.id % 50},{80 + session.id % 41}\n"
        for session in sessions
    )
    yield post("/results/covariates/file", files={"file": ("people.csv", sheet)}, data={"store": 1})
    yield post("/settings/steps/visits", data={"earliest_days": 7, "latest_days": 14})
    [arriving, *_] = lab.invite(study)
    yield "Beginning, with an arm drawn", partial(send, "POST", f"/p/{arriving.token}/begin")
    run(lab, make_run, study)  # the covariates have outdated its results
    ids = {"study_id": study.id, "session_id": played.id, "person_id": played.person_id}
    listed = tomllib.loads(ROUTES.read_text())
    del listed["anyone"]
    for method, path in (route.split() for routes in listed.values() for route in routes):
        is_known = path.count("{") == sum(f"{{{name}}}" in path for name in ids)
        if method == "GET" and is_known and "/downloads/" not in path and "/api/" not in path:
            short = path.removeprefix("/studies/{study_id}") or "overview"
            yield f"GET {short}", partial(send, "GET", path.format(**ids))
    yield post("/results/people", data={"decision": "exclude", "session": played.id, "reason": "-"})
    yield post("/settings/fitting", data={"model": "rlwmi"})
    yield post("/delete", data={"name": study.name})


def measure(n_sessions: int) -> dict[str, float]:
    found = {}

    def time_each(steps: Steps, clock: Callable[[], float]) -> None:
        for name, step in steps:
            began = clock()
            step()
            found[name] = clock() - began

    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Lab(Path(folder) / "data", worker=False)) as lab,
    ):
        study = lab.start().new_study(DESIGN, allocation=ARMS)
        with lab.database.write() as db:
            studies.set_questionnaire(db, studies.get(db, study.id), MOOD, is_new=True, by="")
        [played] = lab.invite(study)
        lab.play([played])
        run(lab, fit_session, study, played.id)
        run(lab, make_run, study)  # which loads the libraries
        copy_session(lab, study, lab.session(played), n_sessions - 2)
        time_each(heavy_work(lab, study, lab.session(played)), time.process_time)
        time_each(requests(lab, study, played), time.perf_counter)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, nargs=2, default=[100, 1000])
    gc.set_threshold(100_000)  # as in the processes that do the heavy work
    small, large = map(measure, parser.parse_args().sessions)
    for name, seconds in small.items():
        print(f"| {name} | {seconds:.3f} | {large[name]:.3f} | {large[name] / seconds:.1f} |")


if __name__ == "__main__":
    main()
