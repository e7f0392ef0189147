"""The two-stage detector's settings that predicting needs. A model keeps them in its model.json."""

from typing import Literal

import numpy as np
from pydantic import Field

from tumordet.core.settings import Section
from tumordet.proposals.enhancement import enhance


class Enhancement(Section):
    enabled: bool = True
    reference_weight: float = Field(1.0, ge=0)  # of the CLAHE image, against the input's 1
    smoothness: float = Field(0.1, ge=0)  # the gradient penalty
    alpha: float = Field(0.9, gt=0, le=1)  # of the non-linear stretch
    clip_limit: float = Field(2.0, gt=0)

    def apply(self, image: np.ndarray) -> np.ndarray:
        if not self.enabled:
            return image
        return enhance(
            image,
            reference_weight=self.reference_weight,
            smoothness=self.smoothness,
            alpha=self.alpha,
            clip_limit=self.clip_limit,
        )


class Proposals(Section):
    edges: Literal["map", "image"] = "map"  # whose contours rank the pool: the learned tumour map's, or the slice's
    ranked: int = Field(10, gt=0)  # boxes that reach the refinement head
    kept: int = Field(10, gt=0)  # of those, the best by objectness that go on
    superpixels: bool = True  # false leaves only the boxes cut from the map
    edge_score: bool = True  # false ranks by overlap with the map alone


class Calibration(Section):
    """From the network's logits to probabilities. All but the weights are fitted on people held out of training."""

    peak_weight: float = 0.25  # in a box's evidence: of the tumour map's highest logit inside it
    slice_weight: float = 0.25  # and of the whole slice's logit
    slope: float = 1.0  # score = sigmoid(slope * evidence + intercept)
    intercept: float = 0.0
    further: float = 0.0  # added to the intercept for every box but a slice's best
    temperature: float = 1.0  # divides the types' logits


class Learned(Section):
    """What the labels could teach."""

    boxes: bool = True
    outlines: bool = True
    heads: bool = True  # to tell a head MRI from other pictures


class HeadCheck(Section):
    """When a slice is taken for an MRI of a head."""

    least_logit: float = 4.0  # training shows nearly e^4 heads for each other picture, so this is about even evidence
    bright_corners: float = 18.0  # what white upper corners take from the logit: photographs fill the frame


class Settings(Section):
    size: int
    trim_margins: bool = False  # how slices are cropped; training sets it, and a model without the key never had it
    enhancement: Enhancement
    proposals: Proposals
    learned: Learned = Learned()
    calibration: Calibration = Calibration()
    head_check: HeadCheck = HeadCheck()
