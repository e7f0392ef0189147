"""The answer for a lone slice, and the limits that every scan's answer is held to."""

from tumordet.core.messages import Message
from tumordet.core.messages.answers import AnswerNote
from tumordet.datasets.labelled.labels import NO_TUMOR
from tumordet.datasets.scan import Scan
from tumordet.detector.all_clear import doubts_about
from tumordet.detector.results import INDETERMINATE, Lesion, ModelInfo, ScanResult, SliceResult
from tumordet.detector.volume.lesions import lesion_of, size_of
from tumordet.detector.volume.sizes import Ruler


def answer_picture(scan: Scan, only: SliceResult) -> ScanResult:
    """Where the slice's place in the patient is known, each finding is also a lesion, the large and sure first."""
    result = ScanResult(
        source=scan.source,
        label=only.label,
        probabilities=only.probabilities,
        confidence=only.confidence,
        slices=[only],
    )
    result.notes += [str(AnswerNote.IN_DOUBT(cause=only.note))] if only.note else []
    if scan.geometry and only.findings:
        ruler = Ruler(scan)
        for number, finding in enumerate(sorted(only.findings, key=lambda one: -size_of(one) * (one.score - 0.5)), 1):
            finding.lesion = number
            result.lesions.append(lesion_of(ruler, number, {0: finding}, only.note is not None))
    return result


def unread(scan: Scan, model: ModelInfo) -> ScanResult:
    """The answer for what is no MRI of a head: no finding, and even odds."""
    even = dict.fromkeys(model.classes, 0.5 / len(model.classes)) | {NO_TUMOR: 0.5}
    _, height, width = scan.pixels.shape
    answer = {"label": INDETERMINATE, "confidence": "low", "probabilities": even}
    slices = [
        {"index": index, "height": height, "width": width, "findings": [], "note": str(scan.not_mri), **answer}
        for index in range(len(scan))
    ]
    return ScanResult.model_validate({"source": scan.source, "slices": slices, "notes": [str(scan.not_mri)], **answer})


def qualify(result: ScanResult, scan: Scan, model: ModelInfo, calibrated: bool) -> ScanResult:
    """Add the scan's own notes, and take back whatever the scan or the model's training cannot support."""
    # Looking for doubts takes time, and they matter only where something is cleared or nothing is found.
    found = any(one.findings for one in result.slices)
    matter = not found or any(part.label == NO_TUMOR for part in _parts(result))
    doubts = doubts_about(scan) if matter and not scan.not_mri else []
    for part in _parts(result):
        if doubts and part.label == NO_TUMOR:
            part.label, part.confidence = INDETERMINATE, "low"
    notes: list[Message] = []
    if result.label == INDETERMINATE and not found:
        notes += [AnswerNote.NOT_CLEARED(doubt=doubt) for doubt in doubts]
    else:
        notes += scan.doubts
        notes += [AnswerNote.GAPS()] if scan.has_gaps else []
        notes += [AnswerNote.OTHER_SEQUENCE(sequence=scan.other_sequence)] if scan.other_sequence else []

    tumour_free = model.training.get("tumour_free")
    limits = [AnswerNote.TUNED_WITHOUT_TUMOUR_FREE()] if tumour_free == "inherited" else []
    limits += [] if calibrated else [AnswerNote.NOT_CALIBRATED()]
    for part in _parts(result):
        if tumour_free == "none":
            part.label, part.confidence = part.label if isinstance(part, Lesion) else INDETERMINATE, "low"
        elif limits and part.confidence == "high":
            part.confidence = "moderate"
    notes += [AnswerNote.NO_TUMOUR_FREE()] if tumour_free == "none" else limits

    result.notes = list(dict.fromkeys(map(str, [*scan.notes, *result.notes, *notes])))
    result.not_assessed = [*map(str, scan.not_assessed)]
    return result


def _parts(result: ScanResult) -> list[ScanResult | SliceResult | Lesion]:
    return [result, *result.slices, *result.lesions]
