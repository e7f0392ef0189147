"""The boxes that reach the heads, chosen the same way in training and in predicting."""

import numpy as np

from tumordet.detector.two_stage.settings import Proposals
from tumordet.proposals.grouping import region_boxes
from tumordet.proposals.ranking import rank_by_edges, rank_by_map
from tumordet.proposals.superpixels import superpixels

_FINE_SCALE, _FINE_SIZE = 20, 6  # superpixels small enough for a pool of over a thousand boxes


def box_pool(image: np.ndarray, settings: Proposals) -> np.ndarray:
    """(N, 4) in the enhanced image's pixels: all that can be done before the trunk has run."""
    if settings.edges == "image":
        return rank_by_edges(region_boxes(image, scale=_FINE_SCALE, min_size=_FINE_SIZE), image, settings.ranked)
    return region_boxes(image) if settings.superpixels else np.empty((0, 4), np.float32)


def ranked_boxes(
    pool: np.ndarray, tumour_map: np.ndarray, size: int, settings: Proposals
) -> tuple[np.ndarray, np.ndarray]:
    """From 1 to `settings.ranked` boxes, best first, in pixels, and for each whether it was cut from the map."""
    if settings.edges == "image":
        return pool, np.zeros(len(pool), bool)
    return rank_by_map(pool, tumour_map, size, settings.ranked, edge_score=settings.edge_score)


def superpixels_of(image: np.ndarray, settings: Proposals) -> np.ndarray:
    """The label image behind the pool, for drawing."""
    return (
        superpixels(image, scale=_FINE_SCALE, min_size=_FINE_SIZE) if settings.edges == "image" else superpixels(image)
    )
