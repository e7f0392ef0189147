"""Augmented and composite training pictures keep their labels true."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from support.training import synthetic_slice
from tumordet.datasets.prepare import prepare
from tumordet.datasets.scan import Slice
from tumordet.training.two_stage.augment import AugmentConfig, augment, change_pose
from tumordet.training.two_stage.composites import mirrored, not_a_head, pasted

seeds = st.integers(0, 10_000)


def example(rng, kind):
    pixels, mask = synthetic_slice(rng, kind)
    prepared = prepare(Slice(pixels), 128)
    return prepared.image, prepared.mask_to_image(mask > 0).astype(np.uint8)


@given(seeds)
def test_the_mask_moves_with_the_lesion(seed):
    rng = np.random.default_rng(seed)
    image, regions = change_pose(rng, AugmentConfig(right_angles=0.5), *example(rng, "disc"))
    assert image[regions > 0].mean() > 0.93


@given(seeds)
def test_every_picture_is_float32_from_0_to_1(seed):
    rng = np.random.default_rng(seed)
    image, regions = example(rng, "ring")
    for picture in (
        augment(rng, AugmentConfig(appearance=1, stripped=0.5), image, regions)[0],
        not_a_head(rng, 128, image),
    ):
        assert (picture.dtype, picture.shape) == (np.float32, (128, 128))
        assert 0 <= picture.min() <= picture.max() <= 1.0001


@given(seeds)
def test_a_pasted_lesion_lies_under_its_mask(seed):
    rng = np.random.default_rng(seed)
    host, (donor, lesion) = example(rng, "no_tumor")[0], example(rng, "disc")
    image, mask = pasted(rng, host, donor, lesion > 0)
    assert image[mask > 0].mean() > host[mask > 0].mean() + 0.25
    assert np.count_nonzero((image != host) & (mask == 0)) < 2 * mask.sum()
    assert cv2.distanceTransform(1 - mask, cv2.DIST_L2, 5)[image != host].max() < 10


def test_mirroring_removes_a_one_sided_lesion_and_declines_a_central_one():
    healthy = example(np.random.default_rng(0), "no_tumor")[0]
    for columns, possible in ((slice(30, 42), True), (slice(85, 97), True), (slice(58, 70), False)):
        regions = np.zeros((128, 128), np.uint8)
        regions[55:67, columns] = 1
        result = mirrored(np.maximum(healthy, regions), regions)
        assert result[40:90, 28:100].max() < 0.7 if possible else result is None
