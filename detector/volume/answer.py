"""From the planes' votes to a volume's lesions, its slices' findings, and one answer."""

from dataclasses import dataclass

import numpy as np

from tumordet.core.boxes import box_of
from tumordet.core.messages.answers import AnswerNote
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.scan import Scan
from tumordet.detector.model import FINDING_FROM, Detection
from tumordet.detector.results import (
    HIGH_FROM,
    INDETERMINATE,
    MODERATE_FROM,
    Finding,
    ModelInfo,
    ScanResult,
    SliceResult,
)
from tumordet.detector.slice_answer import decide, finding_of, named
from tumordet.detector.volume.calibration import VolumeCalibration, evidence
from tumordet.detector.volume.lesions import lesion_of
from tumordet.detector.volume.planes import StandardVolume
from tumordet.detector.volume.regions import Region, find_regions, smoothing
from tumordet.detector.volume.sizes import Ruler
from tumordet.detector.volume.votes import Plane

_UNJUDGED_MATTERS_FROM = 0.2  # of the slices read; the first and last few of a head never look like one


@dataclass(frozen=True)
class _Suspicion:
    score: float  # that there is a tumour
    types: np.ndarray


def answer_volume(
    scan: Scan, volume: StandardVolume, planes: list[Plane], calibration: VolumeCalibration, model: ModelInfo
) -> ScanResult:
    regions = [(_score(one, planes, calibration), one) for one in find_regions(volume, planes)]
    # Sure lesions come before doubtful ones, and among equals the large before the small.
    regions.sort(key=lambda pair: (pair[0] < model.threshold, pair[0] < MODERATE_FROM, -pair[0] * pair[1].ml))
    result = ScanResult(source=scan.source, slices=_empty_slices(scan, volume, planes, model))
    listed = [
        (score, one) for score, one in regions if score >= min(1 - HIGH_FROM, calibration.clear_below, model.threshold)
    ]
    ruler = Ruler(scan)
    for number, (score, region) in enumerate(listed, 1):
        _add_lesion(result, ruler, volume, number, _Suspicion(score, _types_of(region)), region, model)
    if result.set_aside:
        result.notes.append(str(AnswerNote.SET_ASIDE(count=len(result.set_aside))))

    if result.lesions:
        leading = result.lesions[0]
        result.probabilities = _probabilities(_Suspicion(regions[0][0], _types_of(regions[0][1])), model)
        result.label = INDETERMINATE if leading.confidence == "low" else leading.label
        result.confidence = leading.confidence
        return result

    suspicions = [_Suspicion(score, _types_of(region)) for score, region in regions]
    unplaced = _unplaced(volume, planes, calibration, len(model.classes))
    strongest = max([unplaced, *suspicions], key=lambda one: one.score)
    result.probabilities = _probabilities(strongest, model)
    result.label, result.confidence = decide(result.probabilities, False, scan.other_sequence is None)
    said_by_classifier = strongest is unplaced and strongest.score >= model.threshold and result.label != NO_TUMOR
    if strongest.score >= calibration.clear_below and not said_by_classifier:
        result.label, result.confidence = INDETERMINATE, "low"
    _weigh_unjudged(result, planes)
    return result


def _score(region: Region, planes: list[Plane], calibration: VolumeCalibration) -> float:
    """The other planes cannot outvote what the main one alone would report: a faint glioma often shows only there."""
    together = calibration.score(evidence(region.peak, region.ml, [plane.weight for plane in planes]))
    alone = calibration.score(evidence(region.main_peak, region.ml, [1.0]))
    return max(together, alone) if alone >= FINDING_FROM else together


def _types_of(region: Region) -> np.ndarray:
    return region.shares @ np.array([vote.types for vote in region.votes])


def _probabilities(suspicion: _Suspicion, model: ModelInfo) -> dict[str, float]:
    return named([*model.classes, NO_TUMOR], np.append(suspicion.score * suspicion.types, 1 - suspicion.score))


