"""The paper's contrast step and segmentation."""

from typing import NamedTuple

import cv2
import numpy as np
from pydantic import Field

from tumordet.baselines.fuzzy import fuzzy_c_means
from tumordet.baselines.regions import RegionChoice, brain_mask, central_region


class Segmented(NamedTuple):
    enhanced: np.ndarray  # uint8
    clusters: np.ndarray  # 0 outside the brain, then from 1 by brightness
    tumour: np.ndarray  # bool; may be empty


def deviation_contrast(image: np.ndarray, window: int) -> np.ndarray:
    """The image, plus its absolute mean deviation, less its skewness, both over each pixel's neighbourhood; uint8."""

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (window, window))

    pixels = image.astype(np.float32)
    deviation = pixels - local(pixels)
    squares = deviation * deviation
    variance = np.maximum(local(squares), 1)
    skewness = local(squares * deviation) / (variance * np.sqrt(variance))
    return np.rint(pixels + local(np.abs(deviation)) - skewness).clip(0, 255).astype(np.uint8)


class Segmentation(RegionChoice):
    window: int = Field(7, ge=3)  # of the contrast step, in pixels
    clusters: int = Field(4, ge=2, le=16)
    fuzziness: float = Field(2.0, gt=1)
    hesitancy: float = Field(2.0, ge=0)  # Sugeno's lambda; 0 is plain fuzzy c-means

    def apply(self, image: np.ndarray) -> Segmented:
        enhanced, brain = deviation_contrast(image, self.window), brain_mask(image, self.skull)
        if not brain.any():
            return Segmented(enhanced, np.zeros_like(image), brain)
        memberships = fuzzy_c_means(enhanced[brain], self.clusters, fuzziness=self.fuzziness, hesitancy=self.hesitancy)
        clusters = (memberships.argmax(0) + 1).astype(np.uint8)[enhanced] * brain
        return Segmented(enhanced, clusters, central_region(clusters == self.clusters, brain, self))
