"""A stand-in model for testing what surrounds the network, and synthetic heads for it to read."""

import cv2
import numpy as np

from tumordet.core.boxes import box_of
from tumordet.detector.model import Detection, SlicePrediction
from tumordet.detector.results import ModelInfo
from tumordet.detector.stages import Stage
from tumordet.detector.volume.calibration import VolumeCalibration

CLASSES = ["meningioma", "glioma", "pituitary"]
AS_SCORED = VolumeCalibration(intercept=0, peak=1, size=0, planes=0, clear_below=0.4)  # a region scores its peak


def head(rows=96, columns=80, lesions=((30, 25, 8),), seed=0):
    """A grey oval with bright discs at (row, column, radius): (uint8 pixels, bool mask)."""
    pixels = np.zeros((rows, columns), np.uint8)
    cv2.ellipse(pixels, (columns // 2, rows // 2), (int(columns * 0.44), int(rows * 0.44)), 0, 0, 360, 90, -1)
    pixels[pixels > 0] += np.random.default_rng(seed).integers(0, 12, np.count_nonzero(pixels), np.uint8)
    mask = np.zeros_like(pixels)
    for row, column, radius in lesions:
        cv2.circle(mask, (column, row), radius, 1, -1)
    pixels[mask > 0] = 240
    return pixels, mask > 0


class BrightSpots:
    """Calls whatever is twice as bright as the head a glioma."""

    def read(self, image, detail):
        pixels = np.asarray(image.pixels, np.float32)
        tissue = pixels[pixels > 0]
        bright = pixels > 2 * np.median(tissue) if tissue.size else pixels > 0
        count, labels = cv2.connectedComponents(np.ascontiguousarray(bright, np.uint8))
        types = np.array([0.02, 0.96, 0.02])
        detections = [Detection(box_of(labels == n), 0.98, types, labels == n) for n in range(1, count)]
        present = 0.98 if detections else 0.02
        probabilities = np.append(present * types, 1 - present)
        if detail == "findings":
            return SlicePrediction(probabilities, detections)
        boxes = [d.box for d in detections] + [(0, 0, pixels.shape[1], pixels.shape[0])]
        heat = cv2.GaussianBlur(bright.astype(np.float32), (0, 0), 4)
        stages = {"Proposals": Stage(pixels / max(pixels.max(), 1), labels, np.array(boxes, float))}
        return SlicePrediction(probabilities, detections, None, boxes, heat / max(heat.max(), 1e-6), stages)


def fake_detector():
    from tumordet.detector import Detector

    return Detector(
        BrightSpots(), ModelInfo(name="fake", kind="fake", classes=CLASSES, digest="0", tumordet="0"), AS_SCORED
    )
