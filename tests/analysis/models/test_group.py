import numpy as np
import pandas as pd
import pytest
from groupBMC.groupBMC import GroupBMC

import rlwm
from rlwm import InputError
from rlwm.models import hierarchical

pytestmark = pytest.mark.slow


def scores(aic):
    table = pd.DataFrame(aic).rename_axis(index="participant", columns="model")
    return table.stack().rename("aic").reset_index().assign(bic=lambda rows: rows["aic"] + 1)


@pytest.mark.parametrize(("n_people", "n_models"), [(1, 3), (12, 2), (40, 9)])
def test_comparison_agrees_with_groupbmc(n_people, n_models):
    aic = np.random.default_rng(n_people).normal(600, 6, (n_people, n_models)) + range(n_models)
    expected = GroupBMC(-aic.T / 2, max_iter=5000, tolerance=1e-12).get_result()

    found = rlwm.compare(scores(aic))

    np.testing.assert_allclose(found["exceedance"], expected.exceedance_probability, atol=1e-4)
    protected = expected.protected_exceedance_probability
    np.testing.assert_allclose(found["protected_exceedance"], protected, atol=1e-4)
    np.testing.assert_allclose(found["mean_bic"], aic.mean(axis=0) + 1)
    assert found["n_best"].tolist() == [(aic.argmin(axis=1) == m).sum() for m in range(n_models)]


def test_comparison_holds_for_thousands_of_people():
    aic = np.tile([[0.0, 50], [50, 0]], (2500, 1))
    assert rlwm.compare(scores(aic))["exceedance"].tolist() == pytest.approx([0.5, 0.5])


def test_comparison_leaves_out_someone_who_lacks_a_model():
    found = rlwm.compare(scores([[10, 20], [30, 40], [1000, np.nan]]))
    assert found["mean_aic"].tolist() == [20, 30]


@pytest.fixture(scope="module")
def recovered():
    return rlwm.recover("rlwmi", n_participants=100, seed=11).summary


def test_intervals_cover_the_truth(recovered):
    assert 0.90 <= recovered["coverage"].mean() <= 0.98
    assert recovered["coverage"].min() >= 0.85


def test_hierarchical_estimates_have_a_fifth_less_error(recovered):
    assert (recovered["rmse_hierarchical"] / recovered["rmse"]).mean() < 0.8


def test_hierarchical_estimates_span_different_designs_in_any_order():
    trials = pd.concat(
        rlwm.simulate("rlwm", design=rlwm.Design(set_sizes=sizes), n_participants=3).assign(
            participant=lambda rows, sizes=sizes: rows["participant"] + str(sizes)
        )
        for sizes in [(2, 3, 3), (3, 6, 3)]
    )
    fits = rlwm.fit(trials, ["rlwm", "rlwm_2018"])

    found = hierarchical(trials, fits).set_index(["model", "participant"]).sort_index()

    backwards = hierarchical(trials[::-1], fits, jobs=1).set_index(["model", "participant"])
    pd.testing.assert_frame_equal(found, backwards.sort_index(), atol=1e-5)
    assert found.loc["rlwm", ["wm_weight_2", "wm_weight_3"]].count().tolist() == [3, 6]
    assert found["noise"].std() < found["noise_ml"].std()
    assert (found.loc["rlwm_2018", "rl_decay"] <= found.loc["rlwm_2018", "wm_decay"]).all()


def test_recovery_tells_unlike_models_apart():
    found = rlwm.recover(["classic", "wm"], n_participants=10).confusion.set_index("true_model")
    assert found.sum(axis=1).tolist() == pytest.approx([1, 1])
    assert min(found.loc["classic", "classic"], found.loc["wm", "wm"]) >= 0.8


def test_recovery_refuses_a_design_too_short_to_fit():
    with pytest.raises(InputError, match="20 trials"):
        rlwm.recover(design=rlwm.Design(set_sizes=(1, 2, 1), presentations=3))
