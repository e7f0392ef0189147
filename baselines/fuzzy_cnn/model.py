"""One slice through both branches, which meet in the explanation."""

import cv2
import numpy as np

from tumordet.baselines import classifier
from tumordet.baselines.classifier import ClassifierOutput, NetworkClassifier, run_network
from tumordet.baselines.fuzzy_cnn.preprocessing import Preprocessing, Segmentation
from tumordet.datasets.scan import Slice
from tumordet.detector.model import SlicePrediction
from tumordet.detector.stages import Stage
from tumordet.reporting.wording import label_words, percent


class Settings(classifier.Settings):
    preprocessing: Preprocessing
    segmentation: Segmentation


class FuzzyCnn(NetworkClassifier):
    settings: Settings
    settings_type = Settings

    def classify(self, image: np.ndarray) -> ClassifierOutput:
        enhanced = self.settings.preprocessing.apply(image)
        logits, grad_cam = run_network(self.network, enhanced)
        return ClassifierOutput(logits, {"Input": enhanced}, self.settings.segmentation.apply(enhanced), grad_cam)

    def stages(self, output: ClassifierOutput, prediction: SlicePrediction, image: Slice) -> dict[str, Stage]:
        """The paper's four panels. The mask hides any heat elsewhere, so the reading's own heat is left whole."""
        assert output.mask is not None and output.grad_cam is not None
        grey = output.steps["Input"] / np.float32(255)
        heat = cv2.resize(self.heat_map(output.logits, output.grad_cam), grey.shape) * output.mask
        title = f"Overlay: {label_words(self.names[prediction.probabilities.argmax()])}"
        title += f" {percent(prediction.probabilities.max())}"
        if prediction.detections and (found := prediction.detections[0].mask) is not None:
            area = found.sum()
            title += f", {area * np.prod(image.spacing):,.0f} mm²" if image.spacing else f", {area:,} pixels"
        return {
            "Input": Stage(grey),
            "Fuzzy mask": Stage(output.mask.astype(np.float32)),
            "Grad-CAM in the mask": Stage(np.zeros_like(grey), heat=heat),
            title: Stage(grey, regions=output.mask.view(np.uint8), heat=heat),
        }
