"""Fitting a model's confidence to people held out of its training."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax, logit

from tumordet.datasets.boxes import box_iou
from tumordet.datasets.labelled.labels import NO_TUMOR, LabelledScan, Truth
from tumordet.datasets.parallel import ordered_map
from tumordet.datasets.scan import Scan
from tumordet.detector.model import Reading, SliceModel
from tumordet.detector.settings import Calibration

_ON_A_LESION_FROM = 0.1  # IoU


def calibrate(model: SliceModel, scans: list[LabelledScan], classes: list[str]) -> Calibration:
    """`model` must be uncalibrated, so that its scores give back its logits."""

    def observe(labelled: LabelledScan) -> list[tuple[list[tuple[float, bool]], np.ndarray, str]]:
        scan, truths = labelled.load()
        readings = ((truth, model.read(scan.upright(truth.index), "evaluation")) for truth in truths)
        return [(_verdicts(scan, truth, seen), seen.probabilities[:-1], truth.label) for truth, seen in readings]

    slices = [observed for scan in ordered_map(observe, scans) for observed in scan]
    scores, right = np.array([verdict for verdicts, _, _ in slices for verdict in verdicts]).reshape(-1, 2).T
    slope, intercept = fit_sigmoid(logit(scores.clip(1e-7, 1 - 1e-7)), right > 0)
    typed = [(types, classes.index(label)) for _, types, label in slices if label in classes]
    logits = np.log(np.array([types for types, _ in typed]).reshape(-1, len(classes)).clip(1e-30))
    temperature = fit_temperature(logits, np.array([label for _, label in typed], int))
    return Calibration(slope=slope, intercept=intercept, temperature=temperature)


def _verdicts(scan: Scan, truth: Truth, reading: Reading) -> list[tuple[float, bool]]:
    """Each score, and whether there was a tumour to go with it."""
    if not (truth.regions and reading.detections):
        return [(1 - reading.probabilities[-1], truth.label != NO_TUMOR)]
    lesions = np.array([scan.turn.apply_box(region.box, scan.pixels.shape[1:]) for region in truth.regions])
    overlaps = box_iou(np.array([detection.box for detection in reading.detections]), lesions).max(1)
    return [(found.score, iou >= _ON_A_LESION_FROM) for found, iou in zip(reading.detections, overlaps, strict=True)]


def fit_sigmoid(evidence: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """Platt's slope and intercept. A weak prior keeps them near 1 and 0 where there are few mistakes to fit."""

    def cost(fit: np.ndarray) -> float:
        logits = np.exp(fit[0]) * evidence + fit[1]
        return -log_expit(np.where(right, logits, -logits)).sum() + 2 * fit[0] ** 2 + 0.25 * fit[1] ** 2

    log_slope, intercept = minimize(cost, np.zeros(2)).x
    return float(np.exp(log_slope)), float(intercept)


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """Errors come by person, so the few people held out may show none or many: the prior is firmer here."""

    def cost(fit: np.ndarray) -> float:
        return -log_softmax(logits / np.exp(fit[0]), 1)[np.arange(len(labels)), labels].sum() + 20 * fit[0] ** 2

    return float(np.exp(minimize(cost, np.zeros(1)).x[0])) if len(labels) else 1.0
