import numpy as np
import pytest
from scipy import ndimage, sparse

from rlwm.eeg import EegSettings
from rlwm.eeg._clusters import cluster_test, held_out_masks

CHAIN = sparse.csr_array(np.eye(12) + np.eye(12, k=1) + np.eye(12, k=-1))


def weights_of(n_people, seed):
    """Smooth noise, with a rise and a fall that touch and a weak effect elsewhere."""
    noise = np.random.default_rng(seed).normal(size=(n_people, 12, 30))
    weights = ndimage.gaussian_filter(noise, (0, 1, 1)) * 3.5
    weights[:, 2:5, 5:10] += 2.5
    weights[:, 2:5, 10:14] -= 2.0
    weights[:, 8:11, 20:24] += 1.0
    return weights


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_held_out_masks_equal_those_of_mne_on_the_other_people(seed):
    settings = EegSettings(cluster_p=0.02)
    weights = weights_of(8, seed)  # Few enough for both to try every flip of signs.
    masks = list(held_out_masks(weights, CHAIN, settings))
    assert any(mask.any() for mask in masks)
    for person, mask in enumerate(masks):
        expected = cluster_test(np.delete(weights, person, axis=0), CHAIN, settings).mask
        np.testing.assert_allclose(mask, expected, atol=1e-9)


def test_a_persons_data_have_no_part_in_their_own_mask():
    settings = EegSettings(cluster_p=0.01)
    weights = weights_of(24, 0)
    before = list(held_out_masks(weights, CHAIN, settings))
    weights[0] = -5 * weights[0]
    after = list(held_out_masks(weights, CHAIN, settings))
    assert before[0].any()
    np.testing.assert_allclose(after[0], before[0], atol=1e-9)
    assert not np.allclose(after[1], before[1])


@pytest.mark.slow
def test_a_flat_channel_is_in_no_cluster():
    weights = weights_of(12, 0)
    weights[:, 3] = 0
    test = cluster_test(weights, CHAIN, EegSettings(cluster_p=0.01))
    mask = next(held_out_masks(weights, CHAIN, EegSettings(cluster_p=0.01)))
    assert test.clusters
    assert mask.any()
    assert not test.t[3].any()
    assert not mask[3].any()
