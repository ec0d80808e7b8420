"""Rewards, conditions and pictures are kept, and columns that only have their names are not."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from rlwm.errors import InputError
from rlwm.reading import Upload
from rlwm.trials import as_trials, feedback_of, has_unreliable_feedback
from tests.analysis.reading.samples import TRUTH, assert_same, named_pictures, read, refusal, theirs
from tests.support.data import REAL, needs_real_data

T = theirs()
COR = T.cor.astype(float)
IS_LOSS = T.block % 2 == 0
MISLEADING = pd.Series(np.random.default_rng(0).random(len(T)) < 0.2)
SHOWN = COR.mask(MISLEADING, 1 - COR)
DOUBLED = COR * (1 + MISLEADING)


def assert_equal(column, expected):
    np.testing.assert_array_equal(column.astype(float), expected)


@pytest.mark.parametrize("layout", [T, TRUTH], ids=["theirs", "ours"])
@pytest.mark.parametrize(
    ("reward", "feedback", "has_points"),
    [
        (COR, COR, False),
        (COR - 1, COR, True),
        (COR + 1, COR, True),
        (COR - IS_LOSS, COR, True),
        (COR - T.stim % 2, COR, True),
        (DOUBLED, COR, True),
        (SHOWN, SHOWN, False),
        (SHOWN * 20 - 10, SHOWN, True),
        (SHOWN - IS_LOSS, SHOWN, True),
        (SHOWN.map({1: "Correct", 0: "Wrong"}), SHOWN, False),
    ],
)
def test_rewards_become_feedback_and_points(layout, reward, feedback, has_points):
    reading = read(layout.assign(reward=reward))
    assert_same(reading)
    assert_equal(reading.trials["feedback"], feedback)
    assert has_unreliable_feedback(reading.trials) == (feedback is SHOWN)
    assert ("points" in reading.trials) == has_points
    if has_points:
        assert_equal(reading.trials["points"], reward)


def test_a_loss_block_without_an_error_has_good_feedback():
    perfect = T.assign(choice=T.corAseq.where(T.block == 2, T.choice))
    perfect["cor"] = (perfect.choice == perfect.corAseq).astype(float)
    trials = read(perfect.assign(rew=perfect.cor - IS_LOSS)).trials
    assert trials["feedback"].equals(trials["correct"])


@pytest.mark.parametrize("layout", [T, TRUTH], ids=["theirs", "ours"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("feedback", 500),
        ("feedback", 1),
        ("feedback", T.block % 2),
        ("feedback", "<p>Well done</p>"),
        ("points", COR.fillna(0).groupby(T.subno).cumsum()),
        ("points", COR.fillna(0).groupby([T.subno, T.block]).cumsum()),
        ("points", "many"),
        ("condition", T.ns),
        ("condition", T.block),
        ("condition", T.stim),
    ],
)
def test_a_heading_that_means_something_else_is_reported_and_not_used(layout, name, values):
    reading = read(layout.assign(**{name: values}))
    assert_same(reading)
    assert_equal(reading.trials["feedback"], COR)
    assert not {"points", "condition"} & set(reading.trials)
    assert f"{name} is not used" in reading.describe()
    assert (f"file_{name}" in reading.trials) == (layout is TRUTH)


def test_a_condition_has_one_spelling_and_must_last_for_its_block():
    names = IS_LOSS.map({True: "Loss", False: "Gain"})
    trials = read(T.assign(cond=names.mask(T.subno == "2", names.str.lower()))).trials
    assert trials["condition"].tolist() == names.tolist()
    assert "whole block" in refusal(T.assign(kind=T.stim), columns={"condition": "kind"})


def test_pictures_are_kept_with_their_folder_and_no_more():
    table = named_pictures(T)
    trials = read(table.assign(stim="C:\\Users\\someone\\birds\\" + table.stim)).trials
    assert trials["picture"].tolist() == ("birds/" + table.stim).tolist()
    assert "picture" not in read(T).trials


def test_the_trial_table_completes_feedback_and_refuses_what_is_none():
    assert_equal(feedback_of(TRUTH), COR)
    trials = as_trials(TRUTH.assign(feedback=SHOWN.fillna(0).where(T.subno == "2"), points=1))
    assert_equal(trials["feedback"], SHOWN.where(T.subno == "2", COR))
    assert trials["points"].isna().equals(trials["action"].isna())
    for name, values in {"feedback": 2, "points": "few", "condition": T.stim}.items():
        with pytest.raises(InputError, match=name):
            as_trials(TRUTH.assign(**{name: values}))


@needs_real_data
@pytest.mark.parametrize(("name", "rew"), [("gain_loss", "points"), ("probabilistic", "feedback")])
def test_public_data_read_with_their_condition_as_csv_and_as_a_matrix(name, rew):
    path = REAL.parent / "collins_2024" / f"{name}.csv"
    file, trials = pd.read_csv(path), read(path).trials
    assert trials["condition"].tolist() == file["condition"].tolist()
    assert_equal(trials["feedback"], file.get("feedback", file["correct"]))
    assert_equal(trials[rew], file[rew])

    file = file.assign(rt=file["rt_ms"] / 1000, code=pd.factorize(file["condition"])[0] + 1, one=1)
    order = "participant block set_size trial stimulus stimulus block one correct_action action"
    matrix = file[f"{order} action correct {rew} rt code".split()].fillna(-1).to_numpy(float)
    savemat(content := io.BytesIO(), {"expe_data": matrix})
    original = read(Upload("Expe.mat", content.getvalue())).trials
    assert original["condition"].tolist() == file["code"].astype(str).tolist()
    for column in ("correct", "feedback", rew):
        assert original[column].equals(trials[column])
