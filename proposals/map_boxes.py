"""Boxes cut from the tumour map itself, which the pool may lack."""

import cv2
import numpy as np

from tumordet.core.compiling import kernel

LEVELS = (0.5, 0.1, 0.9)  # Shares of a lesion's own peak at which it is cut. The first also tells lesions apart.
FLOOR = 0.01  # Lower peaks are passed over, unless the map has none higher.


def map_boxes(tumour_map: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The L <= `most` highest lesions of an (H, W) map: their boxes at each level, (L, 3, 4), and peaks, (L,).

    A lesion is a peak that no path above half its height joins to a higher one. Boxes are in the map's pixels, and end
    where the map, interpolated between pixel centres, falls to the level. A flat map is one lesion.
    """
    values = np.array(tumour_map, np.float32, order="C")
    cv2.patchNaNs(values, 0)
    peaks = np.flatnonzero(
        (values == cv2.dilate(values, np.ones((3, 3), np.uint8))) & (values >= min(FLOOR, float(values.max())))
    )
    peaks = peaks[np.argsort(-values.take(peaks), kind="stable")]
    boxes, heights = np.empty((most, len(LEVELS), 4)), np.empty(most)
    visited, stack = np.zeros((len(LEVELS), values.size), np.int32), np.empty(values.size, np.int64)
    count = _cut(values.ravel(), values.shape[1], peaks, np.array(LEVELS), visited, stack, boxes, heights)
    return boxes[:count], heights[:count]


@kernel
def _cut(
    values: np.ndarray,
    width: int,
    peaks: np.ndarray,
    levels: np.ndarray,
    visited: np.ndarray,
    stack: np.ndarray,
    boxes: np.ndarray,
    heights: np.ndarray,
) -> int:
    """Flood from each peak, highest first, at each level. `visited` holds the last flood to reach a pixel."""
    height, count = len(values) // width, 0
    for flood in range(1, len(peaks) + 1):
        peak = peaks[flood - 1]
        separate = visited[0, peak] == 0
        for cut in range(len(levels)):
            if not separate or count == len(boxes):
                break
            level = levels[cut] * values[peak]
            x0, y0, x1, y1 = float(width), float(height), 0.0, 0.0
            stack[0], visited[cut, peak], waiting = peak, flood, 1
            while waiting:
                waiting -= 1
                pixel = stack[waiting]
                row, column = pixel // width, pixel % width
                for cell in range(9):
                    down, across = cell // 3 - 1, cell % 3 - 1
                    other, reach = pixel + down * width + across, 0.5
                    if 0 <= row + down < height and 0 <= column + across < width:
                        if values[other] >= level:
                            if cut == 0 and 0 < visited[0, other] < flood:
                                separate = False
                            elif visited[cut, other] != flood:
                                stack[waiting], visited[cut, other] = other, flood
                                waiting += 1
                            continue
                        reach = (values[pixel] - level) / (values[pixel] - values[other])
                    x, y = column + 0.5 + across * reach, row + 0.5 + down * reach
                    x0, x1 = x if x < x0 else x0, x if x > x1 else x1
                    y0, y1 = y if y < y0 else y0, y if y > y1 else y1
            boxes[count, cut, 0], boxes[count, cut, 1], boxes[count, cut, 2], boxes[count, cut, 3] = x0, y0, x1, y1
            heights[count] = values[peak]
        if separate and count < len(boxes):
            count += 1
    return count
