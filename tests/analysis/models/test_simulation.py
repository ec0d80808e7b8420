import numpy as np
import pandas as pd
import pytest

import rlwm
from rlwm import InputError
from rlwm.models import draw_parameters, validation_runs


def test_a_seed_fixes_the_simulation():
    first, again, other = (rlwm.simulate("rlwmi", seed=seed) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert len(first) == 540
    assert not first["action"].equals(other["action"])


@pytest.mark.parametrize("keys", ["fj", "dfjk"])
def test_choices_are_drawn_with_the_probabilities_of_the_likelihood(keys):
    """Whatever the policy, 1 / p(choice) has the number of keys as its mean."""
    design = rlwm.Design(keys=tuple(keys))
    truth = draw_parameters("wmh_2024", 40, design=design, given={"noise": 0.4, "stickiness": 0.1})
    trials = rlwm.simulate("wmh_2024", truth, design=design)
    inverse = 1 / rlwm.latents(trials, "wmh_2024", truth)["choice_probability"]
    for key in range(1, len(keys) + 1):
        assert (inverse * (trials["action"] == key)).mean() == pytest.approx(1, abs=0.06)


def test_a_block_ends_as_soon_as_every_picture_is_learned():
    trials = rlwm.simulate("rlwm", {"noise": 0.25}, design="collins_frank2018", n_participants=2)

    def is_learned(rows):
        outcomes = rows.groupby("stimulus")["correct"]
        return outcomes.agg(lambda own: len(own) >= 9 and own.tail(4).sum() >= 3).all()

    lengths = set()
    for _, block in trials.groupby(["participant", "block"]):
        lengths.add(len(block) / block["set_size"].iloc[0])
        assert is_learned(block) or len(block) == 15 * block["set_size"].iloc[0]
        assert not is_learned(block.iloc[:-1])
    assert min(lengths) == 9 < max(lengths)


def test_a_value_for_a_parameter_that_the_model_lacks_is_refused():
    with pytest.raises(InputError, match="no parameter wm_weight_4"):
        rlwm.simulate("rlwmi", {"wm_weight_4": 0.5})


def test_validation_copies_first_choices_and_keeps_misses(two_people, two_fits):
    runs = list(validation_runs(two_people, two_fits, "rlwmi"))
    assert [run.correct.shape for run in runs] == [(100, 540), (100, 528)]
    for run in runs:
        real = two_people.iloc[run.rows].iloc[run.counted]
        first = ~real.duplicated(["block", "stimulus"]).to_numpy()
        assert (run.correct[:, first] == real["correct"].to_numpy()[first]).all()
        assert run.correct[:, ~first].std(axis=0).mean() > 0.1
        assert run.correct.mean() == pytest.approx(real["correct"].mean(), abs=0.03)


def test_validation_infers_the_right_keys_where_a_file_has_none(two_people, two_fits):
    told = next(validation_runs(two_people, two_fits, "rlwm"))
    inferred = next(validation_runs(two_people.drop(columns="correct_action"), two_fits, "rlwm"))
    np.testing.assert_array_equal(inferred.correct, told.correct)
