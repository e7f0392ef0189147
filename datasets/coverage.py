"""How many heads a slice shows, and whether a volume holds a whole one."""

import cv2
import numpy as np

from tumordet.datasets.head import coarse_head_mask, cut, depth_in, filled, find_head, thumbnail, tissue_in
from tumordet.datasets.scan import Geometry

CUT_FROM = 0.6  # a head that ends with this share of its largest cross-section has been cut off there
HEIGHT_FROM = 0.85  # of a head's width, the least from its vertex to the bottom of the posterior fossa
CRANIUM = 0.65  # of a head's width, from its vertex down; the face and the neck lie below that
TRACE = 0.02  # of the largest cross-section


def shows_several_heads(plane: np.ndarray) -> bool:
    """Whether a slice has several round bodies of like size, as a film sheet or a montage has."""
    tissue = tissue_in(thumbnail(cut(plane, find_head(plane)))[0])[0]
    # Opening parts heads whose scalps touch, before the space between four of them is filled like a ventricle.
    opened = cv2.morphologyEx(tissue.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return any(_has_several_bodies(mask) for mask in (filled(tissue), filled(opened)))


def _has_several_bodies(mask: np.ndarray) -> bool:
    depth = depth_in(mask)
    if depth.max() < 3:
        return False
    count, cores, stats, _ = cv2.connectedComponentsWithStats((depth > 0.6 * depth.max()).view(np.uint8))
    radii = np.array([depth[cores == core].max() for core in range(1, count)])
    sides = stats[1:, 2:4] + 1.2 * depth.max()
    is_head = (radii >= 0.65 * depth.max()) & (sides.max(1) <= 3.3 * radii)
    return bool(is_head.sum() > 1)


def is_whole_head(volume: np.ndarray, geometry: Geometry) -> bool:
    """Whether the head tapers off on every side but the neck's, and reaches low enough for the whole brain."""
    mask, stride = coarse_head_mask(volume)
    onward = (geometry.origins[-1] - geometry.origins[0]) / (len(volume) - 1)
    steps = np.array([onward, geometry.down * stride, geometry.across * stride])
    lengths = np.linalg.norm(steps, axis=1)
    if geometry.oriented:
        axis = int(np.abs(steps[:, 2] / lengths).argmax())
        ways_down = [(axis, steps[axis, 2] < 0)]
    else:
        ways_down = [(axis, forwards) for axis in range(3) for forwards in (True, False)]
    return any(
        _is_whole(np.moveaxis(mask, axis, 0)[:: 1 if forwards else -1], lengths[axis], np.delete(lengths, axis))
        for axis, forwards in ways_down
    )


def _is_whole(mask: np.ndarray, step: float, others: np.ndarray) -> bool:
    """`mask` runs from the top down in steps of `step` mm, and `others` are the steps of its other two axes."""
    areas = mask.sum((1, 2))
    layers = np.flatnonzero(areas > TRACE * areas.max())
    if not layers.size:
        return False
    top = layers[0]
    # The width is that of the largest circle in the upper half, which shoulders cannot reach.
    widest = mask[top + areas[top : (top + layers[-1]) // 2 + 1].argmax()]
    square = cv2.resize(
        widest.astype(np.uint8), np.maximum(np.round(widest.shape * others / 2), 1).astype(int)[::-1].tolist()
    )
    width = 4 * float(depth_in(square > 0).max())
    cranium = mask[top : top + max(1, round(CRANIUM * width / step))]
    by_layer = cranium.sum((1, 2))
    start = by_layer[0] / by_layer.max()
    sides = [_end_share(cranium.sum(axes)) for axes in ((0, 1), (0, 2))]
    above = width / 2 * (1 - np.sqrt(1 - start))  # of a ball, the cap over a section of this share
    height = (layers[-1] - top + 1) * step + above
    return bool(max(start, *sides) < CUT_FROM and height >= HEIGHT_FROM * width and not _has_blank(areas, layers))


def _end_share(areas: np.ndarray) -> float:
    """The larger of the head's first and last cross-section along an axis, as a share of the largest."""
    layers = np.flatnonzero(areas > TRACE * areas.max())
    return 1.0 if _has_blank(areas, layers) else float(areas[layers[[0, -1]]].max() / areas.max())


def _has_blank(areas: np.ndarray, layers: np.ndarray) -> bool:
    """Whether a layer is empty with much of the head on both sides of it, as where a lost slice was filled in."""
    bulk = np.flatnonzero(areas > 0.3 * areas.max())
    return not np.isin(np.arange(bulk[0], bulk[-1] + 1), layers).all()
