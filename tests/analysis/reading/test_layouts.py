"""The layouts and oddities of real labs' files, each read with no options."""

import numpy as np
import pandas as pd
import pytest

from tests.analysis.reading.samples import (
    JSPSYCH,
    OPENSESAME,
    PSYCHTOOLBOX,
    TRUTH,
    assert_same,
    named_pictures,
    person,
    read,
    theirs,
    upload,
    zipped,
)
from tests.support.data import REAL, needs_real_data

T = theirs()
RUNNING = T.groupby("subno").cumcount() + 1


def test_opensesame_has_the_set_size_as_block_and_caps_lock():
    assert_same(read(OPENSESAME, keys=["c", "b", "m"]), person("1"))
    reading = read(OPENSESAME)
    assert_same(reading, person("1"), but=["action", "correct_action"])
    assert reading.files[0].keys == [["b", "c", "m"]]
    assert reading.files[0].columns["set_size"] == "Block"


def test_jspsych_has_other_screens_practice_and_keys_from_zero():
    reading = read(JSPSYCH)
    assert_same(reading, person("2"))
    assert reading.files[0].left_out == {"without a trial": 568, "of practice": 12}


def test_psychtoolbox_has_a_struct_a_block_and_seconds():
    reading = read(PSYCHTOOLBOX)
    assert_same(reading, person("2"))
    assert reading.files[0].rt_unit == "s"


@needs_real_data
def test_the_published_matlab_file_equals_its_trial_table():
    original, table = read(REAL / "Expe3.mat").trials, read(REAL / "trials.csv").trials
    pd.testing.assert_frame_equal(original, table, atol=0.0051, rtol=0)
    assert (len(table), table["action"].isna().sum()) == (30_403, 458)


