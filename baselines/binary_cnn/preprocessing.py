"""The paper's first phase: from a grey image to a cleaned binary one."""

import cv2
import numpy as np
from pydantic import Field

from tumordet.core.settings import Section

SIDE = 600


def wiener(image: np.ndarray, window: int) -> np.ndarray:
    """The paper's equations 1 to 3, which are MATLAB's wiener2: the noise is the mean of the local variances."""
    pixels = image.astype(np.float32)
    mean, square = (cv2.blur(x, (window, window), borderType=cv2.BORDER_CONSTANT) for x in (pixels, pixels * pixels))
    variance = square - mean * mean
    noise = max(float(variance.mean()), 1e-6)
    return mean + (1 - noise / np.maximum(variance, noise)) * (pixels - mean)


def erode_and_dilate(binary: np.ndarray, side: int) -> np.ndarray:
    """Keep the pixels that a square of ones covers."""
    square, anchor = np.ones((side, side), np.uint8), side // 2
    eroded = cv2.erode(binary, square, anchor=(anchor, anchor), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    # An even square has no middle. Without the mirrored anchor, every region would move by a pixel.
    return cv2.dilate(eroded, square, anchor=(side - 1 - anchor,) * 2)


class Preprocessing(Section):
    """Lengths are in pixels of the 600 x 600 image."""

    wiener: int = Field(5, ge=1, le=SIDE)
    neighbourhood: int = Field(151, ge=3, le=SIDE)
    constant: float = -5.0  # the threshold is the neighbourhood's mean less this, in grey levels
    element: int = Field(22, ge=1, le=SIDE)
    stride: int = Field(5, ge=1, le=25)  # the network reads every such row and column

    def steps(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """The uint8 image after each step, by title."""
        filtered = wiener(cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT), self.wiener)
        threshold = cv2.blur(filtered, (self.neighbourhood,) * 2) - self.constant
        binary = (filtered > threshold) * np.uint8(255)
        return {
            "Wiener filter": cv2.convertScaleAbs(filtered),
            "Adaptive threshold": binary,
            "Eroded and dilated": erode_and_dilate(binary, self.element),
        }

    def strided(self, binary: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(binary[:: self.stride, :: self.stride])

    def apply(self, image: np.ndarray) -> np.ndarray:
        return self.strided(self.steps(image)["Eroded and dilated"])
