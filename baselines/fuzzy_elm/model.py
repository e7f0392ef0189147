"""One slice: enhance, segment, describe, classify."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from tumordet.baselines import classifier
from tumordet.baselines.classifier import Classifier, ClassifierOutput
from tumordet.baselines.fuzzy_elm.features import NAMES, extract_features
from tumordet.baselines.fuzzy_elm.learners import Learner
from tumordet.baselines.fuzzy_elm.preprocessing import Segmentation
from tumordet.core.settings import Section
from tumordet.detector.model import Manifest

ARRAYS = "learner.safetensors"
_FARTHEST = 5  # standard deviations; busyness and strength are ratios, and have long tails


class Selection(Section):
    """The features that were kept, and their spread in training."""

    names: list[str]
    means: list[float]
    deviations: list[float]

    def apply(self, features: np.ndarray) -> np.ndarray:
        """From (N, NAMES) to standard scores."""
        scores = (features[:, [NAMES.index(name) for name in self.names]] - self.means) / self.deviations
        return np.ascontiguousarray(scores.clip(-_FARTHEST, _FARTHEST), np.float32)


class Settings(classifier.Settings):
    segmentation: Segmentation
    selection: Selection
    learner: Learner
    temperature: float


class FuzzyElm(Classifier):
    settings: Settings
    settings_type = Settings

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        super().__init__(manifest)
        self.score = self.settings.learner.open(safetensors.numpy.load_file(folder / ARRAYS))

    def classify(self, image: np.ndarray) -> ClassifierOutput:
        settings = self.settings
        segmented = settings.segmentation.apply(image)
        logits = self.score(settings.selection.apply(extract_features(segmented)[None]))[0] / settings.temperature
        steps = {
            "Input": image,
            "Enhanced": segmented.enhanced,
            "Fuzzy clusters": segmented.clusters * np.uint8(255 // settings.segmentation.clusters),
            "Tumour region": segmented.enhanced * segmented.tumour,
        }
        return ClassifierOutput(logits, steps, segmented.tumour)
