import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import rlwm
from rlwm.models import draw_parameters
from rlwm.models.parameters import EXTENSIONS
from rlwm.models.population import held_out
from tests.support.data import REAL, needs_real_data


def by_the_manual(trials, p, n):
    """Each answered trial's choice probability, from the equations of docs/models.md."""
    for _, block in trials.dropna(subset="action").groupby("block"):
        size, past, errors = block["set_size"].iloc[0], [], 0
        habit, wm = np.full((2, size, n), 1 / n)
        learned, last_seen, first_keys = {}, {}, []
        for t, (s, a, r) in enumerate(block[["stimulus", "action", "correct"]].to_numpy(int)):
            s, a, keys = s - 1, a - 1, np.eye(n)
            bias = 25 * p.stickiness * keys[past[-1][1]] if past else np.zeros(n)
            for lag, (picture, key, reward) in enumerate(reversed(past)):
                bias = (
                    bias - p.key_spillover * (picture != s) * (2 * reward - 1) * keys[key] / 2**lag
                )
            weight = p.wm_reliance * min(1, p.capacity / size)
            if s in last_seen:
                weight += p.wm_focus * (1 - weight) / 2 ** (t - last_seen[s] - 1)
            else:
                bias = bias + p.guess_repetition * keys[first_keys[-1]] if first_keys else bias
                first_keys.append(a)
            beta = 25 * np.exp(-p.error_carryover * errors)
            policy = [1 - weight, weight] @ softmax(
                beta * np.array([habit[s], wm[s]]) + bias, axis=1
            )
            expected = np.ones(n)
            if s in learned:
                expected = sum(keys[key] * (t - last_seen[other]) for other, key in learned.items())
                errors += (1 - r - errors) / 8
            lapse = p.swap_share * expected / expected.sum() + (1 - p.swap_share) / n
            yield ((1 - p.noise) * policy + p.noise * lapse)[a]
            wm += p.wm_decay * (1 / n - wm)
            heeded = 1 if r else 1 - p.perseveration
            habit[s, a] += p.learning_rate * heeded * (1 - habit[s, a])
            wm[s, a] += heeded * (r - wm[s, a])
            learned |= {s: a} if r else {}
            last_seen[s] = t
            past.append((s, a, r))


@pytest.mark.parametrize("keys", ["fj", "cbm", "dfjk"])
def test_the_likelihood_follows_the_manual_and_never_reads_the_right_key(keys):
    design = rlwm.Design(set_sizes=(1, 8, 2, 5), presentations=6, keys=tuple(keys))
    values = draw_parameters("wmh_extended", 1, design=design, seed=len(keys)).iloc[0]
    trials = rlwm.simulate("rlf", {"noise": 0.3}, design=design)
    trials.loc[[0, 9, 30], ["action", "correct"]] = pd.NA

    found = rlwm.latents(trials.drop(columns="correct_action"), "wmh_extended", values.to_dict())

    expected = list(by_the_manual(trials, values, len(keys)))
    np.testing.assert_allclose(found["choice_probability"].dropna(), expected, atol=1e-9)


def test_without_its_five_parameters_it_is_the_published_model(two_people):
    values = draw_parameters("wmh_2024", 1).iloc[0].to_dict() | dict.fromkeys(EXTENSIONS, 0)
    assert rlwm.negative_log_likelihood(two_people, "wmh_extended", values) == pytest.approx(
        rlwm.negative_log_likelihood(two_people, "wmh_2024", values)
    )


def test_simulated_choices_have_the_probabilities_of_the_likelihood():
    truth = draw_parameters("wmh_extended+rt+test", 20, given={"noise": 0.3, "swap_share": 1})
    trials = rlwm.simulate("wmh_extended+rt+test", truth)
    chances = rlwm.latents(trials, "wmh_extended+rt+test", truth)["choice_probability"]
    # If keys are drawn with these probabilities, the mean of 1 / p is the number of keys.
    assert (1 / chances.clip(lower=0.01)).mean() == pytest.approx(3, abs=0.25)
    uniform = rlwm.latents(trials, "wmh_extended+rt+test", truth.assign(swap_share=0))
    assert np.log(chances / uniform["choice_probability"]).mean() > 0.01


@needs_real_data
@pytest.mark.slow
def test_it_predicts_real_people_better_than_the_published_model():
    trials = pd.read_csv(REAL / "trials.csv").query("participant % 3 == 0")
    nll = held_out(trials, ["wmh_2024", "wmh_extended"]).groupby("model").sum(numeric_only=True)
    per_trial = nll["held_out_nll"] / nll["n_trials"]
    assert per_trial["wmh_2024"] - per_trial["wmh_extended"] > 0.017
