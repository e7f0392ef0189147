"""The noise floor, from what benchmarks/noise_floor.py measures for the bundled model, and which lesions are faint."""

import numpy as np

from tumordet.datasets.head import head_mask
from tumordet.reporting.follow_up.results import NoiseFloor

NOISE_FLOOR = NoiseFloor(percent=25, ml=0.3, faint_percent=75)
FAINT_BELOW = 1.15  # times the head's usual brightness


def contrast(pixels: np.ndarray, lesion: np.ndarray) -> float:
    """How bright a lesion's brighter quarter is, against the median of the head in its largest slice."""
    plane = pixels[lesion.sum((1, 2)).argmax()].astype(np.float32)
    head = head_mask(plane)
    usual = np.median(plane[head] if head.any() else plane) - plane.min()
    return float((np.percentile(pixels[lesion], 75) - plane.min()) / max(usual, 1e-9))
