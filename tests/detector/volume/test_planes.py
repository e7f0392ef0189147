from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.fakes import BrightSpots, fake_detector
from support.phantoms import prediction, synthetic_head
from tumordet.datasets.reading import read_scan
from tumordet.detector.volume.planes import StandardVolume
from tumordet.reporting.masks import mask_volume

LESION = ((45, 100, 80), (9, 14, 11))


@settings(max_examples=8)
@given(
    st.sampled_from([(2, 2, 2), (1.8, 2, 3), (2, 2, 6), (5, 2, 1.8)]),
    st.permutations(range(3)),
    st.tuples(*[st.sampled_from([1, -1])] * 3),
)
def test_any_axis_order_gives_the_same_lesion(steps, order, flips):
    image = synthetic_head(steps, LESION)
    stored = image.as_reoriented(np.column_stack([order, flips]))
    (first,), (second,) = (fake_detector().predict(read_scan(one)).lesions for one in (image, stored))
    assert (second.volume_ml, second.score, second.side) == (first.volume_ml, first.score, "left")
    assert first.volume_ml == pytest.approx(4 / 3 * np.pi * np.prod(LESION[1]) / 1000, rel=0.1)


@pytest.mark.parametrize("order", list(permutations(range(3)))[1::2])
def test_the_mask_lies_on_the_lesion_as_stored(order):
    scan = read_scan(synthetic_head((2, 2, 2), LESION).as_reoriented(np.column_stack([order, (1, -1, -1)])))
    mask, true = mask_volume(fake_detector().predict(scan)) > 0, scan.pixels > 200
    assert 2 * (mask & true).sum() / (mask.sum() + true.sum()) > 0.95


@pytest.mark.parametrize(
    ("steps", "weights"),
    [((2, 2, 2), [1 / 3] * 3), ((2, 2, 3), [0.6, 0.2, 0.2]), ((2, 2, 5), [1, 0, 0]), ((5, 2, 2), [0, 0, 1])],
)
def test_a_plane_is_weighed_by_its_resolution(steps, weights):
    found = StandardVolume.of(read_scan(synthetic_head(steps))).plane_weights()
    assert [found.get(axis, 0) for axis in range(3)] == pytest.approx(weights)


def test_a_five_millimetre_lesion_that_every_plane_sees_is_reported():
    (lesion,) = fake_detector().predict(read_scan(synthetic_head((1, 1, 1.01), ((50, 91, 71), (2.5,) * 3)))).lesions
    assert lesion.confidence != "low"
    assert lesion.diameter_mm == pytest.approx(5, abs=1.5)


@pytest.mark.parametrize(("shape", "reported"), [((70, 75), False), ((85, 75), True)], ids=["coronal", "axial"])
def test_what_only_one_plane_sees_is_outvoted_unless_that_is_the_main_plane(shape, reported):
    class OnePlane(BrightSpots):
        def read(self, image, detail):
            return super().read(image, detail) if image.pixels.shape == shape else prediction()

    result = replace(fake_detector(), model=OnePlane()).predict(read_scan(synthetic_head((2, 2, 2), LESION)))
    assert (len(result.lesions), len(result.set_aside)) == (reported, not reported)
    assert mask_volume(result).any() == reported


def test_progress_rises_to_one_and_can_stop_the_reading():
    scan, shares = read_scan(synthetic_head((4, 4, 8))), []
    fake_detector().predict(scan, progress=shares.append)
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)
    with pytest.raises(ZeroDivisionError):
        fake_detector().predict(scan, progress=lambda share: 1 / (share < 0.5))
