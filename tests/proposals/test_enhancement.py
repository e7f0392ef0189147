import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from tumordet.proposals.enhancement import enhance, equalised, optimal_contrast


def direct_solve(image, reference, weight, smoothness):
    height, width = image.shape

    def difference(length):
        return sparse.csr_array(np.roll(np.eye(length), 1, axis=1) - np.eye(length))

    down = sparse.kron(difference(height), sparse.eye(width))
    across = sparse.kron(sparse.eye(height), difference(width))
    system = (1 + weight) * sparse.eye(image.size) + smoothness * (down.T @ down + across.T @ across)
    return spsolve(system.tocsc(), (image + weight * reference).ravel().astype(float)).reshape(image.shape)


@pytest.mark.parametrize("shape", [(32, 32), (16, 40), (15, 22), (22, 15), (9, 11)])
@pytest.mark.parametrize(("weight", "smoothness"), [(1.0, 0.1), (0.3, 5.0)])
def test_the_fft_solution_equals_a_direct_solve(shape, weight, smoothness):
    image, reference = np.random.default_rng(0).random((2, *shape), np.float32)
    expected = direct_solve(image, reference, weight, smoothness)
    np.testing.assert_allclose(optimal_contrast(image, reference, weight, smoothness), expected, atol=1e-5)


def test_enhancing_stretches_the_solution_and_leaves_the_input_alone():
    image = np.random.default_rng(1).random((32, 64), np.float32) ** 3
    before = image.copy()
    result = enhance(image, reference_weight=2.0, smoothness=0.5, alpha=0.7, clip_limit=3.0)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, direct_solve(image, equalised(image, 3.0), 2.0, 0.5) ** 0.7, atol=1e-4)
    np.testing.assert_array_equal(image, before)


def test_a_dull_slice_gains_contrast():
    image = np.random.default_rng(2).uniform(0.3, 0.4, (256, 256)).astype(np.float32)
    assert enhance(image).std() > 1.2 * image.std()


@pytest.mark.parametrize("level", [0.0, 1.0])
def test_a_blank_slice_stays_in_range(level):
    result = enhance(np.full((256, 256), level, np.float32))
    assert result.min() >= 0 and result.max() <= 1
    np.testing.assert_allclose(result, level, atol=0.02)
