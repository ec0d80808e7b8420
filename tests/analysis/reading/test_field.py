"""Files that labs have reported, and others of their kinds."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

from rlwm.reading import Upload
from tests.analysis.reading.samples import (
    PSYCHTOOLBOX,
    TRUTH,
    assert_same,
    person,
    read,
    refusal,
    theirs,
    upload,
)
from tests.support.data import DATA

T = theirs()
PLURALS = {"subno": "subjects", "block": "blocks", "choice": "responses", "rt": "RTs"}
KEYBOARD = T.rename(columns={"choice": "answer.keys", "cor": "answer.corr", "rt": "answer.rt"})
ANY_KEY = T.fillna({"choice": 1, "cor": 1}).drop(columns="corAseq")


@pytest.mark.parametrize(
    ("name", "n_missed", "accuracies", "longest_ms"),
    [
        ("psychopy_named_keyboard", 0, [0.875, 0.833], 950),
        ("plural_headings", 0, [0.875, 0.833], np.nan),
        ("rt_999_is_a_miss", 2, [0.857, 0.818], 950),
    ],
)
def test_a_reported_file_reads_without_options(name, n_missed, accuracies, longest_ms):
    trials = read(DATA / "field" / f"{name}.csv").trials
    assert (len(trials), trials["block"].max(), trials["action"].isna().sum()) == (20, 2, n_missed)
    assert trials.groupby("set_size")["correct"].mean().round(3).tolist() == accuracies
    np.testing.assert_equal(trials["rt_ms"].max(), longest_ms)


KINDS = {
    "plurals": T.rename(columns=PLURALS | {"ns": "set_sizes", "cor": "accuracies"}),
    "plurals without a set size": T.rename(columns=PLURALS).drop(columns="ns"),
    "blocks as set sizes": T.rename(columns={"ns": "blocks"}).drop(columns="block"),
    "blocks beside block": T.rename(columns={"ns": "blocks"}),
    "plurals that are settings": T.assign(blocks=14, keys="c b m").drop(columns="block"),
    "a keyboard of any name": KEYBOARD,
    "a second keyboard to go on": KEYBOARD.assign(**{"key_resp.keys": "space", "key_resp.rt": 2}),
    "a slider beside the keyboard": KEYBOARD.assign(**{"slider.rt": T.trial}),
    "a second keyboard beside key_resp": T.rename(
        columns={"choice": "key_resp.keys", "rt": "key_resp.rt"}
    ).assign(**{"sure.keys": T.trial % 2, "sure.rt": T.trial}),
    "keys as PsychoPy lists them online": KEYBOARD.assign(
        **{"answer.keys": T.choice.map(lambda key: f'["{key:g}"]', "ignore")}
    ),
    "keyboards for practice and the test": pd.concat(
        [
            KEYBOARD.head(6).rename(columns=lambda name: name.replace("answer.", "prac_resp.")),
            KEYBOARD,
            KEYBOARD.tail(6).rename(columns=lambda name: name.replace("answer.", "test_resp.")),
        ]
    ),
    "names with an ending": T.rename(columns={"stim": "Stimulus Name", "rt": "RT (msec)"}),
    "999 in seconds": ANY_KEY.assign(rt=(T.rt / 1000).round(4).fillna(999)),
    "-999": ANY_KEY.assign(rt=T.rt.fillna(-999)),
    "99999 in milliseconds": ANY_KEY.assign(rt=T.rt.fillna(99999)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_another_file_of_such_a_kind_reads_too(kind):
    assert_same(read(KINDS[kind]), but=[] if "corAseq" in KINDS[kind] else ["correct_action"])


def test_a_task_that_is_called_the_test_is_not_dropped_for_its_practice():
    task = KEYBOARD.rename(columns=lambda name: name.replace("answer.", "test."))
    assert "--column action=test.keys" in refusal(pd.concat([KEYBOARD.head(6), task]))


def test_999_milliseconds_is_a_time():
    trials = read(T.assign(rt=T.rt.clip(upper=999))).trials
    assert (trials["rt_ms"].max(), trials["action"].isna().sum()) == (999, 12)


@pytest.mark.parametrize("layout", [TRUTH, T], ids=["ours", "theirs"])
@pytest.mark.parametrize("in_one_file", [True, False])
def test_a_session_column_makes_visits(layout, in_one_file):
    who = layout.columns[0]
    table = layout.assign(session=layout[who], **{who: "a"})
    files = [upload(rows, f"{n}.csv") for n, rows in table.groupby("session")]
    reading = read(table if in_one_file else files)
    assert_same(reading, TRUTH.assign(participant="a-" + TRUTH["participant"]))
    visits = reading.trials[["person", "visit"]].drop_duplicates()
    assert visits.to_numpy().tolist() == [["a", 1], ["a", 2]]
    assert "is in both" in refusal([files[0], files[0]])


@pytest.mark.parametrize("heading", ["session_id", "wave"])
def test_a_column_that_only_may_mean_a_visit_splits_nobody(heading):
    table = theirs(TRUTH).assign(**{heading: 1 + (TRUTH["block"] > 7)})
    assert read(table).trials["participant"].nunique() == TRUTH["participant"].nunique()


def test_a_task_that_goes_on_in_a_second_sitting_stays_one_session():
    assert_same(read(TRUTH.assign(session=1 + (TRUTH["block"] > 7))))


def test_a_test_phase_alone_is_not_offered_as_learning():
    assert "--learning-phase" not in refusal(TRUTH.assign(phase="test"))
    assert "--learning-phase" in refusal(T.assign(phase=T.block % 2))


def with_test_phase(test, *, a_struct_a_trial=False, without=None):
    def vectors(**names):
        table = test[list(names.values())].set_axis(list(names), axis=1).astype(float).fillna(-1)
        return table.drop(columns=without, errors="ignore") if without else table

    test = test.assign(rt=test["rt_ms"] / 1000)
    answers = vectors(Cor="correct", RT="rt", Code="action")
    plan = vectors(stimBlockSeq="block", stimNumSeq="stimulus", stimCorA="correct_action")
    variables = {k: v for k, v in loadmat(PSYCHTOOLBOX, spmatrix=False).items() if k[0] != "_"}
    variables["keyboard"] = {"Actions": [13, 14, 15], "stimuli": [1, 2, 3]}
    variables["matricetest"] = plan.to_dict("list")
    variables["dataTest"] = (
        answers.to_records(index=False) if a_struct_a_trial else answers.to_dict("list")
    )
    savemat(content := io.BytesIO(), variables)
    return read(Upload("WMO_ID2.mat", content.getvalue()))


@pytest.mark.parametrize("blocks", [range(2, 14), [2]])
@pytest.mark.parametrize("a_struct_a_trial", [False, True])
def test_the_test_phase_of_a_matlab_file_is_read(blocks, a_struct_a_trial):
    learned = person("2")
    test = learned[learned["block"].isin(blocks)].sample(25, random_state=0)
    test = test.assign(phase="test", trial=range(1, 26))
    reading = with_test_phase(test, a_struct_a_trial=a_struct_a_trial)
    assert_same(reading, pd.concat([learned, test]))


def test_a_matlab_test_phase_that_cannot_be_read_is_reported():
    reading = with_test_phase(person("2").head(30), without="stimBlockSeq")
    assert_same(reading, person("2"))
    assert "The test phase in matricetest and dataTest is not read" in reading.describe()
