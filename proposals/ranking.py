"""From the pool to the few boxes that the network looks at."""

import cv2
import numpy as np

from tumordet.core.compiling import helper, kernel
from tumordet.proposals.edge_score import edge_scores
from tumordet.proposals.map_boxes import map_boxes

FROM_MAP = 4  # Boxes cut from the map, unless it shows more lesions than this
LESION = 0.1  # A lesion with a peak this high always gets a box.
SLACK = 3.0  # Pixels of the slice by which a contour of the map may overhang a box
EDGE_SHARE = 0.5  # The part of a box's rank that depends on its edge score
DUPLICATE = 0.75  # A box that overlaps a better one by more than this IoU is dropped.
EDGE_SIGMA = 1.0  # Smoothing before plain image edges are found


def rank_by_map(
    pool: np.ndarray, tumour_map: np.ndarray, size: int, keep: int = 10, *, edge_score: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """From 1 to `keep` float32 boxes, best first, and for each whether it was cut from the map.

    `pool` is (N, 4) in pixels of the slice, which is `size` wide. `tumour_map` holds probabilities over the same
    slice at any stride. The map's own boxes lead. The pool's follow, by their overlap with the map's lesions and,
    with `edge_score`, by the edge score on the map's contours.
    """
    stride = size / tumour_map.shape[1]
    cuts, peaks = map_boxes(tumour_map, keep)
    cuts = (cuts * stride).astype(np.float32)
    top = max(float(peaks[0]), 1e-12)
    pool = np.ascontiguousarray(pool, np.float32).reshape(-1, 4)

    scores = np.zeros(len(pool))
    _overlap(pool, cuts, np.sqrt(peaks / top), scores)
    shortlist = np.argsort(-scores)[: 8 * keep]
    pool, scores = pool[shortlist], scores[shortlist]
    if edge_score and len(pool):
        edges = edge_scores(pool / stride, tumour_map / top, slack=SLACK / stride)
        scores *= 1 - EDGE_SHARE + EDGE_SHARE * edges / max(edges.max(), 1e-12)

    # Every clear lesion's main box, then the top lesion's other cuts and the fainter lesions, while there is room.
    clear = max(int((peaks >= LESION).sum()), 1)
    spare = np.concatenate([cuts[clear : clear + 1, 0], cuts[:clear, 1:].reshape(-1, 4), cuts[clear + 1 :, 0]])
    own = np.concatenate([cuts[:clear, 0], spare])
    own = own[distinct(own, min(max(clear, FROM_MAP), keep))]
    ranked = np.concatenate([own, pool[np.argsort(-scores, kind="stable")]])
    chosen = distinct(ranked, keep)
    return ranked[chosen], chosen < len(own)


def rank_by_edges(pool: np.ndarray, image: np.ndarray, keep: int = 1000) -> np.ndarray:
    """The pool's `keep` best boxes by the edge score on the image's own edges, best first, as float32."""
    pool = np.asarray(pool, np.float32).reshape(-1, 4)
    scores = edge_scores(pool, cv2.GaussianBlur(image, (0, 0), EDGE_SIGMA))
    ranked = pool[np.argsort(-scores, kind="stable")]
    return ranked[distinct(ranked, keep)]


def distinct(ranked: np.ndarray, keep: int) -> np.ndarray:
    """The indices of the first `keep` of (N, 4) float32 boxes that are not near-duplicates of one kept before."""
    kept = np.empty(keep, np.int64)
    return kept[: _suppress(ranked, DUPLICATE, kept)]


@helper
def _iou(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    """`core.boxes.box_iou` for one pair. Kernels cannot call the array form, and suppression stops early."""
    width = min(first[i, 2], second[j, 2]) - max(first[i, 0], second[j, 0])
    height = min(first[i, 3], second[j, 3]) - max(first[i, 1], second[j, 1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = (first[i, 2] - first[i, 0]) * (first[i, 3] - first[i, 1])
    areas += (second[j, 2] - second[j, 0]) * (second[j, 3] - second[j, 1])
    return width * height / (areas - width * height)


@kernel
def _overlap(pool: np.ndarray, cuts: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    """Each box's mean IoU with a lesion's cuts, times that lesion's weight, for the lesion that gives most."""
    for lesion in range(len(cuts)):
        levels = cuts[lesion]
        for box in range(len(pool)):
            score = 0.0
            for level in range(len(levels)):
                score += _iou(pool, box, levels, level) * weights[lesion] / len(levels)
            if score > scores[box]:
                scores[box] = score


@kernel
def _suppress(ranked: np.ndarray, limit: float, kept: np.ndarray) -> int:
    count = 0
    for box in range(len(ranked)):
        if count == len(kept):
            break
        slot = 0
        while slot < count and _iou(ranked, box, ranked, kept[slot]) <= limit:
            slot += 1
        if slot == count:
            kept[count] = box
            count += 1
    return count
