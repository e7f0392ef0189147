"""One slice through both backbones. The paper's three tiers of confidence are those of every model here."""

from pathlib import Path

import cv2
import numpy as np

from tumordet.baselines import classifier
from tumordet.baselines.classifier import Classifier, Sight, run_network
from tumordet.baselines.ensemble.images import Preprocessing
from tumordet.datasets.scan import Slice
from tumordet.detector.model import Manifest, Reading, Stage
from tumordet.detector.runtime import Graph


class Settings(classifier.Settings):
    preprocessing: Preprocessing


class Ensemble(Classifier):
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.settings = Settings.model_validate(manifest.settings)
        self.network = Graph(folder / "network.onnx")
        super().__init__(manifest, self.settings)

    def look(self, image: np.ndarray) -> Sight:
        steps = self.settings.preprocessing.steps(image)
        logits, grad_cam = run_network(self.network, steps["CLAHE"])
        return Sight(logits, {"Input": image, **steps}, grad_cam=grad_cam)

    def pictures(self, sight: Sight, reading: Reading, image: Slice) -> dict[str, Stage]:
        assert sight.grad_cam is not None
        heat = cv2.resize(self.heat_of(sight.logits, sight.grad_cam), (self.size, self.size))
        return super().pictures(sight, reading, image) | {"Grad-CAM": Stage(heat)}
