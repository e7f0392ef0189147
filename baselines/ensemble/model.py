"""One slice through both backbones. The paper's three tiers of confidence are those of every model here."""

import cv2
import numpy as np

from tumordet.baselines import classifier
from tumordet.baselines.classifier import ClassifierOutput, NetworkClassifier, run_network
from tumordet.baselines.ensemble.preprocessing import Preprocessing
from tumordet.datasets.scan import Slice
from tumordet.detector.model import SlicePrediction
from tumordet.detector.stages import Stage


class Settings(classifier.Settings):
    preprocessing: Preprocessing


class Ensemble(NetworkClassifier):
    settings: Settings
    settings_type = Settings

    def classify(self, image: np.ndarray) -> ClassifierOutput:
        steps = self.settings.preprocessing.steps(image)
        logits, grad_cam = run_network(self.network, steps["CLAHE"])
        return ClassifierOutput(logits, {"Input": image, **steps}, grad_cam=grad_cam)

    def stages(self, output: ClassifierOutput, prediction: SlicePrediction, image: Slice) -> dict[str, Stage]:
        assert output.grad_cam is not None
        heat = cv2.resize(self.heat_map(output.logits, output.grad_cam), (self.size, self.size))
        return super().stages(output, prediction, image) | {
            "Grad-CAM": Stage(output.steps["Input"] / np.float32(255), heat=heat)
        }
