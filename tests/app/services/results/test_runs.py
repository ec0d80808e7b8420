"""An analysis is one run: whole, named, made once, and marked when it no longer holds."""

import io
import zipfile
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import rlwm
from rlwm.models.population._sampler import run as sampler
from rlwm_lab.domain.progress import Position, Progress
from rlwm_lab.services.downloads import waiting
from rlwm_lab.services.jobs import queue, updates
from rlwm_lab.services.results.frames import as_frame, as_run_table
from rlwm_lab.store.schema import now
from rlwm_lab.tables.jobs import Job
from rlwm_lab.tables.runs import Run
from rlwm_lab.tables.sessions import Session
from tests.support import files
from tests.support.in_process import InProcess

DESIGN = rlwm.Design(set_sizes=(2, 3), presentations=6, test_passes=0)


class Analysed:
    """A study of three uploaded people, whose jobs are done when the test says so."""

    def __init__(self, lab):
        self.lab, self.server = lab, InProcess(lab)
        self.pi, self.study = self.server.client(), lab.new_study(DESIGN)
        self.post("settings/fitting", model="classic")
        self.upload(3)
        self.finish()
        self.first = lab.rows(Session, study_id=self.study.id)[0]

    def upload(self, n_people):
        trials = rlwm.simulate("classic", design=DESIGN, n_participants=n_people, seed=n_people)
        files.store(self.pi, self.study, "results/upload", trials.to_csv(index=False))

    def get(self, path):
        return self.pi.get(f"/studies/{self.study.id}/{path}")

    def post(self, path, **fields):
        self.pi.post(f"/studies/{self.study.id}/{path}", data=fields).raise_for_status()

    def decide(self, decision):
        self.post("results/people", decision=decision, session=self.first.id, reason="Slept")

    def finish(self, failing=()):
        return self.server.work(failing)

    def runs(self):
        return [run.id for run in self.lab.rows(Run, study_id=self.study.id)]

    def fits(self):
        return self.pi.get(f"/sessions/{self.first.id}/fits").text


@pytest.fixture
def study(new_lab, monkeypatch):
    monkeypatch.setenv("RLWM_POPULATION_ON_DEMAND", "false")
    monkeypatch.setattr(waiting, "PATIENCE_S", -1)
    monkeypatch.setattr(sampler, "MAX_SWEEPS", 250)
    return Analysed(new_lab())


def test_the_last_run_is_offered_as_earlier_and_holds_again_when_the_change_is_undone(study):
    [run] = study.runs()
    assert f"Run {run} of " in study.get("downloads/report.html").text
    assert study.get("downloads/summary.csv").headers["RLWM-Run"].startswith(f"{run};")
    assert "Earlier run" not in study.fits()

    study.decide("exclude")
    assert study.get("downloads/summary.csv").status_code == 409
    assert study.get("downloads/trials.csv").is_success
    for page in (study.get("results").text, study.get("downloads").text, study.fits()):
        assert "Earlier run" in page
        assert "a change of who is excluded" in page
    earlier = study.get(f"downloads/summary.csv?run={run}")
    assert f"earlier-run-{run}-summary.csv" in earlier.headers["Content-Disposition"]

    study.decide("include")
    study.finish()
    assert study.runs() == [run]

    study.decide("exclude")
    study.finish()
    assert "This session does not count" in study.fits()
    assert study.get(f"downloads/summary.csv?run={run}").status_code == 404


def test_a_failed_population_fit_is_named_and_no_export_mixes_two_runs(study):
    [complete] = study.runs()
    study.upload(2)
    study.finish(failing=[queue.FIT_POPULATION])
    refused = study.get("downloads/export/csv")
    assert (refused.status_code, "no room" in refused.text) == (409, True)
    for run, n_sessions in zip(study.runs(), (3, 5), strict=True):
        answer = study.get(f"downloads/export/csv?run={run}")
        with zipfile.ZipFile(io.BytesIO(answer.content)) as export:
            for name in ("trials", "summary", "sessions"):
                assert (
                    pd.read_csv(export.open(f"{name}.csv"))["participant"].nunique() == n_sessions
                )
            assert ("effects.csv" in export.namelist()) == (run == complete)
        said = "earlier-run" if run == complete else "without-population-fit"
        assert said in answer.headers["Content-Disposition"]


def test_someone_who_is_still_learning_holds_up_no_download_and_starts_no_fit(study):
    [session] = study.lab.invite(study.study)

    def go_on(n_blocks):
        with study.lab.database.write() as db:
            row = db.get(Session, session.id)
            row.status, row.consent_version = "running", 1
            row.started_at = row.active_at = now()
            row.progress = Progress(position=Position(block=n_blocks))
            updates.update_now(db, study.study.id)

    go_on(0)
    study.decide("exclude")
    study.finish()
    runs = study.runs()
    go_on(1)
    assert study.get("downloads/summary.csv").is_success
    study.finish()
    assert study.runs() == runs


def test_a_population_fit_tells_its_progress(study, monkeypatch):
    told = []
    monkeypatch.setattr(queue, "tell_progress", lambda _database, _id, text: told.append(text))
    study.decide("exclude")
    study.finish()
    assert told[0].startswith("Step 1 of 4")
    assert any("sweep 0 of about" in text for text in told)


@pytest.mark.parametrize(("minutes_old", "goes_on"), [(1, False), (11, True)])
def test_a_fit_that_lacks_new_people_is_stopped_unless_the_last_is_old(study, minutes_old, goes_on):
    with study.lab.database.write() as db:
        db.get(Run, *study.runs()).as_of = now() - timedelta(minutes=minutes_old)
        db.add(under_way := Job(kind=queue.FIT_POPULATION, study_id=study.study.id))
        under_way.state = "running"
    study.upload(2)
    study.finish()

    assert bool(study.lab.rows(Job, id=under_way.id)) == goes_on
    assert study.lab.rows(Run, is_complete=True, n_people=5)


def test_a_runs_table_comes_back_as_it_was():
    frame = pd.DataFrame(
        {
            "participant": ["NA", "007", "=x\ny"],
            "value": [0.1 + 0.2, None, 1e-300],
            "n": pd.array([1, None, 2**60], "Int64"),
            "included": [True, False, True],
        }
    )
    for table in (frame, pd.DataFrame({"value": np.random.default_rng(0).lognormal(0, 9, 10_000)})):
        pd.testing.assert_frame_equal(
            as_frame(as_run_table(1, "any", table)), table, check_exact=True
        )
