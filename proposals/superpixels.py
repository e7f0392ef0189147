"""Graph-based superpixels (Felzenszwalb and Huttenlocher 2004).

Departures, for speed: pixels have four neighbours, not eight, and differences are rounded to one byte, so that
sorting them takes a single counting pass.
"""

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
    image, width = np.ascontiguousarray(image, np.float32), image.shape[1]
    weights, order = np.empty((2, image.size), np.uint8), np.empty(2 * image.size, np.uint32)
    ends, (parents, sizes) = np.zeros(256, np.uint32), np.empty((2, image.size), np.uint32)
    limits, labels = np.empty(image.size, np.float32), np.empty(image.size, np.int32)
    _sort_edges(image.ravel(), width, weights, order, ends)
    _join(width, weights, order, ends, scale * STEPS / 255, int(min_size), parents, sizes, limits, labels)
    return labels.reshape(image.shape)


@kernel
def _sort_edges(grey: np.ndarray, width: int, weights: np.ndarray, order: np.ndarray, ends: np.ndarray) -> None:
    """Weigh each pixel's edges across and down, and list them, lightest first, as 2 * pixel + (1 if down).

    Those of weight w end at `ends[w]` in `order`. Those of weight 0 are left out, and one that leaves the image has 0.
    """
    for down in range(2):
        stride = width if down else 1
        beyond = grey[stride:]
        for pixel in range(len(beyond)):
            step = abs(beyond[pixel] - grey[pixel]) * np.float32(STEPS)
            weights[down, pixel] = np.int32(np.rint(step if step < 255 else np.float32(255)))
        for pixel in range(len(beyond), len(grey)):
            weights[down, pixel] = 0
    for pixel in range(width - 1, len(grey), width):
        weights[0, pixel] = 0

    for down in range(2):
        for pixel in range(len(grey)):
            if weights[down, pixel]:
                ends[weights[down, pixel]] += 1
    start = 0
    for weight in range(len(ends)):
        count = ends[weight]
        ends[weight] = start
        start += count
    for down in range(2):
        for pixel in range(len(grey)):
            if weights[down, pixel]:
                order[ends[weights[down, pixel]]] = 2 * pixel + down
                ends[weights[down, pixel]] += 1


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


@helper
def _roots(parents: np.ndarray, width: int, edge: int) -> tuple[int, int]:
    pixel = np.uint32(edge >> 1)
    return _root(parents, pixel), _root(parents, np.uint32(pixel + 1 + (edge & 1) * (width - 1)))


@kernel
def _join(
    width: int,
    weights: np.ndarray,
    order: np.ndarray,
    ends: np.ndarray,
    k: float,
    min_size: int,
    parents: np.ndarray,
    sizes: np.ndarray,
    limits: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Join across each edge, lightest first, that is within both sides' limits; then absorb the small regions."""
    # Edges of weight 0, as in the air, always join. Their order is free, so they are taken a row's run at a time.
    for row in range(0, len(labels), width):
        first = np.uint32(row)
        for place in range(row, row + width):
            pixel = np.uint32(place)
            first = first if place > row and weights[0, pixel - 1] == 0 else pixel
            parents[pixel], sizes[pixel], labels[pixel] = first, 0, -1
            sizes[first] = place - first + 1
    for place in range(len(labels) - width):
        pixel = np.uint32(place)
        if weights[1, pixel] == 0:
            a, b = _root(parents, pixel), _root(parents, np.uint32(place + width))
            if a != b:
                _unite(parents, sizes, a, b)
    for place in range(len(labels)):
        limits[place] = k / sizes[place]

    refused = 0
    for weight in range(1, len(ends)):
        for position in range(ends[weight - 1], ends[weight]):
            edge = order[position]
            a, b = _roots(parents, width, edge)
            if a == b:
                continue
            if (weight <= limits[a]) & (weight <= limits[b]):
                root = _unite(parents, sizes, a, b)
                limits[root] = weight + k / sizes[root]
            else:
                order[refused] = edge
                refused += (sizes[a] < min_size) | (sizes[b] < min_size)

    for position in range(refused):
        a, b = _roots(parents, width, order[position])
        if (a != b) & ((sizes[a] < min_size) | (sizes[b] < min_size)):
            _unite(parents, sizes, a, b)

    count = 0
    for place in range(len(labels)):
        root = _root(parents, np.uint32(place))
        if labels[root] < 0:
            labels[root] = count
            count += 1
        labels[place] = labels[root]
