"""The download for public sharing keeps the data, and loses who, when and on what."""

import io
import re
import zipfile

import pandas as pd
import pytest

import rlwm
from rlwm_lab.services.downloads.public import _holds_time
from tests.support.files import store
from tests.support.questionnaire import asking_study
from tests.support.staff import staff_client

FIT_TO_SHARE = {
    *("participant", "person", "visit", "visit_name", "phase", "block", "trial", "set_size"),
    *("stimulus", "correct_action", "action", "correct", "rt_ms", "feedback", "points"),
    *("condition", "picture", "n_actions", "block_resumed", "focused", "fullscreen", "device"),
    *(f"{part}_planned_ms" for part in ("fixation", "stimulus", "feedback_delay", "feedback")),
}


@pytest.mark.slow
def test_people_get_new_codes_and_no_time_or_computer_is_left(idle_lab, tmp_path):
    lab, study = idle_lab, asking_study(idle_lab)
    *playing, _never_came = lab.invite(study, 7)
    lab.play(playing)
    pi, root = staff_client(lab, "pi", study), f"/studies/{study.id}"
    rows = [f"P00{n},{100 + n},2026-05-0{1 + n % 2}" for n in range(1, 7)]
    covariates = "\n".join(["participant,iq,scanned", *rows])
    stored = store(pi, study, "results/covariates/file", covariates, column_2_role="category")
    assert stored.is_success, stored.text

    def usual(name):
        return pd.read_csv(io.BytesIO(pi.get(f"{root}/downloads/{name}.csv").content))

    def public():
        with zipfile.ZipFile(io.BytesIO(pi.get(f"{root}/downloads/public.zip").content)) as zip_:
            return {name: zip_.read(name).decode() for name in zip_.namelist()}

    files = public()
    tables = {name: pd.read_csv(io.StringIO(text)) for name, text in files.items()}
    sessions, trials = tables["sessions.csv"], tables["trials.csv"]
    assert {"scanned", "browser", "started_at"} <= set(usual("sessions"))
    assert not {"scanned", "browser", "started_at"} & set(sessions)
    assert set(trials) <= FIT_TO_SHARE, "decide here, or in COLUMNS_LEFT_OUT, about a new column"
    assert list(sessions["participant"]) == [f"S00{n}" for n in range(1, 7)]
    assert trials["participant"].is_monotonic_increasing
    for name in files.keys() - {"codebook.csv"}:
        assert not re.search(r"P00\d|20\d\d-\d\d|\d\d:\d\d|\b1[5-9]\d{11}\b", files[name]), name
    assert len(tables["items.csv"]) == len(usual("items"))
    (tmp_path / "trials.csv").write_text(files["trials.csv"], encoding="utf-8")
    assert len(rlwm.read_trials(tmp_path / "trials.csv")) == len(usual("trials"))

    # Each person's trials are still beside their own variables.
    def rts_by_iq(trials, sessions):
        return trials.merge(sessions, on="participant").groupby("iq")["rt_ms"].agg(list).to_dict()

    assert rts_by_iq(trials, sessions) == rts_by_iq(usual("trials"), usual("sessions"))
    # Three equal orders of six people would happen once in half a million times.
    assert len({files["sessions.csv"], *(public()["sessions.csv"] for _ in range(2))}) > 1


@pytest.mark.parametrize("cell", ["15/3/27", "14h30", "3 de março", "May 2026", 20270315, 1.8e12])
def test_a_labs_own_column_of_dates_is_recognised(cell):
    assert _holds_time(pd.Series([None, cell]))
    assert not _holds_time(pd.Series(["married", "18-25", "1.5", "marijuana 2", "type 2", 85000]))
