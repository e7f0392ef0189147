"""Hierarchical grouping (Guan et al. 2021, section 3.2, after Uijlings et al. 2013).

The two most similar neighbours merge, again and again, until one region is the whole image. Every region on the way
gives a box. Similarity compares moments where Uijlings et al. compare histograms, and adds the border between the two.
"""

import math
from typing import NamedTuple

import numpy as np

from tumordet.core.compiling import helper, kernel
from tumordet.proposals.regions import AREA, CONTRAST, LENGTH, SQUARES, SUM, RegionGraph, region_graph
from tumordet.proposals.superpixels import MIN_SIZE, SCALE, halved, segment


class Similarity(NamedTuple):
    """Weights, none negative, of the terms in the cost of a merge. Each set of weights gives one hierarchy."""

    grey: float = 0.0  # the difference of mean grey levels
    texture: float = 0.0  # the difference of their standard deviations
    border: float = 0.0  # the mean step in grey level across the shared border
    size: float = 0.0  # the root of the union's share of the image, so that small regions merge first
    fill: float = 0.0  # the share of the union's box that the union leaves empty
    contact: float = 0.0  # how short the shared border is for the smaller region's size


_BY_APPEARANCE = Similarity(grey=0.46, texture=1, border=0.08, size=0.58, fill=0.04, contact=0.07)
_BY_SHAPE = Similarity(size=0.79, fill=0.85, contact=1)
_BY_BORDER = Similarity(grey=0.15, texture=0.2, border=1, size=0.23, fill=0.02, contact=0.05)
_BY_SIZE = Similarity(texture=0.38, border=0.27, size=1, contact=0.12)
# The hierarchies at half size and at a quarter, chosen for the recall that each adds for its time.
HIERARCHIES = ((_BY_APPEARANCE, _BY_SHAPE, _BY_BORDER), (_BY_SIZE, _BY_BORDER))
_GONE = np.iinfo(np.int64).max  # the key of a border that no longer exists
# A region's measures are its sums, then its box, then what follows from the sums.
_BOX, _MEAN, _SPREAD, _SIDE = 3, 7, 8, 9


def region_boxes(image: np.ndarray, *, scale: float = SCALE, min_size: int = MIN_SIZE) -> np.ndarray:
    """The pool: (N, 4) float32 boxes [x0, y0, x1, y1], far edges exclusive, all different, in no useful order.

    The settings are those of `superpixels`. A second, coarser set of superpixels adds boxes where the first leaks.
    """
    small, pool = image, []
    for level, similarities in enumerate(HIERARCHIES):
        small = halved(small)
        graph = region_graph(small, segment(small, scale / 2**level, min_size))
        boxes = np.concatenate([graph.boxes, merged_boxes(graph, *similarities)])
        boxes[:, ::2] *= image.shape[1] / small.shape[1]
        boxes[:, 1::2] *= image.shape[0] / small.shape[0]
        pool.append(boxes)
    return _unique(np.concatenate(pool))


def merged_boxes(graph: RegionGraph, *similarities: Similarity) -> np.ndarray:
    """For each similarity in turn, the box of each of the R - 1 unions in the order of merging. The last of each is
    the whole image."""
    regions, sides, pixels = len(graph.boxes), graph.pairs.size, graph.sums[:, AREA].sum()
    merged = np.empty((len(similarities), regions - 1, 4), np.float32)
    measures = np.empty((regions, _SIDE + 1), np.float32)
    tree, following = np.empty(sides, np.int64), np.empty(sides, np.int32)
    first, met = np.empty((2, regions), np.int32)
    for weights, boxes in zip(np.array(similarities, np.float32), merged, strict=True):
        measures[:, :_BOX], measures[:, _BOX:_MEAN] = graph.sums, graph.boxes
        owners, borders = graph.pairs.flatten(), graph.borders.copy()
        _merge(measures, owners, borders, weights, pixels, tree, first, following, met, boxes)
    return merged.reshape(-1, 4)


def _unique(boxes: np.ndarray) -> np.ndarray:
    """Rounded to whole pixels. Sorting each box as one number is many times quicker than `np.unique` on rows."""
    packed = np.sort(np.rint(boxes).astype(np.uint16).view(np.uint64).ravel())
    return packed[np.append(True, packed[1:] != packed[:-1])].view(np.uint16).reshape(-1, 4).astype(np.float32)


