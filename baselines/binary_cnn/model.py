"""One slice, made binary and classified. There is no outline, and no grade is worked out from a size."""

import numpy as np

from tumordet.baselines import classifier
from tumordet.baselines.binary_cnn.preprocessing import Preprocessing
from tumordet.baselines.classifier import ClassifierOutput, NetworkClassifier, run_network


class Settings(classifier.Settings):
    preprocessing: Preprocessing


class BinaryCnn(NetworkClassifier):
    settings: Settings
    settings_type = Settings

    def classify(self, image: np.ndarray) -> ClassifierOutput:
        steps = self.settings.preprocessing.steps(image)
        (logits,) = run_network(self.network, self.settings.preprocessing.strided(steps["Eroded and dilated"]))
        return ClassifierOutput(logits, {"Input": image, **steps})
