import json
import os
import subprocess
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from deno import find_deno_bin

from rlwm.eeg import with_onsets, write_events
from rlwm.errors import InputError


def written(regressors, folder):
    untimed = write_events(regressors, folder)
    return pd.read_csv(folder / "sub-1_task-rlwm_events.tsv", sep="\t"), untimed


def test_events_count_from_the_first_stimulus_and_carry_the_regressors(person, tmp_path):
    person["client_time_ms"] = 1.8e12 + 3000 * np.arange(len(person))
    person["rt_ms"] = person["rt_ms"] * 0 + 500
    events, untimed = written(
        with_onsets(person.assign(stimulus_ms=1400, feedback_delay_ms=200)), tmp_path
    )
    assert not untimed
    assert list(events.columns[:2]) == ["onset", "duration"]
    assert list(events["onset"][:4]) == [0, 0.7, 3, 3.7]
    assert list(events["onset"][8:10]) == [12, 13.6]  # The miss.
    feedback = events[events["trial_type"] == "feedback"]
    for column in ("q", "delta", "delay", "set_size"):
        np.testing.assert_allclose(feedback[column], person[column])
    np.testing.assert_allclose(feedback["response_time"], person["rt_ms"] / 1000)
    sidecar = json.loads((tmp_path / "task-rlwm_events.json").read_bytes())
    assert set(events) - set(sidecar) == {"onset", "duration", "response_time"}


def test_a_labs_own_onsets_stand_unless_they_are_shifted(person, tmp_path):
    person["scan"] = 12.5 + 4 * np.arange(len(person))
    assert list(written(with_onsets(person, "scan"), tmp_path)[0]["onset"]) == list(person["scan"])
    shifted, _ = written(with_onsets(person, "scan", first_onset_s=2), tmp_path)
    assert list(shifted["onset"][:2]) == [2, 6]
    with pytest.raises(InputError, match="no column scanner"):
        with_onsets(person, "scanner")
    with pytest.raises(InputError, match="times in phase must be numbers"):
        with_onsets(person, "phase")


def test_unknown_onsets_are_never_made_up(person, tmp_path):
    events, untimed = written(with_onsets(person), tmp_path)
    assert untimed == ["1"]
    assert len(events) == 2 * len(person)
    assert events["onset"].isna().all()


def test_names_that_bids_forbids_get_files_of_their_own(person, tmp_path):
    names = ["sub-a_1", "A1", "../a1"]
    everyone = pd.concat([person.assign(participant=name) for name in names], ignore_index=True)
    write_events(with_onsets(everyone), tmp_path)
    labels = {path.name.split("_")[0] for path in tmp_path.glob("*.tsv")}
    assert labels == {"sub-a1", "sub-A1x2", "sub-a1x3"}


@pytest.mark.slow
def test_the_bids_validator_finds_no_fault(person, tmp_path):
    person["scan"] = 4.0 * np.arange(len(person))
    person["outcome"] = person["scan"] + 1
    write_events(with_onsets(person, "scan", "outcome"), tmp_path)
    name = "sub-1_task-rlwm_events.tsv"
    (tmp_path / "sub-1" / "beh").mkdir(parents=True)
    (tmp_path / name).rename(tmp_path / "sub-1" / "beh" / name)
    description = '{"Name": "rlwm", "BIDSVersion": "1.10.0"}'
    (tmp_path / "dataset_description.json").write_text(description, encoding="utf-8")
    # Started by hand, to deny it the network that its own launcher grants.
    validator = files("bids_validator_deno") / "bids-validator.js"
    permissions = ["--allow-read", "--allow-env", "--allow-sys", "--deny-net", "--no-prompt"]
    command = [find_deno_bin(), "run", *permissions, validator, tmp_path, "--json"]
    offline = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    report = json.loads(subprocess.run(command, env=offline, capture_output=True).stdout)
    issues = report["issues"]["issues"]
    assert report["summary"]["subjects"] == ["1"]
    assert [
        issue for issue in issues if issue["severity"] == "error" or "TSV" in issue["code"]
    ] == []
