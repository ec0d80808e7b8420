import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logit, softmax

import rlwm
from rlwm import MODELS, InputError
from rlwm.models import FitSettings, default_models, draw_parameters, unsuitable, validation_runs
from rlwm.models._engine.bank import Bank, block_log_likelihoods, information, log_likelihood
from rlwm.models._engine.trial_arrays import sessions
from tests.support.data import DATA, REAL, needs_real_data

C24 = REAL.parent / "collins_2024"
PROBABILISTIC = ["rlwm_probabilistic", "wmh_probabilistic"]


def someone(model, design="weydmann2023", seed=0, **given):
    values = draw_parameters(model, 1, design=design, given=given, seed=seed)
    return rlwm.simulate(model, values, design=design, seed=seed), values.iloc[0].to_dict()


def test_lba_likelihoods_match_the_known_ones(two_people):
    for _, row in pd.read_csv(DATA / "simulated" / "lba_likelihoods.csv").iterrows():
        own = two_people[two_people["participant"] == row["participant"]]
        nll = rlwm.negative_log_likelihood(own, "rlwm_lba", row)
        assert nll == pytest.approx(row["nll"], abs=1e-6, rel=0)


@needs_real_data
@pytest.mark.slow
def test_probabilistic_likelihoods_match_the_published_ones_and_no_fit_is_worse():
    trials = pd.read_csv(C24 / "probabilistic.csv")
    published = pd.read_csv(C24 / "probabilistic_fits.csv", dtype={"participant": str})
    for _, row in published.iterrows():
        own = trials[trials["participant"] == int(row["participant"])]
        nll = rlwm.negative_log_likelihood(own, row["model"], row, min_rt_ms=150)
        assert nll == pytest.approx(row["nll"], abs=1e-6, rel=0)
    fits = rlwm.fit(trials, PROBABILISTIC, min_rt_ms=150)
    both = fits.merge(published, on=["participant", "model"])
    assert len(both) == 36
    assert (both["nll_x"] - both["nll_y"]).max() <= 0.01
    assert (fits["wm_weight_6"] <= fits["wm_weight_3"]).all()


@needs_real_data
@pytest.mark.slow
def test_lba_fits_real_people_at_least_as_well_as_published():
    fits = rlwm.fit(pd.read_csv(REAL / "trials.csv"), "rlwm_lba")
    assert fits["nll"].count() == 40
    assert fits["nll"].mean() <= 5253.47


def test_rt_adds_a_student_density_and_a_trial_without_one_counts_for_its_choice():
    trials, v = someone("wmh_2024+rt")
    trials.loc[[3, 50], "rt_ms"] = np.nan
    p = rlwm.latents(trials, "wmh_2024", v)["choice_probability"]
    repeats = trials.groupby("block")["stimulus"].diff() == 0
    location = v["rt_intercept"] + v["rt_set_size"] * np.log(trials["set_size"])
    location += v["rt_uncertainty"] * (1 - p) - v["rt_repeat"] * repeats
    log_rt = np.log(trials["rt_ms"])
    expected = (
        -np.log(p).sum() - (stats.t.logpdf(log_rt, 7, location, v["rt_scale"]) - log_rt).sum()
    )
    assert rlwm.negative_log_likelihood(trials, "wmh_2024+rt", v) == pytest.approx(expected)
    assert stats.kstest(((log_rt - location) / v["rt_scale"]).dropna(), "t", (7,)).pvalue > 0.01


def test_a_test_choice_follows_q_as_its_block_left_it():
    trials, v = someone("rlf+test", decay=0.02, learning_rate=0.1, test_beta=8)
    held, expected = {}, rlwm.negative_log_likelihood(trials, "rlf", v)
    for block, rows in trials[trials["phase"] == "learning"].groupby("block"):
        q = held[block] = np.full((6, 3), 1 / 3)
        for s, a, r in rows[["stimulus", "action", "correct"]].to_numpy(int) - [1, 1, 0]:
            q += v["decay"] * (1 / 3 - q)
            q[s, a] += v["learning_rate"] * (r - q[s, a]) * (1 if r else 1 - v["perseveration"])
    test = trials[trials["phase"] == "test"]
    for block, s, a in test[["block", "stimulus", "action"]].to_numpy(int) - [0, 1, 1]:
        expected -= np.log((1 - v["noise"]) * softmax(8 * held[block][s])[a] + v["noise"] / 3)
    assert len(test) == 216
    assert rlwm.negative_log_likelihood(trials, "rlf+test", v) == pytest.approx(expected)


