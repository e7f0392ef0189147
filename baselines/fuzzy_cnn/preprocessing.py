"""The paper's preprocessing, and its Algorithm 1: fuzzy tumour extraction."""

import cv2
import numpy as np
from pydantic import Field

from tumordet.baselines.classifier import grey_levels
from tumordet.baselines.fuzzy import fuzzy_c_means
from tumordet.baselines.regions import RegionChoice, brain_mask, central_region
from tumordet.core.settings import Section
from tumordet.proposals.enhancement import equalised


class Preprocessing(Section):
    clip_limit: float = Field(2.0, gt=0)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """A 3 x 3 median filter, then CLAHE; uint8."""
        return grey_levels(equalised(cv2.medianBlur(image, 3) / np.float32(255), self.clip_limit))


class Segmentation(RegionChoice):
    clusters: int = Field(3, ge=2, le=16)
    fuzziness: float = Field(2.0, gt=1)
    membership: float = Field(0.42, gt=0, lt=1)  # of the brightest cluster, above which a pixel may be tumour

    def apply(self, image: np.ndarray) -> np.ndarray:
        """The tumour mask of a preprocessed image."""
        brightest = fuzzy_c_means(image, self.clusters, fuzziness=self.fuzziness)[-1]
        return central_region((brightest > self.membership)[image], brain_mask(image, self.skull), self)
