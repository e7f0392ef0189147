"""The detector as Python users see it."""

from tumordet.detector.predictor import Predictor


class Detector(Predictor):
    """Finds tumours in scans. Safe to share between threads.

    >>> result = Detector.load().predict("scan.png")
    """
