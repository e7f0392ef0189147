"""Morphology that several papers share. Images are square uint8, masks are bool, and lengths are shares of the side."""

import cv2
import numpy as np
from pydantic import Field

from tumordet.core.settings import Section
from tumordet.datasets.head import depth_in, filled

_GAPS = 0.03  # in the scalp, which are closed before the head is filled


class RegionChoice(Section):
    """Which of the bright regions is taken for the tumour."""

    skull: float = Field(0.08, ge=0, lt=0.5)  # the depth eroded from the head
    smallest: float = Field(0.002, ge=0, le=1)  # areas are shares of the image's
    largest: float = Field(0.15, gt=0, le=1)
    opening: float = Field(0.02, ge=0, lt=0.5)  # the disc's diameter


def _disc(diameter: float, side: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(diameter * side) | 1,) * 2)


def opened(mask: np.ndarray, diameter: float) -> np.ndarray:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(diameter, len(mask))) > 0


def largest_part(mask: np.ndarray) -> np.ndarray:
    count, parts, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return parts == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask


def brain_mask(image: np.ndarray, skull: float) -> np.ndarray:
    """The papers' skull stripping: Otsu's threshold, the holes filled, the largest part kept, and `skull` eroded."""
    # On the square root Otsu parts air from tissue; on the levels themselves it often parts brain from fat.
    tissue = cv2.threshold(cv2.convertScaleAbs(np.sqrt(image * np.float32(255))), 0, 1, cv2.THRESH_OTSU)[1]
    tissue = cv2.morphologyEx(tissue, cv2.MORPH_CLOSE, _disc(_GAPS, len(image)))
    return depth_in(largest_part(filled(tissue))) > skull * len(image)


def central_region(bright: np.ndarray, brain: np.ndarray, choice: RegionChoice) -> np.ndarray:
    """Of the bright regions in the brain that have a valid size, the largest, once each is discounted by its distance
    from the brain's middle. It is then opened. Empty where no region qualifies."""
    _, parts, stats, centres = cv2.connectedComponentsWithStats((bright & brain).view(np.uint8), connectivity=4)
    areas = stats[1:, cv2.CC_STAT_AREA] / brain.size
    valid = (areas >= choice.smallest) & (areas <= choice.largest)
    if not valid.any():
        return np.zeros_like(brain)
    middle = np.argwhere(brain).mean(0)[::-1]
    away = np.linalg.norm(centres[1:] - middle, axis=1) / len(brain)
    merit = np.where(valid, areas * np.exp(-((away / 0.25) ** 2)), -1)
    return largest_part(opened(parts == 1 + merit.argmax(), choice.opening))
