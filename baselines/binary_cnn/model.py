"""One slice, made binary and classified. There is no outline, and no grade is worked out from a size."""

from pathlib import Path

import numpy as np

from tumordet.baselines import classifier
from tumordet.baselines.binary_cnn.images import Preprocessing
from tumordet.baselines.classifier import Classifier, Sight, run_network
from tumordet.detector.model import Manifest
from tumordet.detector.runtime import Graph


class Settings(classifier.Settings):
    preprocessing: Preprocessing


class BinaryCnn(Classifier):
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.settings = Settings.model_validate(manifest.settings)
        self.network = Graph(folder / "network.onnx")
        super().__init__(manifest, self.settings)

    def look(self, image: np.ndarray) -> Sight:
        steps = self.settings.preprocessing.steps(image)
        (logits,) = run_network(self.network, self.settings.preprocessing.strided(steps["Eroded and dilated"]))
        return Sight(logits, {"Input": image, **steps})