@helper
def _derive(measures: np.ndarray, region: int) -> None:
    area = measures[region, AREA]
    measures[region, _MEAN] = mean = measures[region, SUM] / area
    measures[region, _SPREAD] = math.sqrt(abs(measures[region, SQUARES] / area - mean * mean))
    measures[region, _SIDE] = math.sqrt(area)


@helper
def _key(
    measures: np.ndarray, owners: np.ndarray, borders: np.ndarray, weights: np.ndarray, pixels: float, border: int
) -> int:
    """The cost of merging across a border in the high 32 bits, and the border in the low."""
    a, b = owners[np.uint32(2 * border)], owners[np.uint32(2 * border + 1)]
    area = measures[a, AREA] + measures[b, AREA]
    width = max(measures[a, _BOX + 2], measures[b, _BOX + 2]) - min(measures[a, _BOX], measures[b, _BOX])
    height = max(measures[a, _BOX + 3], measures[b, _BOX + 3]) - min(measures[a, _BOX + 1], measures[b, _BOX + 1])
    length, span = borders[border, LENGTH], min(measures[a, _SIDE], measures[b, _SIDE])
    cost = (
        weights[0] * abs(measures[a, _MEAN] - measures[b, _MEAN])
        + weights[1] * abs(measures[a, _SPREAD] - measures[b, _SPREAD])
        + weights[2] * borders[border, CONTRAST] / length
        + weights[3] * math.sqrt(area / pixels)
        + weights[4] * (1 - area / (width * height))
        + weights[5] * span / (span + length)
    )
    return int((cost if cost < 1024 else 1024) * 2**20) << 32 | border  # The cap also catches a NaN.


@helper
def _set_key(tree: np.ndarray, border: int, key: int) -> None:
    """Set a leaf of the tournament tree, in which every node holds the least key below it and node 1 is the root."""
    node, one = np.uint64(len(tree) // 2 + border), np.uint64(1)
    tree[node] = key
    while node > one:
        key = min(key, tree[node ^ one])
        node >>= one
        tree[node] = key


@kernel
def _merge(
    measures: np.ndarray,
    owners: np.ndarray,
    borders: np.ndarray,
    weights: np.ndarray,
    pixels: float,
    tree: np.ndarray,
    first: np.ndarray,
    following: np.ndarray,
    met: np.ndarray,
    merged: np.ndarray,
) -> None:
    """Border e has the sides 2e and 2e + 1. `owners` gives their regions, `first` and `following` their chains."""
    for region in range(len(measures)):
        first[region] = met[region] = -1
        _derive(measures, region)
    for side in range(len(owners)):
        following[side], first[owners[side]] = first[owners[side]], side
    for leaf in range(len(borders)):
        tree[len(borders) + leaf] = _key(measures, owners, borders, weights, pixels, np.uint32(leaf))
    for node in range(len(borders) - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])

    for step in range(len(merged)):
        best = np.uint32(tree[1] & 0xFFFFFFFF)
        a, b = owners[2 * best], owners[2 * best + 1]
        _set_key(tree, best, _GONE)
        for column in range(_BOX):
            measures[a, column] += measures[b, column]
        for near in range(_BOX, _BOX + 2):
            far = near + 2
            merged[step, near - _BOX] = measures[a, near] = min(measures[a, near], measures[b, near])
            merged[step, far - _BOX] = measures[a, far] = max(measures[a, far], measures[b, far])
        _derive(measures, a)

        # The union takes a's place and both chains. Two borders with the same neighbour become one.
        head = -1
        for part in range(2):
            side = first[b if part else a]
            while side >= 0:
                border, after = np.uint32(side >> 1), following[side]
                if tree[len(borders) + border] != _GONE:
                    twin = met[owners[side ^ 1]]
                    if twin >= 0:
                        borders[twin, LENGTH] += borders[border, LENGTH]
                        borders[twin, CONTRAST] += borders[border, CONTRAST]
                        _set_key(tree, border, _GONE)
                    else:
                        met[owners[side ^ 1]] = border
                        owners[side], following[side] = a, head
                        head = side
                side = after

        first[a] = side = head
        while side >= 0:
            met[owners[side ^ 1]] = -1
            border = np.uint32(side >> 1)
            _set_key(tree, border, _key(measures, owners, borders, weights, pixels, border))
            side = following[side]
