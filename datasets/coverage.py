"""How many heads a slice shows, and whether a volume holds a whole one."""

import cv2
import numpy as np

from tumordet.datasets.head import coarse_head_mask, cut, depth_in, filled, find_head, thumbnail, tissue_in
from tumordet.datasets.scan import Geometry

CUT_FROM = 0.6  # a head that ends with this share of its largest cross-section has been cut off there
TOP_CUT_FROM = 0.5  # at the top, where the brain lies closer to the skin
HEIGHT_FROM = 0.8  # of a head's width, the least from its vertex to the bottom of the posterior fossa
CRANIUM = 0.65  # of a head's width, from its vertex down; the face and the neck lie below that
TRACE = 0.02  # of the largest cross-section


def shows_several_heads(plane: np.ndarray) -> bool:
    """Whether a slice has several round bodies of like size, or repeats itself, as a film sheet or a montage does."""
    small = thumbnail(cut(plane, find_head(plane)))[0]
    tissue = tissue_in(small)[0]
    # Opening parts heads whose scalps touch. It also parts one brain from its face, so there two bodies are too few.
    opened = cv2.morphologyEx(tissue.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return _has_bodies(filled(tissue), 2) or _has_bodies(filled(opened), 4) or _repeats(small) or _repeats(small.T)


def _has_bodies(mask: np.ndarray, least: int) -> bool:
    """Whether so many round bodies are about as large as the largest. Each keeps a core when the necks between them
    are eroded."""
    depth = depth_in(mask)
    deepest = depth.max()
    inner = (depth > 0.6 * deepest).view(np.uint8)
    if deepest < 3 or cv2.connectedComponents(inner)[0] <= least:  # the count includes the background
        return False
    count, cores, stats, _ = cv2.connectedComponentsWithStats(inner)
    radii = np.array([depth[cores == core].max() for core in range(1, count)])
    lengths = stats[1:, 2:4].max(1) + 1.2 * deepest
    return bool(((radii >= 0.65 * deepest) & (lengths <= 3.6 * radii)).sum() >= least)


def _repeats(small: np.ndarray) -> bool:
    """Whether the picture's left part is seen again further right, with something unlike it in between."""
    plane = small.astype(np.float32)
    plane -= plane.mean(1, keepdims=True)  # what a whole row shares, such as a frame, repeats at every shift
    width = round(0.42 * plane.shape[1])
    if width < 8:
        return False
    likeness = cv2.matchTemplate(plane, plane[:, :width], cv2.TM_CCOEFF_NORMED)[0]
    return bool(((likeness > 0.5) & (np.minimum.accumulate(likeness) < likeness - 0.5)).any())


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
    tapers = start < TOP_CUT_FROM and max(sides) < CUT_FROM
    return bool(tapers and height >= HEIGHT_FROM * width and not _has_blank(areas, layers))


def _end_share(areas: np.ndarray) -> float:
    """The larger of the head's first and last cross-section along an axis, as a share of the largest."""
    layers = np.flatnonzero(areas > TRACE * areas.max())
    return 1.0 if _has_blank(areas, layers) else float(areas[layers[[0, -1]]].max() / areas.max())


def _has_blank(areas: np.ndarray, layers: np.ndarray) -> bool:
    """Whether a layer is empty with much of the head on both sides of it, as where a lost slice was filled in."""
    bulk = np.flatnonzero(areas > 0.3 * areas.max())
    return not np.isin(np.arange(bulk[0], bulk[-1] + 1), layers).all()
