"""Fitting a model's confidence to people held out of its training."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax, logit

from tumordet.core.boxes import box_iou
from tumordet.core.parallel import ordered_map
from tumordet.datasets.labelled.labels import NO_TUMOR, LabelledScan, SliceLabels
from tumordet.datasets.scan import Scan
from tumordet.detector.model import SliceModel, SlicePrediction
from tumordet.detector.two_stage.settings import Calibration

_ON_A_LESION_FROM = 0.1  # IoU
_USUAL_SLOPE = 1.25
_SHARES = np.array([1, 2]) / 3  # of slices without and with a tumour: a miss weighs as two false alarms

Verdict = tuple[float, bool, bool]  # a score, whether it is a further box's, and whether a tumour went with it


def calibrate(
    model: SliceModel, scans: list[LabelledScan], classes: list[str], before: Calibration | None = None
) -> Calibration:
    """`model` must be uncalibrated, so that its scores give back its logits. What these scans cannot teach is kept
    from `before`, the calibration of the model that it was fine-tuned from."""

    def observe(labelled: LabelledScan) -> list[tuple[list[Verdict], np.ndarray, str]]:
        scan, truths = labelled.load()
        predictions = ((truth, model.read(scan.upright(truth.index), "evaluation")) for truth in truths)
        return [(_verdicts(scan, truth, seen), seen.probabilities[:-1], truth.label) for truth, seen in predictions]

    slices = [observed for scan in ordered_map(observe, scans) for observed in scan]
    scores, further, right = np.array([one for verdicts, _, _ in slices for one in verdicts]).reshape(-1, 3).T
    typed = [(types, classes.index(label)) for _, types, label in slices if label in classes]
    logits = np.log(np.array([types for types, _ in typed]).reshape(-1, len(classes)).clip(1e-30))
    evidence, best = logit(scores.clip(1e-7, 1 - 1e-7)), further == 0
    slope, intercept = fit_presence(evidence[best], right[best] > 0)
    offset = fit_further(slope * evidence[~best] + intercept, right[~best] > 0)
    temperature = fit_temperature(logits, np.array([label for _, label in typed], int))
    if before and len(set(right[best])) < 2:
        slope, intercept, offset = before.slope, before.intercept, before.further
    if before and not typed:
        temperature = before.temperature
    return Calibration(slope=slope, intercept=intercept, further=offset, temperature=temperature)


def _verdicts(scan: Scan, truth: SliceLabels, prediction: SlicePrediction) -> list[Verdict]:
    """The best box answers for the slice. Each further one must lie on a lesion."""
    verdicts = [(1 - prediction.probabilities[-1], False, truth.label != NO_TUMOR)]
    if len(prediction.detections) > 1 and (truth.regions or truth.label == NO_TUMOR):
        lesions = np.array([scan.orientation.apply_box(region.box, scan.pixels.shape[1:]) for region in truth.regions])
        for found in prediction.detections[1:]:
            overlap = box_iou(np.array([found.box]), lesions.reshape(-1, 4)).max(initial=0)
            verdicts.append((found.score, True, overlap >= _ON_A_LESION_FROM))
    return verdicts


def fit_presence(evidence: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """Platt's slope and intercept for each slice's best box. The people held out make few mistakes, and a handful
    of doubtful labels would flatten the slope, so a prior holds it near what the development fold showed.

    Slices are weighed to a fixed share of tumours, so that the threshold does not follow what a set happens to hold.
    """
    counts = np.bincount(right, minlength=2)
    if not counts.all():  # only one answer was ever right, which says nothing of where the other begins
        return _USUAL_SLOPE, 0.0
    weights = (_SHARES * counts.sum() / counts).clip(0.2, 5)[right.astype(int)]

    def cost(fit: np.ndarray) -> float:
        logits = _USUAL_SLOPE * np.exp(fit[0]) * evidence + fit[1]
        return weights @ log_loss(logits, right) + 20 * fit[0] ** 2 + fit[1] ** 2

    log_slope, intercept = minimize(cost, np.zeros(2)).x.tolist()
    return _USUAL_SLOPE * float(np.exp(log_slope)), intercept


def fit_further(logits: np.ndarray, right: np.ndarray) -> float:
    """What to take from further boxes' logits. The prior is firm, since most sets label one lesion a slice at most."""
    offset = minimize(lambda fit: log_loss(logits + fit[0], right).sum() + 4 * fit[0] ** 2, np.zeros(1)).x[0]
    return min(float(offset), 0.0)


def log_loss(logits: np.ndarray, right: np.ndarray) -> np.ndarray:
    return -log_expit(np.where(right, logits, -logits))


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """Errors come by person, so the few people held out may show none or many: the prior is firmer here."""

    def cost(fit: np.ndarray) -> float:
        return -log_softmax(logits / np.exp(fit[0]), 1)[np.arange(len(labels)), labels].sum() + 20 * fit[0] ** 2

    return float(np.exp(minimize(cost, np.zeros(1)).x[0])) if len(labels) else 1.0
