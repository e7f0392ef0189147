"""From the network's raw outputs to detections in the slice's pixels."""

import cv2
import numpy as np

from tumordet.core.boxes import Box, box_intersection, box_of
from tumordet.datasets.prepare import Prepared

_SAME_LESION_FROM = 0.4  # of the smaller box lies in the other


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-50, 50)))


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(-1, keepdims=True)


def peaks_in(boxes: np.ndarray, tumour: np.ndarray) -> np.ndarray:
    """The map's highest value in each box, given as fractions of its side."""
    cells = (boxes * len(tumour)).clip(0, len(tumour) - 1).astype(int).tolist()
    return np.array([tumour[y0 : y1 + 1, x0 : x1 + 1].max() for x0, y0, x1, y1 in cells])


def distinct_lesions(boxes: np.ndarray, evidence: np.ndarray, wanted: np.ndarray) -> list[int]:
    """The best box, then each wanted one that is not another view of a better one."""
    shared = box_intersection(boxes, boxes)
    areas = shared.diagonal()
    same = shared >= _SAME_LESION_FROM * np.minimum(areas[:, None], areas)
    chosen: list[int] = []
    for index in np.argsort(-evidence, kind="stable").tolist():
        if not chosen or (wanted[index] and not same[index, chosen].any()):
            chosen.append(index)
    return chosen


def place_box(prepared: Prepared, box: np.ndarray) -> Box:
    """From the square image's pixels to the slice's."""
    x0, y0, x1, y1 = prepared.boxes_to_slice(box).clip(0, prepared.shape[::-1] * 2).tolist()
    return (x0, y0, x1, y1)


def place_mask(prepared: Prepared, logits: np.ndarray, window: np.ndarray) -> tuple[np.ndarray, Box]:
    """Threshold mask logits that cover a window of the square image, at the slice's own resolution. Also its box."""
    left, top, right, bottom = prepared.boxes_to_slice(window)
    rows, columns = prepared.shape
    x0, y0 = min(max(round(left), 0), columns - 1), min(max(round(top), 0), rows - 1)
    x1, y1 = max(min(round(right), columns), x0 + 1), max(min(round(bottom), rows), y0 + 1)
    across, down = len(logits) / (right - left), len(logits) / (bottom - top)
    matrix = np.array([[across, 0, (x0 + 0.5 - left) * across - 0.5], [0, down, (y0 + 0.5 - top) * down - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    placed = cv2.warpAffine(logits, matrix, (x1 - x0, y1 - y0), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    # A box that is reported always has an outline, even where no pixel reaches even odds.
    inside = placed > min(0, placed.max() - 1)
    mask = np.zeros(prepared.shape, bool, order="F")  # the order that run-length encoding reads
    mask[y0:y1, x0:x1] = inside
    box = box_of(inside)
    return mask, (x0 + box[0], y0 + box[1], x0 + box[2], y0 + box[3])
