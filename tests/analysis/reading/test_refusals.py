"""What is ambiguous stops with its cause, and the option in the message settles it."""

import numpy as np
import pandas as pd
import pytest

from tests.analysis.reading.samples import (
    TRUTH,
    assert_same,
    named_pictures,
    read,
    refusal,
    theirs,
    upload,
    zipped,
)

T = theirs()


def with_cell(table, column, value, index=2):
    table = table.astype({column: object})
    table.loc[index, column] = value
    return table


SETTLED = {
    "an unknown name": (
        T.rename(columns={"choice": "pressed"}),
        "--column action=NAME",
        {"columns": {"action": "pressed"}},
    ),
    "people under an unknown name, without block numbers": (
        T.rename(columns={"subno": "who"}).drop(columns="block"),
        "1,080 trials are many for one",
        {"columns": {"participant": "who"}},
    ),
    "an id that numbers the rows": (
        T.rename(columns={"subno": "who"}).assign(id=range(len(T))),
        "id differs on most rows",
        {"columns": {"participant": "who"}},
    ),
    "two keyboards": (
        pd.concat(
            [
                T.head(9).rename(columns={"choice": "key_resp.keys", "cor": "key_resp.corr"}),
                T.rename(columns={"choice": "key_resp_2.keys", "cor": "key_resp_2.corr"}),
            ]
        ).assign(stim=lambda table: table["stim"].mask(table["key_resp.keys"].notna())),
        "both key_resp.keys and key_resp_2.keys could be action",
        {"columns": {"action": "key_resp_2.keys", "correct": "key_resp_2.corr"}},
    ),
    "two times": (
        T.assign(response_time=T.rt + 500),
        "both rt and response_time could be rt_ms",
        {"columns": {"rt": "rt"}},
    ),
    "two participants": (
        T.assign(subject=1),
        "--column participant=subno",
        {"columns": {"participant": "subno"}},
    ),
    "a score against the keys": (
        with_cell(T, "cor", 0),
        'row 4: cor is "0", but choice is "1" and corAseq is "1"',
        {"columns": {"correct": ""}},
    ),
    "the right key named correct": (
        T.drop(columns="cor").rename(columns={"corAseq": "correct"}),
        "--column correct_action=correct",
        {"columns": {"correct_action": "correct"}},
    ),
    "a wrong set size": (
        T.assign(ns=6),
        'row 2: ns is "6", but its block has 3 different values of stim',
        {"columns": {"set_size": ""}},
    ),
    "a counter of presentations": (
        T.assign(trial=T.groupby(["subno", "block", "stim"]).cumcount() + 1),
        "--column trial=NAME",
        {"columns": {"trial": ""}},
    ),
    "no sign of blocks": (
        T.drop(columns="trial").rename(columns={"block": "round"}),
        "--column block=NAME",
        {"columns": {"block": "round"}},
    ),
    "rows sorted by stimulus": (
        T.sort_values(["subno", "block", "stim"], kind="stable").rename(columns={"trial": "t"}),
        "sorted by stim",
        {"columns": {"trial": "t"}},
    ),
    "phases as numbers": (
        pd.concat([T.assign(phase=1), T.head(9).assign(phase=2)]),
        'no learning trials: phase is only "1", "2"',
        {"learning_phases": ["1"]},
    ),
    "training beside main": (
        pd.concat([T.head(9).assign(phase="training"), T.assign(phase="main")]),
        "may mean practice or learning",
        {"learning_phases": ["main"]},
    ),
}


