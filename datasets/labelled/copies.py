"""Finding slices that look alike, by their 64 x 64 thumbnails and their fingerprints."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

import cv2
import numpy as np

from tumordet.core.errors import InputError
from tumordet.datasets.labelled.fingerprints import BITS, SAME_WITHIN, fingerprint
from tumordet.datasets.labelled.labels import LabelledScan
from tumordet.datasets.labelled.memo import remembered
from tumordet.datasets.labelled.names import part_name, stem
from tumordet.datasets.scan import Scan

COPY = 0.98
SIDE = 64
LOOK = np.dtype([("thumbnail", np.uint8, (SIDE, SIDE)), ("print", np.uint8, BITS // 8)])
_BLOCK = 256
_MOST_LINKS = 16  # to earlier pictures: enough to tie a group together, and it bounds the pairs of a set of copies
_ROBOFLOW = re.compile(r"(.+?)\.rf\.[0-9a-z]+", re.IGNORECASE)
_CHANGE = r"(?:aug(?:ment(?:ed)?)?|[hv]?flip(?:ped|lr|ud)?|mirror(?:ed)?|rot(?:ated?)?)"
_AUGMENTED = re.compile(rf"^{_CHANGE}[0-9]*[ _-]|[ _-]{_CHANGE}(?![a-z]).*", re.IGNORECASE)


def look_of(scan: Scan) -> np.ndarray:
    """The LOOK of the middle slice, upright."""
    pixels = np.ascontiguousarray(scan.upright(len(scan) // 2).pixels, np.float32)
    small = cv2.resize(pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    small = ((small - small.min()) * (255 / max(float(np.ptp(small)), 1e-12))).round()
    return np.array((small, fingerprint(pixels)), LOOK)


def _looks_of_folder(scans: list[LabelledScan]) -> list[np.ndarray]:
    if not all(scan.files for scan in scans):  # made in memory, so there is nothing to remember them by
        return [look_of(scan.load()[0]) for scan in scans]
    found = remembered("looks", [scan.files for scan in scans], lambda at: look_of(scans[at].load()[0]))
    # A scan that cannot be read resembles nothing; whoever loads it next reports why.
    return [np.zeros((), LOOK) if isinstance(value, InputError) else value for value in found]


def looks_of(scans: Sequence[LabelledScan]) -> np.ndarray:
    """(N,) of LOOK, read once and then remembered."""
    folders = (list(group) for _, group in groupby(scans, lambda scan: scan.origin))
    return np.array([look for folder in folders for look in _looks_of_folder(folder)], LOOK)


def copies(looks: np.ndarray) -> list[tuple[float, int, int]]:
    """(correlation, earlier, later) for each pair of copies, the closest first.

    Fingerprints find the copies that were shifted or cropped, and estimate their correlation once aligned.
    """
    pairs = {(one, other): score for score, one, other in alike(looks["thumbnail"], COPY)}
    signs = np.unpackbits(looks["print"], axis=1).astype(np.float32) * 2 - 1
    signs[~looks["print"].any(1)] = 0
    for later, agreement in _with_earlier(signs):
        for one in _best(agreement, BITS - 2 * SAME_WITHIN, _MOST_LINKS).tolist():
            pairs.setdefault((one, later), round(math.sin(math.pi / 2 * agreement[one] / BITS), 4))
    return _closest_first([(score, *pair) for pair, score in pairs.items()])


def copies_by_name(scans: Sequence[LabelledScan]) -> Iterator[tuple[int, int]]:
    """(earlier, later) for scans that are named as augmented copies of one picture, which need not look alike.

    Roboflow writes the original's name before `.rf.`. Scripts add words such as `_aug2`, `_flip` or `_rot90`.
    """
    families: dict[tuple[str, ...], list[int]] = {}
    changed = set()
    for at, scan in enumerate(scans):
        name = stem(scan.source).casefold()
        if exported := _ROBOFLOW.match(name):
            key: tuple[str, ...] = (exported[1],)
        else:
            folders = PurePosixPath(scan.source.casefold()).parts[:-1]
            own = (folder for folder in folders if not part_name(folder) and not re.fullmatch(_CHANGE, folder))
            key = (scan.origin, *own, _AUGMENTED.sub("", name))
        families.setdefault(key, []).append(at)
        if key[-1] != name:
            changed.add(key)
    for key, (first, *others) in families.items():
        if key in changed:  # by themselves, train/1.png and test/1.png are two pictures
            yield from ((first, at) for at in others)


def _with_earlier(rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each row's index, and its dot products with the rows before it."""
    for start in range(0, len(rows), _BLOCK):
        for later, products in enumerate(rows[start : start + _BLOCK] @ rows[: start + _BLOCK].T, start):
            yield later, products[:later]


def _closest_first(pairs: list[tuple[float, int, int]]) -> list[tuple[float, int, int]]:
    return sorted(pairs, key=lambda pair: (-pair[0], *pair[1:]))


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
    coarse = np.vstack([_coarse(smalls[start : start + _BLOCK]) for start in starts] or [np.empty((0, 1))])
    pairs = []
    for later, bounds in _with_earlier(coarse):
        if len(candidates := _best(bounds, least - 1e-4, 4 * _MOST_LINKS)):
            units = _unit(smalls[[later, *candidates]])
            scores = units[1:] @ units[0]
            # Rounded, so that the last bits of one processor's arithmetic do not reorder the pairs.
            best = _best(scores, least, _MOST_LINKS)
            pairs += [(round(float(scores[at]), 4), int(candidates[at]), later) for at in best]
    return _closest_first(pairs)
