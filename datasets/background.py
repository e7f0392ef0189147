"""Making the background as dark as air, where padding or a z-score has put it elsewhere.

A model sees each slice scaled from its darkest to its brightest. Padding far below air squeezes the head into the
top of that range, and the zeros around a z-scored brain are brighter than half of the brain.
"""

from dataclasses import replace

import cv2
import numpy as np

from tumordet.core.messages.scans import ScanNote
from tumordet.datasets.head import percentiles, thumbnail
from tumordet.datasets.scan import Scan

SAMPLED_SLICES = 16
PADDING_FROM = 0.005  # of the pixels; padding is one value over an area
DARK = 0.1  # of the range from air to bright tissue


def with_dark_background(scan: Scan) -> Scan:
    """Changes the pixels in place, and notes it. Eight bits have no room for padding, and are left alone."""
    if scan.pixels.dtype == np.uint8:
        return scan
    notes = []
    sample = thumbnail(scan.pixels[:: max(1, len(scan) // SAMPLED_SLICES)])[0]  # a view, which follows each change
    if (bright := _bright_padding(sample)) is not None:
        _fill(scan.pixels, bright, min(sample.min(), 0))
        notes.append(ScanNote.PADDING(value=bright))
    if (air := _air_above_padding(sample)) is not None:
        notes.append(ScanNote.PADDING(value=float(sample.min())))
        np.maximum(scan.pixels, scan.pixels.dtype.type(air), out=scan.pixels)
    if _has_tissue_below_zero(sample):
        _fill(scan.pixels, 0, scan.pixels.min())
        notes.append(ScanNote.ZERO_BACKGROUND())
    return replace(scan, notes=(*scan.notes, *notes))


def is_hounsfield(plane: np.ndarray) -> bool:
    """A head CT is air near -1000 around soft tissue near 35, with fat below 0. MR padded with -1000 is not."""
    if plane.min() > -900:
        return False
    body = plane[plane >= -900]
    if np.mean((plane > -1100) & (plane < -900)) <= 0.15 or np.mean((plane > -100) & (plane < 100)) <= 0.1:
        return False
    return bool(np.mean((body > 15) & (body < 55)) > 0.5 or np.mean(body < -20) > 0.02)


def _fill(pixels: np.ndarray, value: float, background: float) -> None:
    for plane in pixels:
        plane[plane == value] = background


def _corners(sample: np.ndarray) -> np.ndarray:
    return sample[:, [0, 0, -1, -1], [0, -1, 0, -1]]


def _bright_padding(sample: np.ndarray) -> float | None:
    """A value in the corners that is far above all tissue, as -2000 is when it is stored without a sign."""
    highest = sample.max()
    if np.mean(_corners(sample) == highest) < 0.5 or not (rest := sample[sample < highest]).size:
        return None
    low, high = percentiles(rest, 3, 99.5)
    return float(highest) if highest - high > high - low > 0 else None


def _air_above_padding(sample: np.ndarray) -> float | None:
    """The level of air, where the lowest value covers an area and lies far below it."""
    padding = sample == sample.min()
    if not PADDING_FROM <= padding.mean() < 1:
        return None
    lowest, rest = float(sample.min()), sample[~padding]
    low, high = percentiles(rest, 3, 99.5)  # 3% allows for edges that resampling has blended with the padding
    if low - lowest <= DARK * (high - low):
        return None
    # Either air lies between the padding and the head, or the padding is too deep to be a brain's own background.
    grown = np.stack([cv2.dilate(plane.astype(np.uint8), np.ones((3, 3), np.uint8)) for plane in padding]) > 0
    rim, dark = sample[grown & ~padding], low + DARK * (high - low)
    has_air = bool(rim.size) and np.mean(rim <= dark) > 0.7 and np.mean(rest > dark) > 0.1 and low < high
    if lowest >= 0:
        return low if has_air and np.mean(rest > dark) > 0.2 and rest.min() - lowest > high / 10 else None
    is_deep = (low >= 0 and -lowest > high / 2) or min(low, 0) - lowest > 2 * (high - low) > 0
    return min(low, 0) if has_air or is_deep else None


def _has_tissue_below_zero(sample: np.ndarray) -> bool:
    if sample.min() >= 0 or np.mean(_corners(sample) == 0) < 0.5:
        return False
    rest = sample[sample != 0]
    low, high = percentiles(rest, 3, 99.5)
    is_centred = abs(rest.mean()) < 0.1 * rest.std()
    return bool(np.mean(rest < 0) > 0.2 and (is_centred or -low > DARK * high))  # and not just noise with a sign
