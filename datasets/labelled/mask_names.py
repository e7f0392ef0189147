"""Telling masks from scans, so that predicting on a labelled folder does not take its masks for patients."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tumordet.core.errors import InputError
from tumordet.datasets.labelled.discovery.pairing import MASKS, is_brain_mask, is_mask, may_be_mask

_FOLDERS = 3  # how many of the folders above a file may say that it is a mask


def is_mask_file(path: Path) -> bool:
    """Whether a file is named or filed as a mask, and looks like one. Only files with such a name are opened."""
    return path.name.lower().endswith(".seg.nrrd") or (
        is_named_as_mask(path.absolute().parts) and looks_like_mask(path)
    )


def is_named_as_mask(parts: Sequence[str]) -> bool:
    """`parts` are the folders above a file, and then its name."""
    name = "/".join(parts[-1 - _FOLDERS :])
    return name.lower().endswith(MASKS) and (is_mask(name) or is_brain_mask(parts[-1]) or may_be_mask(name))


def looks_like_mask(path: Path) -> bool:
    """Whether a file is blank or holds flat patches, where a scan has texture. False if it cannot be read."""
    from tumordet.datasets.labelled.masks.files import read_values
    from tumordet.datasets.labelled.masks.pictures import brightness

    try:
        planes = read_values(path).pixels
    except InputError:
        return False
    plane = planes[np.argmax([np.count_nonzero(plane != plane.flat[0]) for plane in planes])]
    drawn = plane != plane.flat[0]
    if not drawn.any():
        return True
    within = drawn[:, 1:] & drawn[:, :-1]
    steps = np.count_nonzero((plane[:, 1:] != plane[:, :-1]) & within)
    if steps <= 0.2 * within.sum() and len(np.unique(plane)) <= 16:
        return True
    # One bright patch on black, with edges that are blurred or ring as in a JPEG.
    levels = brightness(plane) / max(float(brightness(plane).max()), 1e-12)
    bright, middling = np.count_nonzero(levels >= 0.7), np.count_nonzero((levels > 0.15) & (levels < 0.7))
    is_patch = middling <= bright <= 0.25 * plane.size and drawn.sum() <= 20 * bright
    return bool(is_patch and np.median(levels[levels >= 0.7]) >= 0.9)
