import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tumordet.baselines.fuzzy import fuzzy_c_means, hesitation


def per_pixel(pixels, centres, m, sugeno):
    """Bezdek's updates, pixel by pixel, with Chaira's hesitation."""
    x = pixels.ravel().astype(float)
    for _ in range(300):
        d = [abs(x - centre) for centre in centres]
        u = np.array([1 / sum((own / other) ** (2 / (m - 1)) for other in d) for own in d])
        u = 1 - (1 - u) / (1 + sugeno * u)
        centres = [(row**m * x).sum() / (row**m).sum() for row in u]
    return u


@pytest.mark.parametrize(("m", "sugeno"), [(2, 0), (1.5, 0), (2, 2)])
def test_the_histogram_gives_the_per_pixel_memberships(m, sugeno):
    rng = np.random.default_rng(0)
    pixels = rng.normal(rng.choice([30, 110, 210], (20, 30), p=[0.5, 0.4, 0.1]), 14).clip(0, 255).astype(np.uint8)
    ours = fuzzy_c_means(pixels, 3, fuzziness=m, hesitancy=sugeno)[:, pixels.ravel()]
    np.testing.assert_allclose(ours, per_pixel(pixels, [10.5, 90.5, 250.5], m, sugeno), atol=1e-3)


def test_hesitation_by_hand():
    np.testing.assert_allclose(hesitation(np.array([0, 0.5, 1]), 2), [0, 1 - 0.5 - 0.25, 0])


@given(arrays(np.uint8, (3, 5)), st.integers(2, 6), st.floats(1.05, 4))
def test_memberships_sum_to_one_even_for_flat_images(pixels, clusters, m):
    np.testing.assert_allclose(fuzzy_c_means(pixels, clusters, fuzziness=m).sum(0), 1)
