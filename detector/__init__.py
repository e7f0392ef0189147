"""Predicting one scan: the detector, the result format, the model folder and the bundled model."""

from tumordet.detector.api import Detector

__all__ = ["Detector"]
