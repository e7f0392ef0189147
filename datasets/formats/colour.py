"""Telling a photograph from an MRI by its colours, before they are thrown away.

An MRI is grey. A tint gives each brightness one colour, and arrows, text and outlines cover little of the picture.
In a photograph, things that are equally bright differ in colour over most of it.
"""

import cv2
import numpy as np

from tumordet.core.messages import Message
from tumordet.core.messages.scans import NotMri

_SIDE = 40  # of the thumbnail, whose averaging removes a JPEG's chroma noise
_LIT_FROM, _WHITE_FROM = 25, 245  # of 255; black and white surroundings say nothing
_BAND = 16  # levels of brightness that share one tint
_FAINT_BELOW, _VIVID_FROM = 0.1, 0.55  # saturations
# The scatter that marks a photograph. It is least for vivid reds, as of a retina, and most where colour is faint.
_SCATTER_IF_RED, _SCATTER, _SCATTER_IF_FAINT = 2.5, 3.5, 5.0


def not_mri(rgb: np.ndarray) -> Message | None:
    """`Scan.not_mri` for (rows, columns, 3 or 4) of any depth."""
    small = _thumbnail(rgb)
    if small is None or not (lit := (small.max(2) >= _LIT_FROM) & (small.min(2) < _WHITE_FROM)).any():
        return None
    colours = small[lit]
    saturation = np.median(np.ptp(colours, axis=1) / colours.max(1))
    is_red = saturation >= _VIVID_FROM and np.median(colours[:, 0] / colours.max(1)) == 1
    least = _SCATTER_IF_RED if is_red else _SCATTER_IF_FAINT if saturation < _FAINT_BELOW else _SCATTER
    return NotMri.COLOURS() if _scatter(colours, np.argwhere(lit)) >= least else None


def _thumbnail(rgb: np.ndarray) -> np.ndarray | None:
    """From 0 to 255; None for a grey picture."""
    stride = max(1, max(rgb.shape[:2]) // (4 * _SIDE))
    sample = rgb[::stride, ::stride, :3]
    if (sample[..., :2] == sample[..., 1:]).all():
        return None
    real = np.nan_to_num(sample.astype(np.float32), posinf=0, neginf=0)
    small = cv2.resize(real, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    small = small - min(float(small.min()), 0)
    return small * (255 / (small.max() or 1))


def _scatter(colours: np.ndarray, places: np.ndarray) -> float:
    """How far the typical pixel's colour is from the tint of its brightness."""
    brightness = colours.mean(1)
    chroma = colours - brightness[:, None]
    bands = brightness // _BAND
    tints = np.array([np.median(np.c_[brightness, chroma][bands == band], 0) for band in np.unique(bands)])
    untinted = chroma - np.column_stack([np.interp(brightness, tints[:, 0], tint) for tint in tints.T[1:]])
    # A phone's picture of a screen has a cast that drifts evenly from one side to the other.
    plane = np.c_[places, np.ones(len(places))]
    drift = plane @ np.linalg.lstsq(plane, untinted)[0]
    return float(min(np.median(np.linalg.norm(rest, axis=1)) for rest in (untinted, untinted - drift)))
