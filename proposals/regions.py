"""What grouping needs to know of the superpixels: each one's measures, and which ones touch."""

from typing import NamedTuple

import numpy as np

from tumordet.core.compiling import kernel

AREA, SUM, SQUARES = range(3)  # Columns of `RegionGraph.sums`
LENGTH, CONTRAST = range(2)  # Columns of `RegionGraph.borders`


class RegionGraph(NamedTuple):
    """R regions and the E borders between them. Measures are sums, so those of a union are the parts' added up."""

    boxes: np.ndarray  # (R, 4) float32
    sums: np.ndarray  # (R, 3) float32: pixels, grey levels, squared grey levels
    pairs: np.ndarray  # (E, 2) uint32: the regions on either side
    borders: np.ndarray  # (E, 2) float32: pixel pairs, their absolute differences


def region_graph(image: np.ndarray, labels: np.ndarray) -> RegionGraph:
    """The graph of a float32 image's regions, which are connected and numbered from 0 without gaps."""
    count = int(labels.max()) + 1
    most = 3 * count  # The graph is planar.
    boxes, sums = np.zeros((count, 4), np.float32), np.zeros((count, 3), np.float32)
    boxes[:, :2] = np.inf
    pairs, borders = np.empty((most, 2), np.uint32), np.zeros((most, 2), np.float32)
    newest, older = np.full(count, -1, np.int32), np.empty(most, np.int32)
    found = _measure(np.ascontiguousarray(image), labels.view(np.uint32), boxes, sums, pairs, borders, newest, older)
    if found < 0:
        raise ValueError("every region must be connected")
    return RegionGraph(boxes, sums, pairs[:found], borders[:found])


@kernel
def _measure(
    image: np.ndarray,
    labels: np.ndarray,
    boxes: np.ndarray,
    sums: np.ndarray,
    pairs: np.ndarray,
    borders: np.ndarray,
    newest: np.ndarray,
    older: np.ndarray,
) -> int:
    """Fill the graph and count its borders. `newest` and `older` chain the borders of each pair's later region."""
    height, width = labels.shape
    found = 0
    for y in range(height):
        for x in range(width):
            region, grey = labels[y, x], image[y, x]
            boxes[region, 0] = x if x < boxes[region, 0] else boxes[region, 0]
            boxes[region, 1] = y if y < boxes[region, 1] else boxes[region, 1]
            boxes[region, 2] = x + 1 if x + 1 > boxes[region, 2] else boxes[region, 2]
            boxes[region, 3] = y + 1
            sums[region, AREA] += 1
            sums[region, SUM] += grey
            sums[region, SQUARES] += grey * grey
            for down in range(2):
                row, column = y + down, x + 1 - down
                if row == height or column == width or labels[row, column] == region:
                    continue
                other = labels[row, column]
                early, late = (region, other) if region < other else (other, region)
                border = newest[late]
                while border >= 0 and pairs[border, 0] != early:
                    border = older[border]
                if border < 0:
                    if found == len(pairs):
                        return -1
                    border = found
                    found += 1
                    pairs[border, 0], pairs[border, 1] = early, late
                    older[border], newest[late] = newest[late], border
                borders[border, LENGTH] += 1
                borders[border, CONTRAST] += abs(grey - image[row, column])
    return found
