"""What a reader decides on, one row each: a volume's lesions, or a picture's findings. Slices count from 1 in words."""

from pydantic import BaseModel

from tumordet.detector.results import Confidence, Finding, Lesion, ScanResult, SliceResult, confidence_of
from tumordet.reporting.wording import box_words, diameter_words, percent, slices_words, volume_words


class Row(BaseModel):
    number: int
    label: str
    confidence: Confidence
    probability: str  # of a tumour of this type
    size: str
    place: str
    key_slice: int
    parts: list[tuple[int, int]]  # a slice, and a position in its findings; none for a lesion that was set aside


def lesion_list(result: ScanResult) -> list[Row]:
    if result.lesions or result.set_aside:
        return [_of_lesion(lesion, result.slices) for lesion in [*result.lesions, *result.set_aside]]
    return [_of_finding(one, position) for one in result.slices for position in range(len(one.findings))]


def _area(finding: Finding) -> str:
    if finding.area_mm2:
        return f"{finding.area_mm2:,.0f} mm²"
    return f"{finding.area_px:,} pixels" if finding.area_px else box_words(finding.box)


def _of_finding(one: SliceResult, position: int) -> Row:
    finding = one.findings[position]
    return Row(
        number=position + 1,
        label=finding.label,
        confidence="low" if one.note else confidence_of(finding.typed_score),
        probability=percent(finding.typed_score),
        size=_area(finding),
        place="",
        key_slice=one.index,
        parts=[(one.index, position)],
    )


def _of_lesion(lesion: Lesion, slices: list[SliceResult]) -> Row:
    first, last, key = lesion.first_slice, lesion.last_slice, slices[lesion.key_slice]
    largest = next(finding for finding in [*key.findings, *key.set_aside] if finding.lesion == lesion.number)
    return Row(
        number=lesion.number,
        label=lesion.label,
        confidence=lesion.confidence,
        probability=percent(lesion.typed_score),
        size=", ".join(filter(None, [volume_words(lesion) or _area(largest), diameter_words(lesion)])),
        place=", ".join(filter(None, [lesion.side, slices_words(lesion)])),
        key_slice=lesion.key_slice,
        parts=[
            (one.index, position)
            for one in slices[first : last + 1]
            for position, finding in enumerate(one.findings)
            if finding.lesion == lesion.number
        ],
    )
