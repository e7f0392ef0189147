"""Shape, intensity and texture features of a region: the paper's Table 2."""

import cv2
import numpy as np
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import regionprops

from tumordet.baselines.fuzzy_elm.preprocessing import Segmented
from tumordet.core.boxes import box_of

_TONES = 16
_DISTANCES = (1, 4)
_OF_SHAPE = ("area", "perimeter", "eccentricity", "solidity", "extent", "row", "off_midline")
_OF_INTENSITY = ("mean", "deviation", "skewness", "kurtosis", "energy", "entropy")
_OF_PAIRS = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation")
_OF_REGION = (
    *_OF_SHAPE,
    *_OF_INTENSITY,
    *(f"{name}_at_{distance}" for name in _OF_PAIRS for distance in _DISTANCES),
    "busyness",
    "strength",
)
NAMES = [f"{region}.{name}" for region in ("tumour", "brain") for name in _OF_REGION]


def extract_features(segmented: Segmented) -> np.ndarray:
    """One value for each of NAMES. Those of an empty region are 0."""
    regions = (segmented.tumour, segmented.clusters > 0)
    return np.concatenate([_of_region(segmented.enhanced, mask) for mask in regions]).astype(np.float32)


def _of_region(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    if not mask.any():
        return np.zeros(len(_OF_REGION))
    x0, y0, x1, y1 = map(int, box_of(mask))
    tones = ((image // (256 // _TONES) + 1) * mask)[y0:y1, x0:x1]
    return np.concatenate([shape(mask), intensity(image[mask]), co_occurrence(tones), tone_difference(tones)])


def shape(mask: np.ndarray) -> np.ndarray:
    """Lengths are shares of the image's side."""
    region, side = regionprops(mask.view(np.uint8))[0], len(mask)
    row, column = (np.array(region.centroid) + 0.5) / side
    sizes = [region.area / side**2, region.perimeter / side]
    return np.array([*sizes, region.eccentricity, region.solidity, region.extent, row, abs(column - 0.5)])


def intensity(pixels: np.ndarray) -> np.ndarray:
    counts = np.bincount(pixels)
    levels = np.flatnonzero(counts)
    shares = counts[levels] / len(pixels)
    mean = shares @ levels
    deviation = np.sqrt(shares @ (levels - mean) ** 2)
    scores = (levels - mean) / (deviation or 1)
    moments = [mean, deviation, shares @ scores**3, shares @ scores**4]
    return np.array([*moments, shares @ shares, -shares @ np.log2(shares)])


def co_occurrence(tones: np.ndarray) -> np.ndarray:
    """Over the pairs of pixels that both lie in the region, in four directions. Tone 0 is outside it."""
    pairs = graycomatrix(tones, _DISTANCES, np.arange(4) * np.pi / 4, _TONES + 1, symmetric=True)
    inside = pairs[1:, 1:].sum(3, keepdims=True)
    return np.concatenate([graycoprops(inside, name)[:, 0] for name in _OF_PAIRS])


def tone_difference(tones: np.ndarray) -> np.ndarray:
    """Busyness and strength, from Amadasun and King's neighbourhood grey-tone differences. Tone 0 is outside."""
    ring = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.float32)
    total, neighbours = (
        cv2.filter2D(plane.astype(np.float32), -1, ring, borderType=cv2.BORDER_CONSTANT) for plane in (tones, tones > 0)
    )
    counted = (tones > 0) & (neighbours > 0)
    own = tones[counted]
    counts = np.bincount(own)
    present = np.flatnonzero(counts)
    if len(present) < 2:
        return np.zeros(2)
    shares = counts[present] / len(own)
    differences = np.bincount(own, np.abs(own - total[counted] / neighbours[counted]))[present]
    weighted = present * shares
    spread = np.abs(weighted[:, None] - weighted).sum()
    steps = ((shares[:, None] + shares) * (present[:, None] - present) ** 2).sum()
    return np.array([shares @ differences / spread if spread > 1e-9 else 0, steps / (differences.sum() or np.inf)])
