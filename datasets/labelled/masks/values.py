"""From the values in a mask file to lesions."""

import cv2
import numpy as np

from tumordet.core.boxes import box_of
from tumordet.datasets.labelled.labels import Annotation

HIGHEST_LABEL = 15  # whole numbers up to this are labels, as in 0/1 or BraTS' 0/1/2/4, not grey levels
_MOST_IN_PICTURE, _MOST_IN_VOLUME = 32, 256  # labels
_JOIN = np.ones((5, 5), np.uint8)  # pieces up to four pixels apart are one lesion


def binary(values: np.ndarray) -> np.ndarray:
    """Which pixels are tumour. Soft or JPEG-ringed edges are cut at half of the faintest filled level."""
    peak = float(values.max())
    if peak <= 0 or (peak <= HIGHEST_LABEL and (values.dtype.kind != "f" or not (values % 1).any())):
        return values > 0
    plane = values.reshape(-1, values.shape[-1]).astype(np.float32)
    flat = cv2.erode(plane, _JOIN[:3, :3]) == cv2.dilate(plane, _JOIN[:3, :3])
    return values >= plane[flat & (plane >= peak / 8)].min(initial=peak) / 2


def whole_values(values: np.ndarray) -> list[int] | None:
    """The values from 0 that occur, or None if they are fractions or too many to be labels."""
    found = np.unique(values[values > 0])
    if (found % 1).any() or len(found) > (_MOST_IN_VOLUME if len(values) > 1 else _MOST_IN_PICTURE):
        return None
    return [0] * bool((values == 0).any()) + [int(value) for value in found]


def region_of(mask: np.ndarray, label: str) -> Annotation:
    return Annotation(label, box_of(mask), mask)


def lesions_of(mask: np.ndarray, label: str) -> list[Annotation]:
    """One region for each separate patch of a slice's mask."""
    if not mask.any():
        return []
    count, patches = cv2.connectedComponents(cv2.dilate(np.ascontiguousarray(mask, np.uint8), _JOIN))
    return [region_of(mask & (patches == patch), label) for patch in range(1, count)]
