import numpy as np
import pandas as pd
import pytest

import rlwm
from rlwm import MODELS, InputError
from rlwm.models import draw_parameters, interaction_curves
from tests.analysis.models.reference import reference_latents
from tests.support.data import DATA, REAL, needs_real_data

EVERYTHING = MODELS["rlwmi"].variant(
    "everything",
    free=["wm_decay_N", "rl_decay", "stickiness", "beta", "capacity"],
    dynamic_weight=True,
    wm_perseverates=True,
)


def test_likelihoods_match_the_known_ones(two_people):
    known = pd.read_csv(DATA / "simulated" / "likelihoods.csv")
    assert set(known["model"]) == set(MODELS)
    for _, row in known.iterrows():
        own = two_people[two_people["participant"] == row["participant"]]
        nll = rlwm.negative_log_likelihood(own, row["model"], row)
        assert nll == pytest.approx(row["nll"], abs=1e-8, rel=0)


@needs_real_data
def test_likelihoods_match_the_published_ones():
    trials = dict(list(pd.read_csv(REAL / "trials.csv").groupby("participant")))
    published = pd.read_csv(REAL / "published_fits.csv").to_dict("records")
    found = [
        rlwm.negative_log_likelihood(trials[row["participant"]], row["model"], row, min_rt_ms=150)
        for row in published
    ]
    assert len(found) == 80
    assert found == pytest.approx([row["nll"] for row in published], abs=1e-6, rel=0)


@pytest.mark.parametrize("keys", ["fj", "cbm", "dfjk"])
@pytest.mark.parametrize("model", [*MODELS.values(), EVERYTHING], ids=lambda model: model.name)
def test_latents_follow_the_written_recurrence(model, keys):
    design = rlwm.Design(set_sizes=(1, 8, 2, 5), presentations=6, keys=tuple(keys))
    values = draw_parameters(model, 1, design=design, seed=len(keys)).iloc[0].to_dict()
    trials = rlwm.simulate("rlf", {"noise": 0.3}, design=design)
    trials.loc[[0, 9, 30], ["action", "correct"]] = pd.NA

    found = rlwm.latents(trials, model, values)

    columns = ["q", "w", "delta", "wm_weight", "choice_probability"]
    assert found.loc[[0, 9, 30], columns].isna().all(axis=None)
    expected = pd.DataFrame(reference_latents(trials, model, values, len(keys)), columns=columns)
    if model.name in ("classic", "rlf", "rl6"):
        expected["w"] = np.nan
    np.testing.assert_allclose(found.dropna(subset="action")[columns], expected, atol=1e-9)


@pytest.mark.parametrize("gap", [16, 17, 18, 33, 50])
def test_a_picture_keeps_decaying_through_a_long_absence(gap):
    stimuli = [1, *[2] * (gap - 1), 1]
    columns = dict.fromkeys(("participant", "block", "action", "correct"), 1)
    trials = pd.DataFrame(columns | {"trial": range(gap + 1), "set_size": 2, "stimulus": stimuli})
    values = {"decay": 0.05, "perseveration": 0, "noise": 0, "wm_reliance": 1}
    last = rlwm.latents(trials, "wm", values).iloc[-1]
    assert last["w"] == pytest.approx(0.5 + 0.5 * 0.95 ** (gap - 1))


def test_latents_of_a_fit_multiply_to_its_likelihood(two_people, two_fits):
    for name, fits in two_fits.groupby("model"):
        table = rlwm.latents(two_people, name, two_fits)
        nll = -np.log(table["choice_probability"]).groupby(table["participant"]).sum()
        np.testing.assert_allclose(nll, fits["nll"], atol=1e-7, rtol=0)


def test_a_trial_that_is_too_fast_counts_as_a_miss(two_people):
    fast = two_people["rt_ms"] <= 500
    missed = two_people.assign(action=two_people["action"].mask(fast))
    missed["correct"] = missed["correct"].mask(fast)
    values = {"learning_rate": 0.1}
    skipping = rlwm.negative_log_likelihood(two_people, "classic", values, min_rt_ms=500)
    assert fast.any()
    assert skipping == rlwm.negative_log_likelihood(missed, "classic", values)


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        ("classic", {}, "needs a value for learning_rate"),
        ("classic", {"learning_rate": 2}, r"learning_rate is 2, but it must lie in \[0, 1\]"),
        ("classic", pd.DataFrame({"participant": [1], "learning_rate": [0.1]}), "participant 2"),
        ("rlmw", {}, 'no model "rlmw"'),
    ],
)
def test_bad_parameters_are_named(two_people, model, values, message):
    with pytest.raises(InputError, match=message):
        rlwm.negative_log_likelihood(two_people, model, values)


def test_strong_wm_raises_the_prediction_error_only_under_competition():
    curves = interaction_curves().set_index(["interaction", "wm", "iteration"])
    third = curves.xs(3, level="iteration")
    weak_q = 1 - 2 / 3 * 0.9**2
    assert third.loc[("competitive", "weak"), "q"] == pytest.approx(weak_q)
    assert third.loc[("cooperative", "weak"), "delta"] == pytest.approx(1 - weak_q)
    assert third.loc[("competitive", "strong"), "delta"] == pytest.approx(2 / 3 * 0.95**2)
    assert third.loc[("cooperative", "strong"), "q"] == pytest.approx(0.43)
    assert third.loc[("cooperative", "strong"), "delta"] == pytest.approx(1 - (0.43 + 1) / 2)