def _empty_slices(scan: Scan, volume: StandardVolume, planes: list[Plane], model: ModelInfo) -> list[SliceResult]:
    """Each of the scan's slices without findings. Where the nearest one that was read has a doubt, so has it."""
    own = next((plane for plane in planes if plane.axis == volume.stored_axis), None)
    nothing = np.append(np.zeros(len(model.classes)), 1)
    nearest = own and np.array(own.sampled)[smoothing(volume, own).argmax(1)].tolist()
    slices = []
    for index in range(len(scan)):
        read = nearest[volume.stored_index(index)] if nearest else -1
        doubt = own.doubts.get(read) if own else None
        probabilities = named([*model.classes, NO_TUMOR], own.unplaced.get(read, nothing) if own else nothing)
        label, confidence = (INDETERMINATE, "low") if doubt else decide(probabilities, False, not scan.other_sequence)
        height, width = scan.pixels.shape[1:]
        slices.append(
            SliceResult(
                index=index,
                height=height,
                width=width,
                label=label,
                probabilities=probabilities,
                confidence=confidence,
                findings=[],
                note=doubt,
            )
        )
    return slices


def _add_lesion(
    result: ScanResult,
    ruler: Ruler,
    volume: StandardVolume,
    number: int,
    suspicion: _Suspicion,
    region: Region,
    model: ModelInfo,
) -> None:
    """List a region as a lesion or as set aside, and give each slice that it crosses its cut of it."""
    scan, reported = ruler.scan, suspicion.score >= model.threshold
    outlined = all(vote.outlined for vote in region.votes)
    findings: dict[int, Finding] = {}
    for index, mask in volume.upright_masks(region.block, region.window):
        detection = Detection(box_of(mask), suspicion.score, suspicion.types, mask if outlined else None)
        findings[index] = finding_of(scan, detection, model.classes).model_copy(update={"lesion": number})
    doubted = bool(region.shares @ [vote.doubted for vote in region.votes] > 0.5)
    lesion = lesion_of(ruler, number, dict(sorted(findings.items())), doubted or not reported)
    (result.lesions if reported else result.set_aside).append(lesion)

    for index, finding in findings.items():
        one = result.slices[index]
        if not one.findings and (reported or not one.set_aside):
            one.probabilities, one.confidence = _probabilities(suspicion, model), lesion.confidence
            one.label = INDETERMINATE if lesion.confidence == "low" else lesion.label
            one.note = one.note if doubted else None if reported else str(AnswerNote.SET_ASIDE_HERE())
        (one.findings if reported else one.set_aside).append(finding)


def _unplaced(volume: StandardVolume, planes: list[Plane], calibration: VolumeCalibration, classes: int) -> _Suspicion:
    """What the slices without a box say, which is all that a classifier gives. Each plane answers with its most
    suspect place, after the map's smoothing."""
    total = np.full(classes, 1e-9)
    for plane in planes:
        tumours = np.array([plane.unplaced.get(index, np.zeros(classes + 1))[:-1] for index in plane.sampled])
        smoothed = smoothing(volume, plane) @ tumours
        total += plane.weight * smoothed[smoothed.sum(1).argmax()]
    return _Suspicion(
        calibration.score(evidence(total.sum(), 1, [plane.weight for plane in planes])), total / total.sum()
    )


def _weigh_unjudged(result: ScanResult, planes: list[Plane]) -> None:
    """Slices that the model could not judge are no evidence that a scan is clear."""
    doubts = [doubt for plane in planes for doubt in plane.doubts.values()]
    read = sum(plane.read for plane in planes)
    if not read:
        result.notes.append(str(AnswerNote.NOTHING_TO_READ()))
    elif len(doubts) >= _UNJUDGED_MATTERS_FROM * read:
        result.notes.append(str(AnswerNote.UNJUDGED(count=len(doubts), read=read, cause=doubts[0])))
        result.confidence = "moderate" if result.confidence == "high" else result.confidence
    if 2 * len(doubts) >= read:
        result.label, result.confidence = INDETERMINATE, "low"
