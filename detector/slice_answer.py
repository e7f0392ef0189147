"""From a model's reading to a slice's result: the pixels as given, sizes, and how sure the answer is."""

import numpy as np

from tumordet.core.boxes import Box
from tumordet.core.messages.answers import AnswerNote
from tumordet.datasets.labelled.labels import NO_TUMOR, UNTYPED
from tumordet.datasets.scan import Scan
from tumordet.detector.model import FINDING_FROM, Detection, SlicePrediction
from tumordet.detector.results import INDETERMINATE, Candidate, Confidence, Finding, Rle, SliceResult, confidence_of

_TYPED_CANDIDATE_FROM = 0.001


def decide(probabilities: dict[str, float], found: bool, typed: bool) -> tuple[str, Confidence]:
    """The label and its tier. With a finding it is never no_tumor; where types cannot be told it is never
    no_tumor either, nor a type."""
    types = {name: value for name, value in probabilities.items() if name != NO_TUMOR}
    if not typed:
        label, probability = UNTYPED, sum(types.values()) if found else 0.0
    else:
        label, probability = max((types if found else probabilities).items(), key=lambda pair: pair[1])
    confidence = confidence_of(probability)
    return INDETERMINATE if confidence == "low" else label, confidence


def finding_of(scan: Scan, detection: Detection, classes: list[str]) -> Finding:
    typed = scan.other_sequence is None
    area = None if detection.mask is None else int(np.count_nonzero(detection.mask))
    return Finding(
        label=classes[int(detection.types.argmax())] if typed else UNTYPED,
        score=round(detection.score, 5),
        box=_as_given(scan, detection.box),
        mask=None if detection.mask is None else Rle.encode(scan.orientation.undo(detection.mask)),
        area_px=area,
        area_mm2=round(area * scan.spacing[0] * scan.spacing[1], 2) if area and scan.spacing else None,
        probabilities=named(classes, detection.types) if typed else {},
        box_source=detection.box_source,
    )


def _as_given(scan: Scan, box: Box) -> Box:
    x0, y0, x1, y1 = (round(float(edge), 1) for edge in scan.orientation.undo_box(box, scan.upright(0).pixels.shape))
    return (x0, y0, x1, y1)


def answer_slice(
    scan: Scan, index: int, prediction: SlicePrediction, classes: list[str], threshold: float = FINDING_FROM
) -> SliceResult:
    findings, candidates = [], []
    for detection in prediction.detections:
        finding, reported = finding_of(scan, detection, classes), None
        if detection.score >= threshold:
            findings.append(finding)
            reported = int(detection.types.argmax())
        if prediction.proposals:
            candidates += [
                Candidate(label=classes[kind], score=round(float(score), 5), box=finding.box, mask=finding.mask)
                for kind, score in enumerate(detection.score * detection.types)
                if kind != reported and score >= _TYPED_CANDIDATE_FROM
            ]

    probabilities = named([*classes, NO_TUMOR], prediction.probabilities)
    label, confidence = decide(probabilities, bool(findings), scan.other_sequence is None)
    note = str(prediction.doubt) if prediction.doubt else None
    # With another threshold than even odds, the probabilities and the threshold may disagree. That is doubt.
    presence = 1 - probabilities[NO_TUMOR]
    if not findings and (presence >= threshold) != (presence >= FINDING_FROM):
        note = note or str(AnswerNote.NEAR_THRESHOLD(score=presence, threshold=threshold))
    if note:
        label, confidence = INDETERMINATE, "low"
    return SliceResult(
        index=index,
        height=scan.pixels.shape[1],
        width=scan.pixels.shape[2],
        label=label,
        probabilities=probabilities,
        confidence=confidence,
        findings=findings,
        note=note,
        heat_peak=None if prediction.heat is None else _peak(scan.orientation.undo(prediction.heat)),
        candidates=candidates,
        proposals=[_as_given(scan, box) for box in prediction.proposals],
    )


def _peak(heat: np.ndarray) -> tuple[float, float] | None:
    row, column = divmod(int(heat.argmax()), heat.shape[1])
    return (column + 0.5, row + 0.5) if heat[row, column] > 0 else None


def named(names: list[str], probabilities: np.ndarray) -> dict[str, float]:
    return {name: round(float(value), 7) for name, value in zip(names, probabilities, strict=True)}
