"""Graph-based superpixels (Felzenszwalb and Huttenlocher 2004).

Departures, for speed: pixels have four neighbours, not eight, and differences are rounded to one byte, so that
sorting them takes a single counting pass.
"""

from functools import lru_cache

import cv2
import numpy as np

from tumordet.core.compiling import helper, kernel

STEPS = 510  # Steps of difference from black to white. A byte holds half of them, and stronger edges tie.
SCALE = 45.0
MIN_SIZE = 4
AIR = 0.1  # Darker pixels count as equal, so that noise round the head takes no time.


def superpixels(image: np.ndarray, *, scale: float = SCALE, min_size: int = MIN_SIZE) -> np.ndarray:
    """An int32 label image as large as `image` (values from 0 to 1), numbered from 0 in reading order.

    The work is done at half size, where `min_size` counts its pixels. A larger `scale` (the paper's k, for grey levels
    from 0 to 255) gives larger superpixels.
    """
    labels = segment(halved(image), scale, min_size)
    return cv2.resize(labels, image.shape[::-1], interpolation=cv2.INTER_NEAREST)


def halved(image: np.ndarray) -> np.ndarray:
    """The image at half size, as float32, with its air flattened. Averaging is all the smoothing that it gets."""
    height, width = image.shape
    size = (max(width // 2, 1), max(height // 2, 1))
    return np.fmax(cv2.resize(np.asarray(image, np.float32), size, interpolation=cv2.INTER_AREA), AIR)


def segment(image: np.ndarray, scale: float, min_size: int) -> np.ndarray:
    """The label image of `image` at its own size."""
    differences = np.concatenate([(image[:, 1:] - image[:, :-1]).ravel(), (image[1:] - image[:-1]).ravel()])
    weights = cv2.convertScaleAbs(differences[None], alpha=STEPS).ravel()
    k = scale * STEPS / 255
    parents = np.arange(image.size, dtype=np.uint32)
    sizes = np.ones(image.size, np.uint32)
    limits = np.full(image.size, k, np.float32)
    labels = np.full(image.size, -1, np.int32)
    order = weights.argsort(kind="stable").view(np.uintp)
    _join(_neighbours(image.shape), weights, order, k, int(min_size), parents, sizes, limits, labels)
    return labels.reshape(image.shape)


@lru_cache(maxsize=8)
def _neighbours(shape: tuple[int, int]) -> np.ndarray:
    """The two pixels of every edge, (E, 2): those across, then those down."""
    pixels = np.arange(shape[0] * shape[1], dtype=np.uint32).reshape(shape)
    across, down = np.dstack([pixels[:, :-1], pixels[:, 1:]]), np.dstack([pixels[:-1], pixels[1:]])
    return np.concatenate([across.reshape(-1, 2), down.reshape(-1, 2)])


@helper
def _root(parents: np.ndarray, pixel: int) -> int:
    # Two steps reach nearly every root, and spare the processor a branch that it cannot predict.
    root = parents[parents[pixel]]
    while parents[root] != root:
        root = parents[root]
    parents[pixel] = root
    return root


@helper
def _unite(parents: np.ndarray, sizes: np.ndarray, a: int, b: int) -> int:
    root = a if sizes[a] >= sizes[b] else b
    sizes[root] = sizes[a] + sizes[b]
    parents[a] = parents[b] = root
    return root


@kernel
def _join(
    ends: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    k: float,
    min_size: int,
    parents: np.ndarray,
    sizes: np.ndarray,
    limits: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Join across each edge, lightest first, that is within both sides' limits; then absorb the small regions."""
    refused = 0
    for position in range(len(order)):
        edge = order[position]
        a, b = _root(parents, ends[edge, 0]), _root(parents, ends[edge, 1])
        if a == b:
            continue
        weight = weights[edge]
        if (weight <= limits[a]) & (weight <= limits[b]):
            root = _unite(parents, sizes, a, b)
            limits[root] = weight + k / sizes[root]
        else:
            order[refused] = edge
            refused += (sizes[a] < min_size) | (sizes[b] < min_size)

    for position in range(refused):
        edge = order[position]
        a, b = _root(parents, ends[edge, 0]), _root(parents, ends[edge, 1])
        if (a != b) & ((sizes[a] < min_size) | (sizes[b] < min_size)):
            _unite(parents, sizes, a, b)

    count = 0
    for pixel in range(len(labels)):
        root = _root(parents, np.uint32(pixel))
        if labels[root] < 0:
            labels[root] = count
            count += 1
        labels[pixel] = labels[root]
