"""From a region of the probability map to the chance that it is a tumour."""

import numpy as np
from pydantic import Field

from tumordet.core.settings import Section

_SURE = 0.9995  # a peak nearer to 1 says no more
_COUNTED_ML = (0.01, 100.0)  # nor does a size beyond these


class VolumeCalibration(Section):
    """A region's score is the sigmoid of its `evidence`, weighted by these. `tumordet calibrate` fits them."""

    intercept: float
    peak: float
    size: float
    planes: float
    clear_below: float = Field(gt=0, le=0.4)  # a scan is cleared only if no region reaches this score
    scans: int = 0  # that it was fitted on

    def score(self, evidence: np.ndarray) -> float:
        logit = evidence @ (self.intercept, self.peak, self.size, self.planes)
        return float((1 + np.tanh(logit / 2)) / 2)


# For a model that has none. Its scores are for a picture that someone chose; any one slice of a whole head is some
# nine times less likely to show a tumour, and three planes that agree win most of that back.
UNCALIBRATED = VolumeCalibration(intercept=-2.2, peak=1, size=0, planes=2.7, clear_below=0.2)


def evidence(peak: float, ml: float, weights: list[float]) -> np.ndarray:
    """1; the logit of the map's peak; the logarithm of the size in ml; the share of the vote outside the main plane."""
    peak = min(max(peak, 1 - _SURE), _SURE)
    others = 1 - max(weights)
    return np.array([1, np.log(peak / (1 - peak)), np.log(np.clip(ml, *_COUNTED_ML)), others])
