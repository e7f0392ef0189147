"""Contrast enhancement (Guan et al. 2021, section 3.1): optimal contrast, then a non-linear stretch."""

from functools import lru_cache

import cv2
import numpy as np

CLAHE_TILES = (8, 8)


def enhance(
    image: np.ndarray,
    *,
    reference_weight: float = 1.0,
    smoothness: float = 0.1,
    alpha: float = 0.9,
    clip_limit: float = 2.0,
) -> np.ndarray:
    """An (H, W) slice of values from 0 to 1, enhanced: float32 from 0 to 1. A lower `alpha` brightens more."""
    balanced = optimal_contrast(image, equalised(image, clip_limit), reference_weight, smoothness)
    return cv2.pow(balanced.clip(0, 1, out=balanced), alpha, dst=balanced)


def equalised(image: np.ndarray, clip_limit: float) -> np.ndarray:
    """The reference image: contrast-limited adaptive histogram equalisation (CLAHE), float32 from 0 to 1."""
    # A CLAHE object keeps its working arrays, so threads cannot share one.
    levels = cv2.createCLAHE(clip_limit, CLAHE_TILES).apply(cv2.convertScaleAbs(image, alpha=255))
    return levels * np.float32(1 / 255)


def optimal_contrast(
    image: np.ndarray, reference: np.ndarray, reference_weight: float, smoothness: float
) -> np.ndarray:
    """The E that minimises |E - image|^2 + reference_weight |E - reference|^2 + smoothness |grad E|^2.

    The gradient wraps round the borders, which makes the normal equations diagonal in the Fourier basis.
    """
    spectrum = cv2.dft(cv2.addWeighted(image, 1, reference, reference_weight, 0, dtype=cv2.CV_32F))
    spectrum *= _gains(image.shape, reference_weight, smoothness)
    return cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT)


@lru_cache(maxsize=8)
def _gains(shape: tuple[int, int], reference_weight: float, smoothness: float) -> np.ndarray:
    """One over the normal equations' eigenvalues, with the inverse transform's scale, in OpenCV's packed layout.

    That layout puts each coefficient's real and imaginary parts side by side. The first column, and the last when
    the width is even, are spectra of real sequences themselves, and are packed the same way downwards.
    """
    height, width = shape
    rows, columns = np.indices(shape)
    packed_downwards = (columns == 0) | ((columns == width - 1) & (width % 2 == 0))
    down = np.where(packed_downwards, (rows + 1) // 2, rows) / height
    across = (columns + 1) // 2 / width
    laplacian = 4 - 2 * np.cos(2 * np.pi * down) - 2 * np.cos(2 * np.pi * across)
    return (1 / (height * width * (1 + reference_weight + smoothness * laplacian))).astype(np.float32)
