"""Fitting a model's confidence in whole volumes. It needs no torch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from tumordet.core.errors import UsageError
from tumordet.datasets.labelled.fingerprints import fingerprint, seen
from tumordet.datasets.labelled.labels import NO_TUMOR, LabelledScan
from tumordet.detector.model import (
    BUNDLED,
    FINDING_FROM,
    FINGERPRINTS,
    SliceModel,
    open_model,
    read_manifest,
    write_manifest,
)
from tumordet.detector.volume.calibration import UNCALIBRATED, VolumeCalibration, evidence
from tumordet.detector.volume.planes import StandardVolume
from tumordet.detector.volume.regions import find_regions
from tumordet.detector.volume.votes import read_planes
from tumordet.evaluation.volume_scores import union
from tumordet.training.calibration import log_loss

FEWEST = 5  # volumes with a tumour, and as many without
_ON_A_TUMOUR_FROM = 0.1  # of a region's voxels
_MISS_WEIGHT = 2.0  # against a false lesion's 1
_PRIOR = np.array([0.1, 2.0, 1.0, 0.1])  # how firmly each weight is held to an uncalibrated model's
_CLEARED = 0.9  # of the tumour-free volumes; in a small set, more would let the one worst volume decide
_MARGIN = 1.5  # for heads that are harder than those at hand
_CLEAR_BELOW = (0.1, 0.25)  # the range that the bar for an all-clear is kept in


@dataclass(frozen=True)
class Observation:
    """One volume's regions."""

    has_tumor: bool
    evidence: np.ndarray  # (regions, 4)
    on_a_tumor: np.ndarray  # (regions,)


def observe(model: SliceModel, labelled: LabelledScan, trained_on: np.ndarray | None) -> Observation | None:
    """None for a picture, for a tumour without a place, and for a volume that the model was trained on."""
    scan, labels = labelled.load()
    if len(scan) < 2 or not labels or any(one.label != NO_TUMOR and not one.regions for one in labels):
        return None
    if trained_on is not None:
        prints = np.array([fingerprint(scan.upright(one.index).pixels) for one in labels])
        if seen(prints, trained_on).mean() > 0.5:
            return None
    true = {
        one.index: scan.orientation.apply(union(one.regions, scan.pixels.shape[1:])) for one in labels if one.regions
    }
    volume = StandardVolume.of(scan)
    planes = read_planes(model, volume, lambda _share: None)
    regions, weights = find_regions(volume, planes), [plane.weight for plane in planes]
    shares = [
        sum(
            np.count_nonzero(mask & true[index])
            for index, mask in volume.upright_masks(one.block, one.window)
            if index in true
        )
        / np.count_nonzero(one.block)
        for one in regions
    ]
    rows = np.array([evidence(one.peak, one.ml, weights) for one in regions]).reshape(-1, 4)
    return Observation(bool(true), rows, np.array(shares) >= _ON_A_TUMOUR_FROM)


def fit_volumes(observations: list[Observation]) -> VolumeCalibration:
    """Logistic regression on the regions. Of those on one volume's tumour only the surest counts, since the rest are
    its fragments. The bar for an all-clear lies a little above what 90% of the tumour-free volumes reach."""
    healthy = [one for one in observations if not one.has_tumor]
    if min(len(healthy), len(observations) - len(healthy)) < FEWEST:
        raise UsageError(
            f"calibrating needs {FEWEST} volumes with a placed tumour and {FEWEST} without, none of them trained on;"
            f" these data have {len(observations) - len(healthy)} and {len(healthy)}"
        )
    true = [max(one.evidence[one.on_a_tumor], key=lambda row: row[1]) for one in observations if one.on_a_tumor.any()]
    rows = np.vstack([*true, *(one.evidence[~one.on_a_tumor] for one in observations)])
    right = np.arange(len(rows)) < len(true)
    usual = np.array([UNCALIBRATED.intercept, UNCALIBRATED.peak, UNCALIBRATED.size, UNCALIBRATED.planes])

    def cost(weights: np.ndarray) -> float:
        return np.where(right, _MISS_WEIGHT, 1) @ log_loss(rows @ weights, right) + _PRIOR @ (weights - usual) ** 2

    weights = minimize(cost, usual, bounds=[(None, None), (0.1, None), (0, None), (0, None)]).x.round(4).tolist()
    fitted = UNCALIBRATED.model_copy(update=dict(zip(("intercept", "peak", "size", "planes"), weights, strict=True)))
    strongest = [max(map(fitted.score, one.evidence), default=0) for one in healthy]
    strongest = [score for score in strongest if score < FINDING_FROM] or [0]  # no bar would clear the others
    bar = round(float(np.clip(np.quantile(strongest, _CLEARED) * _MARGIN, *_CLEAR_BELOW)), 4)
    return fitted.model_copy(update={"clear_below": bar, "scans": len(observations)})


def calibrate_volumes(
    folder: Path, scans: Iterable[LabelledScan], advance: Callable[[], None] = lambda: None
) -> VolumeCalibration:
    """Fit a model's confidence to labelled volumes, and keep it in the folder's model.json."""
    if folder.resolve() == BUNDLED.resolve():
        raise UsageError(f"the bundled model is not changed in place; copy {BUNDLED} and calibrate the copy")
    manifest = read_manifest(folder)
    model = open_model(folder, manifest)
    trained_on = np.load(folder / FINGERPRINTS) if FINGERPRINTS in manifest.files else None
    observations = []
    for labelled in scans:
        if observation := observe(model, labelled, trained_on):
            observations.append(observation)
        advance()
    fitted = fit_volumes(observations)
    write_manifest(folder, manifest.model_copy(update={"volumes": fitted}))
    return fitted
