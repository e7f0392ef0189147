"""The paper's preprocessing. Its z-score is the network's first step, since CLAHE would undo an earlier one."""

import cv2
import numpy as np
from pydantic import Field

from tumordet.baselines.classifier import grey_levels
from tumordet.baselines.regions import brain_mask
from tumordet.core.settings import Section
from tumordet.proposals.enhancement import equalised


class Preprocessing(Section):
    skull: float = Field(0.05, ge=0, lt=0.5)  # the depth stripped from the head, as a share of the image's side
    sigma: float = Field(1.0, gt=0)
    clip_limit: float = Field(2.0, gt=0)

    def steps(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """The uint8 image after each step, by title."""
        stripped = image * brain_mask(image, self.skull)
        smooth = cv2.GaussianBlur(stripped, (3, 3), self.sigma)
        enhanced = grey_levels(equalised(smooth / np.float32(255), self.clip_limit))
        return {"Skull stripped": stripped, "Gaussian filter": smooth, "CLAHE": enhanced}

    def apply(self, image: np.ndarray) -> np.ndarray:
        return self.steps(image)["CLAHE"]