def test_the_race_simulates_what_its_likelihood_says():
    """Then no change of a parameter improves the likelihood of many simulated people by much."""
    values = someone("rlwm_lba", capacity=3.5, start_range=180, threshold=300)[1]
    values = {name: values[name] for name in MODELS["rlwm_lba"].free}
    trials = rlwm.simulate("rlwm_lba", values, n_participants=10)
    at_truth = rlwm.negative_log_likelihood(trials, "rlwm_lba", values)
    for name in ("drift_scale", "start_range", "threshold"):
        for factor in (0.95, 1.05):
            moved = values | {name: values[name] * factor}
            assert rlwm.negative_log_likelihood(trials, "rlwm_lba", moved) > at_truth


@pytest.mark.parametrize(
    ("model", "design"),
    [
        ("rlwm_2024+rt+test", "collins2018"),
        ("wmh_probabilistic+rt", "mcdougle2021"),
        ("rlwm_probabilistic", "collins2014"),
        ("rlwm_lba+threshold_by_condition", "gain_loss"),
        ("rlwm_2024+capacity_by_condition+noise_by_set_size", "gain_loss"),
    ],
)
@pytest.mark.slow
def test_a_fit_beats_the_truth_and_most_intervals_hold_it(model, design):
    truth = draw_parameters(model, 3, design=design)
    trials = rlwm.simulate(model, truth, design=design)
    fits = rlwm.fit(trials, model)
    assert fits["nll"].sum() == pytest.approx(rlwm.negative_log_likelihood(trials, model, fits))
    assert fits["nll"].sum() < rlwm.negative_log_likelihood(trials, model, truth)
    names = truth.columns[2:]
    # The published floor under the LBA's likelihood hides slow answers, which inflates its scale.
    sound = names[~names.str.startswith(("drift_scale", "start_range", "threshold"))]
    held = [truth[name].between(fits[f"{name}_low"], fits[f"{name}_high"]) for name in sound]
    assert np.mean(held) >= 0.8
    assert (fits["n_parameters"] == len(names)).all()


@pytest.mark.parametrize("model", ["rlwm_probabilistic+rt", "rlwm_lba+test", "rlwm_2018+rt"])
def test_a_sampler_gets_the_same_likelihood_by_lane_by_block_and_with_its_gradient(model):
    short = rlwm.PRESETS["short"]
    first = someone(model, short.changed(set_sizes=(2, 4, 2)))[0].assign(participant="0")
    trials, values = someone(model, short, seed=1)
    bank = Bank(list(sessions(pd.concat([first, trials]))), MODELS[model])
    values = {"wm_weight_2": 0.99, "wm_weight_4": values.get("wm_weight_3", 0) - 1e-3} | values
    x = logit(bank.scale.shares(np.array([values[name] for name in bank.names])).clip(0.02, 0.93))
    problem, k = bank.problem(), len(x)

    def at(*points):
        out = np.empty(8)
        log_likelihood(problem, 1, np.resize(points, (8, k)).T.copy(), out)
        return out

    natural = dict(zip(bank.names, bank.scale.from_shares(1 / (1 + np.exp(-x))), strict=True))
    expected = -rlwm.negative_log_likelihood(trials, model, natural)
    blocks, slope = np.zeros((3, 8)), np.empty(k)
    block_log_likelihoods(problem, 1, np.repeat(x[:, None], 8, axis=1), blocks)
    assert at(x + 1, x)[1] == pytest.approx(expected)
    assert blocks[:, 7].sum() == pytest.approx(expected)
    assert information(problem, 1, x, slope, np.empty((k, k))) == pytest.approx(expected)
    by_hand = [np.diff(at(x - step, x + step))[0] / 2e-5 for step in 1e-5 * np.eye(k)]
    np.testing.assert_allclose(slope, by_hand, atol=1e-3, rtol=1e-3)


def test_a_parameter_freed_by_condition_acts_in_its_own_blocks_alone():
    model = "classic+learning_rate_by_condition"
    trials, _ = someone(model, "gain_loss", learning_rate_gain=0.05, learning_rate_loss=0.005)
    both = rlwm.fit(trials, model).iloc[0]
    for condition, own in trials.groupby("condition"):
        alone = rlwm.fit(own, "classic").loc[0, "learning_rate"]
        assert both[f"learning_rate_{condition}"] == pytest.approx(alone, rel=0.01)
    assert both["learning_rate_gain_low"] > both["learning_rate_loss_high"]


