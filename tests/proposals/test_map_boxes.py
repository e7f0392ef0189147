import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import label

from support.textures import clouds
from tumordet.core.boxes import box_of
from tumordet.proposals.map_boxes import FLOOR, LEVELS, map_boxes


def test_a_pyramid_is_cut_between_pixels_at_each_level():
    y, x = np.indices((40, 60)) + 0.5
    pyramid = 0.8 * (1 - np.maximum(abs(x - 35.5) / 17, abs(y - 15.5) / 11)).clip(0)
    boxes, peaks = map_boxes(pyramid, 5)
    reach = np.outer(1 - np.array(LEVELS), [-17, -11, 17, 11])
    np.testing.assert_allclose(boxes, [reach + np.array([35.5, 15.5, 35.5, 15.5])], atol=1e-4)
    np.testing.assert_allclose(peaks, [0.8])


@given(st.integers(0, 999), st.integers(1, 12))
def test_lesions_are_the_peaks_that_top_their_own_half_height_region(seed, most):
    values = clouds(seed, (14, 20), 1) ** 4
    expected = []
    for at in np.argsort(-values, axis=None):
        peak = values.flat[at]
        parts = label(values >= LEVELS[0] * peak, np.ones((3, 3)))[0]
        region = parts == parts.flat[at]
        if peak >= FLOOR and values[region].max() == peak:
            expected.append((box_of(region), peak))
    boxes, peaks = map_boxes(values, most)
    assert peaks.tolist() == [peak for _, peak in expected[:most]]
    np.testing.assert_allclose(boxes[:, 0], [box for box, _ in expected[:most]], atol=0.501)
