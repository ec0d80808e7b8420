import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import rlwm
from rlwm import MODELS, InputError
from rlwm.models import hierarchical
from rlwm.models.catalog import parameter_columns
from tests.support.data import REAL, needs_real_data


def answering(trials, actions):
    return trials.assign(action=actions, correct=(trials["correct_action"] == actions).astype(int))


def assert_sound(fits):
    for _, row in fits.iterrows():
        names = parameter_columns(row.dropna().index)
        assert len(names) == row["n_parameters"]
        assert np.isfinite(row[["nll", "aic", "bic"]].astype(float)).all()
        assert all(row[f"{name}_low"] <= row[name] <= row[f"{name}_high"] for name in names)


@needs_real_data
@pytest.mark.slow
def test_real_people_reach_the_best_known_fits_and_the_papers_conclusions():
    fits = rlwm.fit(pd.read_csv(REAL / "trials.csv"))
    known = pd.read_csv(REAL / "best_known.csv", dtype={"participant": str})
    both = fits.merge(known, on=["participant", "model", "n_trials", "n_parameters"])
    excess = both["nll_x"] - both["nll_y"]
    assert len(excess) == 360
    assert (excess <= 0.05).mean() >= 0.99
    assert excess.max() <= 1
    of_2018 = rlwm.compare(fits, ["rlf", "rl6", "rlwm_2018"]).set_index("model")
    assert of_2018.loc["rlwm_2018", "exceedance"] > 0.95
    assert rlwm.compare(fits).set_index("model")["exceedance"].idxmax() == "wmh_2024"


@needs_real_data
@pytest.mark.slow
def test_no_fit_is_worse_than_the_published_one():
    published = pd.read_csv(REAL / "published_fits.csv", dtype={"participant": str})
    fits = rlwm.fit(pd.read_csv(REAL / "trials.csv"), ["rlwm_2024", "wmh_2024"], min_rt_ms=150)
    both = fits.merge(published, on=["participant", "model"])
    assert len(both) == 80
    assert (both["nll_x"] - both["nll_y"]).max() <= 0.05


def test_a_fit_ignores_the_label_the_company_and_the_number_of_jobs(two_people, two_fits):
    alone = two_people[two_people["participant"] == 2].assign(participant="someone")
    found = rlwm.fit(alone, jobs=1).drop(columns="participant")
    expected = two_fits[two_fits["participant"] == "2"].drop(columns="participant")
    pd.testing.assert_frame_equal(found, expected.reset_index(drop=True), check_exact=True)


def test_information_criteria_count_answered_trials_and_capacity(two_fits):
    row = two_fits.set_index(["participant", "model"]).loc["2", "rlwm_2018"]
    assert (row["n_trials"], row["n_parameters"]) == (528, 7)
    assert row["aic"] == pytest.approx(2 * row["nll"] + 14)
    assert row["bic"] == pytest.approx(2 * row["nll"] + 7 * np.log(528))
    assert row["rl_decay"] <= row["wm_decay"]
    assert_sound(two_fits)


def test_one_parameter_agrees_with_scipy(two_people, two_fits):
    own = two_people[two_people["participant"] == 1]
    best = minimize_scalar(
        lambda rate: rlwm.negative_log_likelihood(own, "classic", {"learning_rate": rate}),
        bounds=(0, 1),
    )
    assert two_fits.loc[0, "nll"] == pytest.approx(best.fun, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("wm", "decay"),
        ("rlwmi", "noise"),
        ("rlwm_2018", "rl_decay"),
        ("rlwm_2018", "wm_decay"),
        ("wmh_2024", "stickiness"),
    ],
)
def test_an_interval_ends_where_a_refit_loses_1_92_or_at_a_bound(two_people, two_fits, model, name):
    own = two_people[two_people["participant"] == 1]
    row = two_fits.set_index(["participant", "model"]).loc["1", model]
    for end in row[[f"{name}_low", f"{name}_high"]]:
        held = MODELS[model].variant("held", fix={name: end})
        loss = rlwm.fit(own, held).loc[0, "nll"] - row["nll"]
        assert loss < 1.92 if end in (0, 1) else loss == pytest.approx(1.92, abs=0.1)