def test_conditions_named_low_and_high_do_not_clash_with_intervals():
    trials = rlwm.simulate("classic", design="gain_loss")
    trials["condition"] = trials["condition"].map({"gain": "high", "loss": "low"})
    fits = rlwm.fit(trials, ["classic", "classic+learning_rate_by_condition"])
    assert fits["learning_rate_low"].notna().tolist() == [True, False]
    assert fits["learning_rate_low_condition"].notna().tolist() == [False, True]


def test_models_learn_from_feedback_and_simulations_follow_its_rule():
    trials, values = someone("rlwm_probabilistic", "mcdougle2021")
    shown = trials[trials["correct"] == 1].groupby("condition")["feedback"].mean()
    assert shown.to_dict() == pytest.approx({"reliable": 0.92, "unreliable": 0.77}, abs=0.04)
    held = rlwm.latents(trials, "rlwm_probabilistic", values)
    np.testing.assert_allclose(held["delta"], held["feedback"].astype(float) - held["q"])
    chosen = held[["q_1", "q_2", "q_3"]].to_numpy()[held.index, held["action"].astype(int) - 1]
    np.testing.assert_array_equal(chosen, held["q"])
    assert "q_4" not in held

    table = pd.DataFrame([values])
    as_shown = next(validation_runs(trials, table)).correct.mean()
    if_reliable = next(validation_runs(trials.drop(columns="feedback"), table)).correct.mean()
    assert as_shown == pytest.approx(trials["correct"].mean(), abs=0.05)
    assert if_reliable > as_shown + 0.03


def test_validation_runs_have_rts_and_the_test_phase():
    trials, values = someone("rlwm_2024+rt+test", test_beta=100, learning_rate=0.1)
    runs = next(validation_runs(trials, pd.DataFrame([values])))
    test = trials[trials["phase"] == "test"]
    assert np.median(runs.rt_ms) == pytest.approx(trials["rt_ms"].median(), rel=0.05)
    assert runs.test_correct.shape == (100, len(test))
    assert runs.test_correct.mean() == pytest.approx(test["correct"].mean(), abs=0.1)


def test_defaults_follow_the_data(two_people):
    design = rlwm.PRESETS["mcdougle2021"]
    unreliable = rlwm.simulate("rlwm_probabilistic", design=design)
    for data in (two_people, rlwm.PRESETS["gain_loss"], rlwm.simulate("rlf", design="gain_loss")):
        assert default_models(data) == tuple(MODELS)
        assert not unsuitable("rlwm_2024", data)
    for data in (design, unreliable):
        assert FitSettings().models_for(data) == (*MODELS, *PROBABILISTIC)
        assert FitSettings(models=("rlf",)).models_for(data) == ("rlf",)
        assert "unreliable feedback" in unsuitable("rlwm_2024", data)
        assert not unsuitable("wmh_probabilistic", data)
    assert rlwm.fit(unreliable)["model"].tolist() == [*MODELS, *PROBABILISTIC]


def test_only_models_of_the_same_data_are_ranked(two_people):
    fits = rlwm.fit(two_people, ["rlf+rt", "rlf", "rlwm_lba", "classic", "rlf+test"])
    found = rlwm.compare(fits)
    assert found["model"].tolist() == ["rlf+rt", "rlwm_lba", "rlf", "classic"]
    assert found.groupby("data")["n_best"].sum().to_dict() == {"choices": 2, "choices+rt": 2}


@pytest.mark.parametrize(
    ("model", "note"),
    [
        ("rlf+rt", "0 trials with a response time"),
        ("rlwm_lba", "0 trials with a response time"),
        ("rlf+test", "no usable test trials"),
        ("rlf+noise_by_condition", "a block has no condition"),
    ],
)
def test_a_model_without_its_data_says_so(model, note):
    assert note in rlwm.fit(rlwm.simulate("rlf", design="short"), model).loc[0, "note"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wm+test", "needs RL"),
        ("rlwm_lba+rt", "response times already"),
        ("rlf+eeg", "is not one of"),
        ("rlf+capacity_by_condition", "needs one of learning_rate"),
        ("../mine.py", "There is no model"),
    ],
)
def test_a_name_that_makes_no_sense_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        MODELS[name]


def test_suffixes_have_one_spelling():
    assert MODELS["RLF + Test + RT"].name == "rlf+rt+test"
