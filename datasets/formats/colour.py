"""Telling a photograph from an MRI by its colours, before they are thrown away.

An MRI is grey. A tint gives each brightness one colour, and arrows, text and outlines cover little of the picture.
In a photograph, things that are equally bright differ in colour over most of it.
"""

import cv2
import numpy as np

from tumordet.core.messages import Message
from tumordet.core.messages.scans import NotMri

_SIDE = 96  # of the thumbnail, whose averaging removes a JPEG's chroma noise
_LIT_FROM = 25  # of 255
_BAND = 16  # levels of brightness that share one tint
_SCATTERED_FROM = 4.0
_VIVID_FROM, _VIVID_SCATTERED_FROM = 0.5, 2.0


def not_mri(rgb: np.ndarray) -> Message | None:
    """`Scan.not_mri` for (rows, columns, 3 or 4) of any depth."""
    scatter, saturation = measure_colour(rgb)
    is_photograph = scatter >= (_VIVID_SCATTERED_FROM if saturation >= _VIVID_FROM else _SCATTERED_FROM)
    return NotMri.COLOURS() if is_photograph else None


def measure_colour(rgb: np.ndarray) -> tuple[float, float]:
    """For the typical lit pixel: how far its colour is from the tint of its brightness, of 255, and its saturation."""
    stride = max(1, max(rgb.shape[:2]) // (2 * _SIDE))
    sample = rgb[::stride, ::stride, :3]
    if (sample[..., :2] == sample[..., 1:]).all():
        return 0.0, 0.0
    small = cv2.resize(
        np.nan_to_num(sample.astype(np.float32), posinf=0, neginf=0), (_SIDE, _SIDE), None, 0, 0, cv2.INTER_AREA
    )
    small -= min(small.min(), 0)
    colours = small.reshape(-1, 3) * (255 / (small.max() or 1))
    colours = colours[colours.max(1) >= _LIT_FROM]
    if not len(colours):
        return 0.0, 0.0
    brightness = colours.mean(1)
    chroma = colours - brightness[:, None]
    bands = brightness // _BAND
    tints = np.array([np.median(np.c_[brightness, chroma][bands == band], 0) for band in np.unique(bands)])
    tinted = np.column_stack([np.interp(brightness, tints[:, 0], tint) for tint in tints.T[1:]])
    scatter = np.median(np.linalg.norm(chroma - tinted, axis=1))
    return float(scatter), float(np.median(np.ptp(colours, axis=1) / colours.max(1)))
