"""One slice through both backbones. The paper's three tiers of confidence are those of every model here."""

import cv2
import numpy as np

from tumordet.baselines import classifier
from tumordet.baselines.classifier import NetworkClassifier, Sight, run_network
from tumordet.baselines.ensemble.images import Preprocessing
from tumordet.datasets.scan import Slice
from tumordet.detector.model import Reading
from tumordet.detector.stages import Stage


class Settings(classifier.Settings):
    preprocessing: Preprocessing


class Ensemble(NetworkClassifier):
    settings: Settings
    settings_type = Settings

    def look(self, image: np.ndarray) -> Sight:
        steps = self.settings.preprocessing.steps(image)
        logits, grad_cam = run_network(self.network, steps["CLAHE"])
        return Sight(logits, {"Input": image, **steps}, grad_cam=grad_cam)

    def pictures(self, sight: Sight, reading: Reading, image: Slice) -> dict[str, Stage]:
        assert sight.grad_cam is not None
        heat = cv2.resize(self.heat_of(sight.logits, sight.grad_cam), (self.size, self.size))
        return super().pictures(sight, reading, image) | {
            "Grad-CAM": Stage(sight.steps["Input"] / np.float32(255), heat=heat)
        }
