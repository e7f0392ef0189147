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
_BLOCK = 256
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


def _coarse(smalls: np.ndarray) -> np.ndarray:
    """16 x 16 block sums and the length of what they leave out. Their dot product bounds the correlation from above."""
    blocks = _unit(smalls).reshape(-1, SIDE // 4, 4, SIDE // 4, 4).sum((2, 4)).reshape(len(smalls), -1) / 4
    return np.column_stack([blocks, np.sqrt((1 - (blocks**2).sum(1)).clip(0)) * blocks.any(1)])


def _best(scores: np.ndarray, least: float, most: int) -> np.ndarray:
    close = np.flatnonzero(scores >= least)
    return close[np.argsort(-scores[close], kind="stable")[:most]]


def alike(smalls: np.ndarray, least: float) -> list[tuple[float, int, int]]:
    """(correlation, earlier, later) for pairs of thumbnails that correlate at `least`, the closest first."""
    starts = range(0, len(smalls), _BLOCK)
    coarse = np.vstack([_coarse(smalls[start : start + _BLOCK]) for start in starts] or [np.empty(0)])
    pairs = []
    for start in starts:
        for later, bounds in enumerate(coarse[start : start + _BLOCK] @ coarse[: start + _BLOCK].T, start):
            if len(candidates := _best(bounds[:later], least - 1e-4, 4 * _MOST_LINKS)):
                units = _unit(smalls[[later, *candidates]])
                scores = units[1:] @ units[0]
                # Rounded, so that the last bits of one processor's arithmetic do not reorder the pairs.
                best = _best(scores, least, _MOST_LINKS)
                pairs += [(round(float(scores[at]), 4), int(candidates[at]), later) for at in best]
    return sorted(pairs, key=lambda pair: (-pair[0], *pair[1:]))
