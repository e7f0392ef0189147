"""Hierarchical grouping (Guan et al. 2021, section 3.2, after Uijlings et al. 2013).

The two most similar neighbours merge, again and again, until one region is the whole image. Every region on the way
gives a box. Similarity compares moments where Uijlings et al. compare histograms, and adds the border between the two.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tumordet.proposals.compiling import helper, kernel
from tumordet.proposals.regions import AREA, CONTRAST, LENGTH, SQUARES, SUM, RegionGraph, region_graph
from tumordet.proposals.superpixels import MIN_SIZE, SCALE, SHRINK, SIGMA, reduced, segment


class Similarity(NamedTuple):
    """Weights of the terms in the cost of a merge. Each set of weights gives one hierarchy."""

    grey: float = 0.0  # The difference of mean grey levels
    texture: float = 0.0  # The difference of their standard deviations
    border: float = 0.0  # The mean step in grey level across the shared border
    size: float = 0.0  # The root of the union's share of the image: small regions merge first
    fill: float = 0.0  # The share of the union's box that the union leaves empty
    contact: float = 0.0  # How short the shared border is for the smaller region's size


SIMILARITIES = (Similarity(1, 0, 1, 1, 0.2, 0.1), Similarity(0, 0, 1, 1, 0.5, 0.1), Similarity(1, 1, 0, 0.3, 0.1, 0.1))
GONE = np.iinfo(np.int64).max


def region_boxes(
    image: np.ndarray,
    *,
    scale: float = SCALE,
    min_size: int = MIN_SIZE,
    sigma: float = SIGMA,
    shrink: int = SHRINK,
    hierarchies: int = 3,
) -> np.ndarray:
    """The pool: (N, 4) float32 boxes [x0, y0, x1, y1], far edges exclusive, all different, in no useful order."""
    small = reduced(image, shrink, sigma)
    graph = region_graph(small, segment(small, scale, min_size))
    boxes = _distinct(
        np.concatenate([graph.boxes, *(merged_boxes(graph, each) for each in SIMILARITIES[:hierarchies])])
    )
    down, across = image.shape[0] / small.shape[0], image.shape[1] / small.shape[1]
    return (boxes * (across, down, across, down)).astype(np.float32)


def merged_boxes(graph: RegionGraph, similarity: Sequence[float]) -> np.ndarray:
    """The box of each union in the order of merging, (R - 1, 4). The last is the whole image."""
    regions, borders = len(graph.boxes), len(graph.pairs)
    merged = np.empty((regions - 1, 4), np.float32)
    _merge(
        graph.boxes.copy(),
        graph.sums.copy(),
        graph.pairs.flatten(),
        graph.borders.copy(),
        np.array(similarity, np.float32),
        np.full(2 * borders, GONE),
        np.full(regions, -1, np.int32),
        np.empty(2 * borders, np.int32),
        np.full(regions, -1, np.int32),
        merged,
    )
    return merged


def _distinct(boxes: np.ndarray) -> np.ndarray:
    packed = np.sort(boxes.astype(np.uint16).view(np.uint64).ravel())
    return packed[np.append(True, packed[1:] != packed[:-1])].view(np.uint16).reshape(-1, 4)


@helper
def _cost(boxes, sums, a, b, length, contrast, weights, pixels):
    area_a, area_b = sums[a, AREA], sums[b, AREA]
    mean_a, mean_b = sums[a, SUM] / area_a, sums[b, SUM] / area_b
    spread_a = math.sqrt(abs(sums[a, SQUARES] / area_a - mean_a * mean_a))
    spread_b = math.sqrt(abs(sums[b, SQUARES] / area_b - mean_b * mean_b))
    width = max(boxes[a, 2], boxes[b, 2]) - min(boxes[a, 0], boxes[b, 0])
    height = max(boxes[a, 3], boxes[b, 3]) - min(boxes[a, 1], boxes[b, 1])
    side = math.sqrt(min(area_a, area_b))
    return (
        weights[0] * abs(mean_a - mean_b)
        + weights[1] * abs(spread_a - spread_b)
        + weights[2] * contrast / length
        + weights[3] * math.sqrt((area_a + area_b) / pixels)
        + weights[4] * (1 - (area_a + area_b) / (width * height))
        + weights[5] * side / (side + length)
    )


@helper
def _enter(tree, border, key):
    node = np.uint64(len(tree) // 2 + border)
    one = np.uint64(1)
    tree[node] = key
    while node > one:
        key = min(key, tree[node ^ one])
        node >>= one
        tree[node] = key


@kernel
def _merge(boxes, sums, owners, borders, weights, tree, first, following, met, merged):
    pixels = np.float32(0)
    for region in range(len(sums)):
        pixels += sums[region, AREA]
    for side in range(len(owners)):
        following[side], first[owners[side]] = first[owners[side]], side
    for border in range(len(borders)):
        cost = _cost(
            boxes,
            sums,
            owners[2 * border],
            owners[2 * border + 1],
            borders[border, LENGTH],
            borders[border, CONTRAST],
            weights,
            pixels,
        )
        _enter(tree, border, int(cost * 2**20) << 32 | border)

    for step in range(len(merged)):
        best = tree[1] & 0xFFFFFFFF
        a, b = owners[2 * best], owners[2 * best + 1]
        _enter(tree, best, GONE)
        for column in range(3):
            sums[a, column] += sums[b, column]
        for near in range(2):
            far = near + 2
            merged[step, near] = boxes[a, near] = min(boxes[a, near], boxes[b, near])
            merged[step, far] = boxes[a, far] = max(boxes[a, far], boxes[b, far])

        head = -1
        for part in range(2):
            side = first[b if part else a]
            while side >= 0:
                border, after = side >> 1, following[side]
                if tree[len(borders) + border] != GONE:
                    twin = met[owners[side ^ 1]]
                    if twin >= 0:
                        borders[twin, LENGTH] += borders[border, LENGTH]
                        borders[twin, CONTRAST] += borders[border, CONTRAST]
                        _enter(tree, border, GONE)
                    else:
                        met[owners[side ^ 1]] = border
                        owners[side], following[side] = a, head
                        head = side
                side = after
        first[a] = side = head
        while side >= 0:
            border, other = side >> 1, owners[side ^ 1]
            met[other] = -1
            cost = _cost(boxes, sums, a, other, borders[border, LENGTH], borders[border, CONTRAST], weights, pixels)
            _enter(tree, border, int(cost * 2**20) << 32 | border)
            side = following[side]