def test_a_parameter_without_effect_is_flagged(two_people):
    without_wm = MODELS["classic"].variant("idle_decay", free=["wm_decay"])
    row = rlwm.fit(two_people, without_wm).iloc[0]
    assert row["not_pinned_down"] == "wm_decay"
    assert (row["wm_decay_low"], row["wm_decay_high"]) == (0, 1)


def test_a_variant_with_more_parameters_than_lanes_fits_at_least_as_well(two_people, two_fits):
    wider = MODELS["rlwmi"].variant("wider", free=["wm_decay", "rl_decay", "stickiness", "beta"])
    fits = rlwm.fit(two_people, wider)
    assert (fits["n_parameters"] == 10).all()
    assert (fits["nll"].to_numpy() < two_fits.loc[two_fits["model"] == "rlwmi", "nll"]).all()
    assert rlwm.negative_log_likelihood(two_people, wider, fits) == pytest.approx(fits["nll"].sum())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"free": ["lerning_rate"]}, '"lerning_rate" is not one of'),
        ({"fix": {"noise": 2}}, r"noise must lie in \[0, 1\]"),
        ({"free": ["noise"], "fix": {"noise": 0}}, "set by two parameters"),
        ({"habit": True}, "both coupled and a habit"),
    ],
)
def test_a_variant_that_makes_no_sense_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        MODELS["rlwmi"].variant("mine", **changes)


def test_odd_people_get_a_result_or_a_reason_and_stop_nobody():
    usual = rlwm.simulate("rlwmi", design="short")
    odd = {
        "brief": usual.head(7),
        "absent": usual.assign(action=pd.NA, correct=pd.NA),
        "five keys": usual.assign(n_actions=5),
        "one key": answering(usual, 2),
        "perfect": answering(usual, usual["correct_action"]),
        "usual": usual,
    }
    trials = pd.concat(own.assign(participant=label) for label, own in odd.items())

    fits = rlwm.fit(trials)

    notes = fits.groupby("participant")["note"].first()
    assert notes["brief"] == "Not fitted: 7 usable trials, and a fit needs 20."
    assert notes["absent"].startswith("Not fitted: 0 usable trials")
    assert notes["five keys"].startswith("Not fitted: the trials use 5 keys")
    assert notes["one key"].startswith("One key throughout")
    assert notes["perfect"].startswith("Every answer was right")
    assert notes["usual"] == ""
    assert_sound(fits[fits["participant"].isin(["one key", "perfect", "usual"])])
    assert (rlwm.compare(fits)["n_participants"] == 3).all()
    assert hierarchical(trials, fits).empty
    held = rlwm.latents(trials, "rlwm", fits).groupby("participant")["q"].count()
    assert held[["brief", "usual"]].tolist() == [0, 60]


@settings(max_examples=25)
@given(
    pattern=st.lists(st.integers(0, 3), min_size=1, max_size=30),
    set_sizes=st.lists(st.integers(1, 8), min_size=3, max_size=4),
    n_keys=st.integers(2, 4),
)
@pytest.mark.slow
def test_any_pattern_of_answers_is_fitted_no_worse_than_guessing(pattern, set_sizes, n_keys):
    design = rlwm.Design(set_sizes=set_sizes, presentations=10, keys=tuple("dfjk"[:n_keys]))
    trials = rlwm.simulate("classic", design=design)
    actions = (trials["correct_action"] + np.resize(pattern, len(trials)) - 1) % n_keys + 1
    fits = rlwm.fit(answering(trials, actions), jobs=1)
    assert_sound(fits)
    assert (fits["nll"] <= len(trials) * np.log(n_keys) + 1e-6).all()