COUNTED = ["block", "trial", "stim", "corAseq", "choice"]
ODDITIES = {
    "from 0": T.assign(**{name: T[name] - 1 for name in COUNTED}),
    "ours from 0": TRUTH.assign(**{n: TRUTH[n] - 1 for n in TRUTH.columns[[2, 3, 5, 6, 7]]}),
    "integers as 3.0": T.astype(dict.fromkeys([*COUNTED, "subno", "cor", "ns"], float)),
    "unnamed index": T.reset_index(names=""),
    "a miss as -1": T.fillna(-1),
    "a miss as NaN": T.astype(object).fillna("NaN"),
    "a miss as None, scored 0": T.astype({"choice": object}).fillna({"choice": "None", "cor": 0}),
    "a miss as key 0": T.fillna({"choice": 0, "cor": 0, "rt": 0}),
    "seconds": T.assign(rt=(T.rt / 1000).round(4)),
    "Block beside block": T.rename(columns={"ns": "Block"}),
    "Block alone": named_pictures(T)
    .drop(columns=["block", "trial"])
    .rename(columns={"ns": "Block"}),
    "Block and a counter": T.drop(columns="block").rename(columns={"ns": "Block"}),
    "only a counter that restarts": T.drop(columns=["block", "ns"]),
    "only pictures": named_pictures(T).drop(columns=["block", "ns", "trial"]),
    "only picture sets": T.rename(columns={"block": "folder"}).drop(columns=["ns", "trial"]),
    "a running counter": T.assign(trial=RUNNING),
    "blocks as names": T.assign(block=[f"list {chr(122 - block)}" for block in T.block]),
    "blocks as identifiers": T.assign(block=T.block * 7 % 17, trial=RUNNING),
    "sorted by stimulus": T.sort_values(["subno", "stim"], kind="stable"),
    "rewards of -1 beside cor": T.assign(reward=T.cor * 2 - 1),
    "rewards of -1 alone": T.assign(cor=T.cor * 2 - 1).rename(columns={"cor": "reward"}),
    "no score": T.drop(columns="cor"),
    "booleans as words": T.assign(cor=T.cor.map({0: "FALSE", 1: "TRUE"})),
    "key codes": T.assign(choice=T.choice + 73, corAseq=T.corAseq + 73),
    "a physical key beside the choice": T.assign(key=16 - T.choice),
    "HDDM": T.rename(columns={"subno": "subj_idx", "block": "split_by"}).drop(columns="trial"),
    "PsychoPy": T.rename(
        columns={"stim": "stimFile", "choice": "key_resp_2.keys", "rt": "key_resp_2.rt"}
    ),
    "feedback screens that repeat the score": pd.concat(
        [T, T.assign(stim="<p>+1</p>", choice=None, rt=None)]
    )
    .sort_index(kind="stable")
    .drop(columns=["ns", "trial"]),
    "a time that is no counter": T.rename(columns={"trial": "time"}).assign(time=T.rt.round()),
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_oddity_changes_nothing(oddity):
    assert_same(read(ODDITIES[oddity]))


def test_response_times_and_right_keys_may_be_absent():
    reading = read(T.drop(columns=["rt", "corAseq"]))
    assert_same(reading, TRUTH.drop(columns=["rt_ms", "correct_action"]))
    assert "There are no response times" in reading.describe()


def test_two_blocks_are_told_apart_by_a_counter_alone():
    assert_same(read(T.head(81).drop(columns=["block", "ns"])), TRUTH.head(81))


@pytest.mark.parametrize("n_trials", [28, 29, 35])
def test_a_session_may_end_early_in_a_block(n_trials):
    reading = read(named_pictures(T.head(n_trials)).drop(columns=["block", "trial"]))
    assert_same(reading, TRUTH.head(n_trials), but=["stimulus"])


def test_two_keys_are_two_keys():
    key, choice = T.corAseq.clip(upper=2), T.choice.clip(upper=2)
    letters = {1: "m", 2: "z"}
    table = T.assign(corAseq=key.map(letters), choice=choice.map(letters), cor=key == choice)
    trials = read(table).trials
    assert set(trials["n_actions"]) == {2}
    assert trials["action"].equals(choice)


@pytest.mark.parametrize(
    "table", [TRUTH, T, T.drop(columns="corAseq")], ids=["ours", "key", "none"]
)
def test_a_stray_key_is_a_reported_miss(table):
    table, expected = table.copy(), TRUTH.copy()
    table.loc[[0, 1], "choice" if "choice" in table else "action"] = 4
    expected.loc[[0, 1], "action"] = None
    reading = read(table)
    assert_same(reading, expected, but=["correct_action"])
    assert set(reading.trials["n_actions"]) == {3}
    assert '2 responses with a stray key that is never right ("4"), first in row 2' in (
        reading.describe()
    )


def test_a_reversal_is_read_as_it_stands():
    key = TRUTH["correct_action"].where(TRUTH["trial"] < 15, TRUTH["correct_action"] % 3 + 1)
    turned = TRUTH.assign(correct_action=key, correct=(key == TRUTH["action"]).astype("Int64"))
    reading = read(theirs(turned))
    assert_same(reading, turned)
    assert "The right key changes within the block" in reading.describe()


def test_deleted_misses_leave_gaps_in_the_trial_numbers():
    answered = TRUTH[TRUTH["action"].notna() | (TRUTH["trial"] == 1)]
    reading = read(theirs(answered))
    assert_same(reading, answered)
    assert "taken for deleted trials" in reading.describe()


def test_test_trials_get_the_block_where_their_picture_was_learned():
    test = person("1").sample(60, random_state=1).assign(phase="test", trial=range(1, 61))
    table = named_pictures(theirs(pd.concat([person("1"), test])))
    table["phase"] = ["train"] * 540 + ["test"] * 60
    table.loc[table["phase"] == "test", ["block", "ns"]] = np.nan
    assert_same(read(table), pd.concat([person("1"), test]))


def test_test_trials_that_match_no_block_are_left_out_and_counted():
    table = pd.concat([T.assign(phase="learning"), T.head(30).assign(phase="test", block=1)])
    reading = read(table)
    assert_same(reading)
    assert list(reading.files[0].left_out.values()) == [30]


def test_each_session_of_a_person_is_a_participant():
    trials = read(T.assign(session=T.subno, subno="a", group="control")).trials
    sessions = trials[["participant", "person", "visit", "group"]].drop_duplicates()
    assert sessions.to_numpy().tolist() == [["a-1", "a", 1, "control"], ["a-2", "a", 2, "control"]]


@pytest.mark.parametrize(
    ("name", "participant"),
    [("sub-101/rlwm_p1", "101"), ("rlwm_p7", "7"), ("rlwm_s1_101", "rlwm_s1_101")],
)
def test_a_session_or_part_in_a_name_is_not_taken_for_the_participant(name, participant):
    files = zipped({f"{name}.csv": upload(T.head(81).drop(columns="subno")).content})
    assert set(read(files).trials["participant"]) == {participant}


def test_another_labs_other_columns_are_not_carried():
    assert "email" not in read(T.assign(email="someone@example.org")).trials
