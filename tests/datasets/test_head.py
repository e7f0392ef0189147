import numpy as np

from support.scans import whole_head
from tumordet.datasets.head import air_along, head_mask

HEAD = np.pad(whole_head(20, 300, 240), ((3, 3), (0, 0), (0, 0)))
NOISY = HEAD + np.random.default_rng(0).integers(0, 40, HEAD.shape, np.uint16)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def test_the_mask_of_a_plane_fills_the_ventricles_and_leaves_out_a_frame():
    plane = NOISY[13].copy()
    plane[130:170, 100:140] = 0
    assert overlap(head_mask(np.pad(plane, 9, constant_values=900)), np.pad(HEAD[13] > 0, 9)) > 0.95
    assert not head_mask(np.zeros((20, 30))).any()


def test_noise_beyond_the_head_is_air_and_has_no_mask():
    mask, empty = head_mask(NOISY), ~HEAD.any((1, 2))
    assert overlap(mask, HEAD > 0) > 0.95
    assert not mask[empty].any()
    np.testing.assert_array_equal(air_along(NOISY, 0), empty)
    np.testing.assert_array_equal(air_along(NOISY, 2), ~HEAD.any((0, 1)))


def test_one_bright_voxel_is_not_air():
    volume = NOISY.copy()
    volume[0, 7, 7] = 900
    assert not air_along(volume, 0)[0]
    assert air_along(np.zeros((3, 4, 5)), 1).all()
