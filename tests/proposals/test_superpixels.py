import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label
from skimage.segmentation import felzenszwalb

from support.textures import clouds, ellipse
from tumordet.proposals.superpixels import segment, superpixels


def plain_segment(levels, k, min_size):
    """Felzenszwalb and Huttenlocher's algorithm on whole grey levels, by relabelling."""
    height, width = levels.shape
    edges = [((y, x), (y, x + 1)) for y in range(height) for x in range(width - 1)]
    edges += [((y, x), (y + 1, x)) for y in range(height - 1) for x in range(width)]
    edges.sort(key=lambda edge: abs(levels[edge[0]] - levels[edge[1]]))
    labels = np.arange(levels.size).reshape(levels.shape)
    inner = np.zeros(levels.size)
    for absorbing in (False, True):
        for p, q in edges:
            a, b, weight = labels[p], labels[q], abs(levels[p] - levels[q])
            sizes = (labels == a).sum(), (labels == b).sum()
            alike = weight <= min(inner[a] + k / sizes[0], inner[b] + k / sizes[1])
            if a != b and (min(sizes) < min_size if absorbing else alike):
                labels[labels == b], inner[a] = a, weight
    return labels


def same_partition(a, b):
    return len(set(zip(a.ravel(), b.ravel(), strict=True))) == len(np.unique(a)) == len(np.unique(b))


@given(st.integers(0, 999), st.integers(1, 14), st.integers(2, 20), st.sampled_from([5, 20, 60]), st.integers(1, 8))
def test_the_kernel_equals_the_plain_algorithm(seed, height, width, scale, min_size):
    levels = (clouds(seed, (height, width), 1) * 120).astype(int)
    labels = segment((levels / 255).astype(np.float32), scale, min_size)
    assert same_partition(labels, plain_segment(levels, scale, min_size))


def test_noisy_tiles_are_split_as_scikit_image_splits_them():
    rng = np.random.default_rng(0)
    tiles = np.kron(rng.permutation(6).reshape(2, 3) * 0.15, np.ones((12, 16)))
    image = (tiles + rng.uniform(0, 0.01, tiles.shape)).astype(np.float32)
    labels = segment(image, 45, 10)
    assert labels.max() == 5
    assert same_partition(labels, felzenszwalb(image, scale=45, sigma=0, min_size=10))


def test_superpixels_are_connected_large_enough_and_numbered_in_reading_order():
    labels = superpixels(clouds(1, (64, 96)), min_size=7)
    assert labels.shape == (64, 96) and labels.max() > 20
    np.testing.assert_array_equal(labels, label(labels, background=-1, connectivity=1) - 1)
    assert np.bincount(labels.ravel()).min() >= 7 * 4


def test_a_superpixel_lies_where_its_object_does():
    shape = ellipse((64, 96), (50, 10, 90, 40))
    labels = superpixels(shape)
    region = labels == labels[25, 70]
    assert (region & (shape > 0)).sum() / (region | (shape > 0)).sum() > 0.8