@pytest.mark.parametrize("case", SETTLED)
def test_the_named_option_settles_it(case):
    table, message, options = SETTLED[case]
    assert refusal(table).startswith("lab.csv")
    assert message in refusal(table)
    assert_same(read(table, **options))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (T.assign(rt=T.rt / 20), "fits no unit of response time"),
        (T.assign(rt=np.log(T.rt)), "fits no unit of response time"),
        (TRUTH.assign(rt_ms=TRUTH.rt_ms / 1000), "is odd for milliseconds"),
        (T.assign(rt=T.rt.mask(T.subno == "1", T.rt / 1000)), "seem to be in"),
        (T.assign(rt=T.rt.map("{:,.0f}".format, na_action="ignore")), "may separate thousands"),
    ],
)
def test_a_doubtful_unit_of_time_is_asked_for(table, message):
    assert message in refusal(table)
    assert "--rt-unit" in refusal(table)
    assert read(table, rt_unit="ms").files[0].rt_unit == "ms"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            with_cell(T, "rt", "fast"),
            'lab.csv, row 4: rt is "fast", but it must be a number or empty',
        ),
        (
            T.assign(subno=T.subno.where(T.trial == 1)),
            "row 3: subno is empty, but every trial needs",
        ),
        (with_cell(T.assign(subno="p" + T.subno), "subno", "P1"), "other letter case"),
        (with_cell(T, "block", None), "row 4: block is empty"),
        (with_cell(T, "stim", None), "row 4: stim is empty"),
        (with_cell(T, "ns", 6), 'row 4: ns is "6", but it was another earlier in the block'),
        (with_cell(T, "choice", None), 'row 4: cor is "1", but choice shows no response'),
        (T.assign(subno=1), "already has that trial in this block"),
        (T.assign(subno=1).drop(columns="trial"), "has finished that block before"),
        (TRUTH.assign(phase="test"), 'lab.csv has no learning trials: phase is only "test"'),
        (
            named_pictures(T).sample(frac=1, random_state=1).drop(columns=["block", "trial"]),
            "mixed, as in a test phase",
        ),
        (T.drop(columns="cor").assign(choice=T.choice - 1), "nobody presses 3"),
        (T.drop(columns=["cor", "corAseq"]).assign(feedback=T.cor + 1), "above 0 on every trial"),
        (T.drop(columns="cor").assign(choice=T.choice + 73), "none of the right keys"),
        (T.drop(columns="corAseq").assign(cor=T.corAseq % 2 * (T.choice > 0)), "never changes"),
        (
            pd.concat([T, T.assign(choice=None, cor=None)]).sort_index(kind="stable"),
            "nearly every trial has such a second row",
        ),
        (T.assign(folder=T.block, block=(T.block + 1) // 2, ns=3, trial=None), "block=folder"),
    ],
)
def test_a_contradiction_is_named(table, message):
    assert message in refusal(table)


def test_a_key_that_is_often_pressed_but_never_right_needs_the_list_of_keys():
    key = T.corAseq.clip(upper=2)
    table = T.assign(corAseq=key, cor=key == T.choice)
    assert "--keys 1,2,3 or, to count it as a miss, --keys 1,2" in refusal(table)
    assert read(table, keys=["1", "2", "3"]).trials["action"].equals(T.choice)
    assert read(table, keys=["1", "2"]).files[0].n_missed == 12 + (T.choice == 3).sum()
    assert "--keys does not list" in refusal(table, keys=["1", "3"])


def test_a_first_block_of_practice_is_left_out_on_request():
    assert "--practice-blocks 1" in read(T.assign(block=T.block - 1)).describe()
    later = TRUTH[TRUTH["block"] > 1]
    assert_same(read(T, practice_blocks=1), later.assign(block=later["block"] - 1))


def test_a_test_phase_with_the_blocks_of_learning_is_no_learning_phase():
    test = T.sample(300, random_state=1).assign(trial=range(300))
    assert "no learning trials" in refusal(test)
    reading = read(zipped({"train.csv": upload(T).content, "test.csv": upload(test).content}))
    assert_same(reading)
    assert "test.csv has no learning trials" in reading.describe()


def test_a_test_phase_in_blocks_is_known_by_its_few_presentations():
    twice = T.groupby(["subno", "block", "stim"]).head(2)
    assert "no learning trials" in refusal(twice)
    assert len(read(twice.assign(phase="learning")).trials) == len(twice)


def test_a_file_for_each_block_is_not_a_participant_for_each():
    file = upload(T.head(27).drop(columns="subno"), "ab_block_1.csv")
    assert "seems to hold one block" in refusal(file)
    assert len(read(file, columns={"participant": ""}).trials) == 27


def test_a_wrong_option_is_named():
    assert "no column key (--column action=key)" in refusal(T, columns={"action": "key"})
    assert "must be one of participant" in refusal(T, columns={"choice": "action"})
