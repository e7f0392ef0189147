"""Predicting with a baseline: each classifies the whole slice, and some also outline."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tumordet.core.boxes import box_of
from tumordet.core.settings import Section
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.prepare import prepare
from tumordet.datasets.scan import Slice
from tumordet.detector.model import FINDING_FROM, Detail, Detection, Manifest, SlicePrediction
from tumordet.detector.runtime import Graph
from tumordet.detector.stages import Stage
from tumordet.detector.two_stage.detections import softmax

BLANK = "this slice is blank"


class Settings(Section):
    """Each baseline extends this with its preprocessing."""

    size: int
    labels: list[str]  # of the logits: those that training saw, in the order of the classes, and no_tumor last


@dataclass(frozen=True)
class ClassifierOutput:
    """What a baseline makes of the prepared square."""

    logits: np.ndarray  # (labels,)
    steps: dict[str, np.ndarray]  # uint8 images on the way, by title
    mask: np.ndarray | None = None  # bool, covering the square
    grad_cam: np.ndarray | None = None  # (labels, rows, columns), covering the square, before its ReLU


def grey_levels(image: np.ndarray) -> np.ndarray:
    """Convert values from 0 to 1 to uint8, rounding as the cache of training examples does."""
    return np.rint(image * 255).astype(np.uint8)


def run_network(network: Graph, image: np.ndarray) -> list[np.ndarray]:
    """Run a network on one uint8 image, and return its outputs without their batch axis."""
    return [output[0].copy() for output in network(image[None, None] / np.float32(255))]


class Classifier(ABC):
    settings_type: type[Settings]

    def __init__(self, manifest: Manifest) -> None:
        self.settings = self.settings_type.model_validate(manifest.settings)
        self.size, self.labels = self.settings.size, self.settings.labels
        self.names = [*manifest.classes, NO_TUMOR]

    @abstractmethod
    def classify(self, image: np.ndarray) -> ClassifierOutput:
        """Classify the prepared square, which is given as uint8."""

    def stages(self, output: ClassifierOutput, prediction: SlicePrediction, image: Slice) -> dict[str, Stage]:
        return {title: Stage(step / np.float32(255)) for title, step in output.steps.items()}

    def heat_map(self, logits: np.ndarray, grad_cam: np.ndarray) -> np.ndarray:
        """Grad-CAM for the likeliest tumour type, from 0 to 1."""
        types = len(self.labels) - (NO_TUMOR in self.labels)
        heat = np.maximum(grad_cam[logits[:types].argmax()], 0)
        return heat / max(heat.max(), 1e-12)

    def read(self, image: Slice, detail: Detail) -> SlicePrediction:
        prepared = prepare(image, self.size)
        output = self.classify(grey_levels(prepared.image))
        probabilities = np.zeros(len(self.names))
        probabilities[[self.names.index(label) for label in self.labels]] = softmax(output.logits)
        score, detections, heat = min(float(probabilities[:-1].sum()), 1.0), [], None
        if output.mask is not None and score >= FINDING_FROM:
            mask = prepared.plane_to_slice(output.mask.astype(np.float32)) >= 0.5
            if mask.any():
                detections = [Detection(box_of(mask), score, probabilities[:-1] / score, mask)]
        if output.grad_cam is not None and detail != "findings":
            heat = prepared.plane_to_slice(self.heat_map(output.logits, output.grad_cam))
            heat /= max(heat.max(), 1e-12)
        prediction = SlicePrediction(probabilities, detections, None if prepared.image.any() else BLANK, heat=heat)
        return (
            replace(prediction, stages=self.stages(output, prediction, image)) if detail == "pictures" else prediction
        )


class NetworkClassifier(Classifier):
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        super().__init__(manifest)
        self.network = Graph(folder / "network.onnx")
