import numpy as np
import pytest
from scipy import ndimage

from tumordet.inference.follow_up.smoothing import REACH, gaussian, local_mean


@pytest.mark.parametrize("shape", [(9, 20, 31), (2, 3, 40), (1, 1, 1)])
@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.float32])
def test_blurs_agree_with_scipy(shape, kind):
    volume = np.random.default_rng(0).integers(250, size=shape[::-1]).astype(kind).T
    for sigmas in np.array([(0.3, 2.4, 1.6), (0, 0, 0)]):
        expected = ndimage.gaussian_filter(volume, sigmas, output=np.float32, truncate=REACH)
        np.testing.assert_allclose(gaussian(volume, sigmas), expected, atol=1e-3)
    widths = np.array((5, 1, 3))
    np.testing.assert_allclose(
        local_mean(volume, widths), ndimage.uniform_filter(volume, widths, np.float32), atol=1e-3
    )
