"""Finding slices that look alike, by the correlation of their 64 x 64 thumbnails."""

from collections.abc import Sequence
from itertools import groupby

import cv2
import numpy as np

from tumordet.datasets.labelled.labels import LabelledScan
from tumordet.datasets.labelled.memo import remembered
from tumordet.datasets.scan import Scan

COPY = 0.98
SIDE = 64
_BLOCK = 1024
_MOST_LINKS = 16  # to earlier pictures: enough to tie a group together, and it bounds the pairs of a set of copies


def thumbnail(scan: Scan) -> np.ndarray:
    """The middle slice, upright, as (64, 64) uint8."""
    pixels = np.ascontiguousarray(scan.upright(len(scan) // 2).pixels, np.float32)
    small = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return ((small - small.min()) * (255 / max(float(np.ptp(small)), 1e-12))).round().astype(np.uint8)


def _thumbnails_of_folder(scans: list[LabelledScan]) -> list[np.ndarray]:
    found = remembered("thumbnails", [scan.files for scan in scans], lambda at: thumbnail(scans[at].load()[0]))
    # A scan that cannot be read resembles nothing; whoever loads it next reports why.
    return [value if isinstance(value, np.ndarray) else np.zeros((SIDE, SIDE), np.uint8) for value in found]


def thumbnails(scans: Sequence[LabelledScan]) -> np.ndarray:
    """(N, 64, 64) uint8, read once and then remembered."""
    folders = (list(group) for _, group in groupby(scans, lambda scan: scan.origin))
    return np.array([small for folder in folders for small in _thumbnails_of_folder(folder)], np.uint8)


def _unit(smalls: np.ndarray) -> np.ndarray:
    rows = smalls.reshape(len(smalls), -1).astype(np.float32)
    rows -= rows.mean(1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def alike(smalls: np.ndarray, least: float) -> list[tuple[float, int, int]]:
    """(correlation, earlier, later) for pairs of thumbnails that correlate at `least`, the closest first."""
    pairs = []
    for start in range(0, len(smalls), _BLOCK):
        block = _unit(smalls[start : start + _BLOCK])
        scores = np.hstack([block @ _unit(smalls[at : at + _BLOCK]).T for at in range(0, start + 1, _BLOCK)])
        for later, row in enumerate(scores, start):
            close = np.flatnonzero(row[:later] >= least)
            closest = close[np.argsort(-row[close], kind="stable")[:_MOST_LINKS]]
            # Rounded, so that the last bits of one processor's arithmetic do not reorder the pairs.
            pairs += [(round(float(row[earlier]), 4), int(earlier), later) for earlier in closest]
    return sorted(pairs, key=lambda pair: (-pair[0], *pair[1:]))
