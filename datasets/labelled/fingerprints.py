"""Coarse fingerprints, by which a model recognises its training slices.

A fingerprint is the signs of 256 fixed random projections of a slice's detail: 32 bytes, against the 4,096 values
that they summarise. The share of bits in which two differ estimates the angle between the two slices' detail.
"""

import hashlib
from functools import cache

import cv2
import numpy as np

BITS = 256
SAME_WITHIN = 40  # differing bits
_SIDE = 64


@cache
def _projections() -> np.ndarray:
    """(BITS, _SIDE ** 2) of +1 and -1, from a hash, since NumPy does not promise to keep its random streams."""
    stream = hashlib.shake_128(b"tumordet fingerprint 1").digest(BITS * _SIDE**2 // 8)
    return np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(BITS, -1).astype(np.float32) * 2 - 1


def _framed(pixels: np.ndarray) -> np.ndarray:
    """The head, scaled to 0..1 and placed by its centre and spread, so that margins and size do not count."""
    side = 3 * _SIDE
    plane = np.ascontiguousarray(pixels, np.float32)
    small: np.ndarray = cv2.resize(plane, (side, side), interpolation=cv2.INTER_AREA)
    small -= small.min()
    small /= max(float(np.percentile(small[::2, ::2], 99)), 1e-12)
    moments = cv2.moments(((small - 0.1) / 0.1).clip(0, 1))
    if not moments["m00"]:
        return np.zeros((_SIDE, _SIDE), np.float32)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    step = 4.2 * np.sqrt(np.array([moments["mu20"], moments["mu02"]]).clip(0) / moments["m00"]) / side
    placing = np.column_stack([np.diag(step), centre - step * (side - 1) / 2])
    head = cv2.warpAffine(small.clip(0, 1), placing, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(head, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def fingerprint(upright_pixels: np.ndarray) -> np.ndarray:
    """A slice's fingerprint, as 32 uint8."""
    head = cv2.GaussianBlur(_framed(upright_pixels), (0, 0), 0.8)
    detail = head - cv2.GaussianBlur(head, (0, 0), 1.5)
    # Evening out the contrast stops the bright scalp, which all heads share, from deciding the bits.
    detail /= np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 2)) + 0.005
    # Not `@`, which wakes BLAS's threads. They would spin on the cores that other slices need.
    return np.packbits(np.vecdot(_projections(), detail.ravel()) > 0)


def seen(prints: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each of (N, 32) `prints`, whether one of (M, 32) `known` is of the same slice."""
    ours, theirs = (np.ascontiguousarray(rows, np.uint8).reshape(-1, BITS // 8) for rows in (prints, known))
    columns = np.ascontiguousarray(theirs.view(np.uint64).T)
    distances = (np.bitwise_count(row[:, None] ^ columns).sum(0, dtype=np.int16) for row in ours.view(np.uint64))
    return np.array([(bits <= SAME_WITHIN).any() for bits in distances], bool)
