"""No result depends on a clock."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from rlwm_lab.store import clock
from rlwm_lab.store.schema import now
from rlwm_lab.tables.sessions import Trial
from tests.support.downloads import Downloads
from tests.support.offline import migrated
from tests.support.participant import TINY
from tests.support.supervision import at_work

AN_HOUR_MS = 3_600_000


@pytest.mark.slow
def test_trials_that_a_fast_clock_stamped_are_fitted_and_downloaded(lab):
    study = lab.new_study(TINY.changed(presentations=15))
    person, files = at_work(lab, study), Downloads(lab, study)
    person.send(person.trials(50))
    with lab.database.write() as db:
        ahead = {"received_time_ms": Trial.received_time_ms + AN_HOUR_MS}
        db.execute(update(Trial).filter_by(session_id=person.id).values(ahead))
    person.send([*person.trials(), person.record("step_done", step=1)])
    assert len(files.table("trials")) == 60
    assert set(files.table("parameters")["n_trials"]) == {60}


@pytest.mark.parametrize("wrong_s", [5, -3600])
def test_a_process_with_a_wrong_clock_keeps_the_databases_time(
    new_lab, postgres, monkeypatch, wrong_s
):
    class WrongClock:
        monotonic = time.monotonic

        def time():
            return time.time() + wrong_s

    monkeypatch.setattr(clock, "time", WrongClock)
    monkeypatch.setattr(clock, "_offset_s", 0.0)
    assert abs(now() - datetime.now(UTC)) > timedelta(seconds=4)
    migrated(new_lab(postgres.new_database()))
    assert abs(now() - datetime.now(UTC)) < timedelta(seconds=1)
