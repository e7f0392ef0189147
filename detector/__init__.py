"""The network, its training, prediction, the result format and the bundled model."""

from tumordet.detector.predictor import Detector

__all__ = ["Detector"]
