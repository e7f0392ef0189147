"""Blurring volumes as `scipy.ndimage` does, with OpenCV's far quicker filters. Results are float32."""

from collections.abc import Sequence

import cv2
import numpy as np

REACH = 2.5  # sigmas, at which a Gaussian is cut off
_ONE = np.ones(1)


def gaussian(volume: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    """`sigmas` are in voxels, along each axis."""
    return _filtered(volume, [cv2.getGaussianKernel(2 * int(REACH * sigma + 0.5) + 1, sigma) for sigma in sigmas])


def local_mean(volume: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """`widths` are odd numbers of voxels, along each axis."""
    return _filtered(volume, [np.full(width, 1 / width) for width in widths])


def _filtered(volume: np.ndarray, kernels: Sequence[np.ndarray]) -> np.ndarray:
    through, down, across = kernels
    result = np.empty(volume.shape, np.float32)
    for index, plane in enumerate(volume):
        result[index] = cv2.sepFilter2D(plane.astype(np.float32), -1, across, down, borderType=cv2.BORDER_REFLECT)
    for plane in result.swapaxes(0, 1):
        plane[:] = cv2.sepFilter2D(plane, -1, _ONE, through, borderType=cv2.BORDER_REFLECT)
    return result
