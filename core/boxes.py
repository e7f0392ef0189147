"""The one box convention: [x0, y0, x1, y1] in pixels, far edges exclusive. Pixel (row, column) covers
[column, row, column + 1, row + 1]."""

import cv2
import numpy as np

Box = tuple[float, float, float, float]


def box_of(mask: np.ndarray) -> Box:
    """The tightest box round a mask's non-zero pixels; all zeros for an empty mask."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask, np.uint8))
    return (x, y, x + width, y + height)


def box_area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def filled_box(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """A bool mask of the box, to the nearest whole pixels."""
    x0, y0, x1, y1 = (max(round(edge), 0) for edge in box)
    mask = np.zeros(shape, bool)
    mask[y0:y1, x0:x1] = True
    return mask


def box_intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area that each of (N, 4) boxes shares with each of (M, 4), as (N, M)."""
    a, b = first[:, None], second[None]
    return (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of (N, 4) with (M, 4) boxes, as (N, M)."""
    shared = box_intersection(first, second)
    areas = (first[:, 2:] - first[:, :2]).prod(-1)[:, None] + (second[:, 2:] - second[:, :2]).prod(-1)
    return shared / np.maximum(areas - shared, 1e-9)
