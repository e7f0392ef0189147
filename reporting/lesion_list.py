"""What a reader decides on, one row each: a volume's lesions, or a picture's findings. Slices count from 1 in words."""

from typing import Literal

from pydantic import BaseModel, Field

from tumordet.core.boxes import box_area
from tumordet.detector.results import Confidence, Finding, Lesion, ScanResult, SliceResult, confidence_of
from tumordet.reporting.wording import (
    box_words,
    diameter_words,
    headline,
    percent_with_reason,
    slices_words,
    volume_words,
)

type Decision = Literal["accept", "reject"]
type Placed = tuple[int, Finding]  # a slice's index, and a finding in it


class Row(BaseModel):
    id: str = Field(description="What a review calls it. For the model's lesions, this is their number.")
    number: int
    origin: Literal["model", "set_aside", "brush", "box"]
    label: str
    confidence: Confidence | None = Field(None, description="The model's; null for what a reader drew.")
    probability: str = Field("", description="The model's, of a tumour of the type that the model gave.")
    size: str = ""
    place: str = ""
    key_slice: int = 0
    parts: list[tuple[int, int]] = Field([], description="Each slice and position of the model's findings.")
    findings: list[Placed] = Field([], description="Each slice with the lesion's box and outline on it.")
    lesion: Lesion | None = Field(None, description="Its sizes, as in results.json; null in a picture.")
    decision: Decision | None = None
    corrected: bool = Field(False, description="The reader has changed its outline.")
    review: str = Field("not reviewed", description="What the reader made of it, in words.")

    @property
    def is_counted(self) -> bool:
        """Whether it is part of the answer: accepted, or found by the model and not rejected."""
        stands = self.decision == "accept" or (self.decision is None and self.origin == "model")
        return stands and bool(self.findings)


class Answer(BaseModel):
    """A scan's answer as it stands: the reader's where there is one, and otherwise the model's."""

    label: str | None
    headline: str
    by: Literal["model", "reader"] = "model"
    reviewed: bool = Field(False, description="The reader has answered for the scan and decided on every lesion.")
    lesions: list[Row] = Field(description="With those that were rejected or set aside.")


def model_answer(result: ScanResult) -> Answer:
    return Answer(label=result.label, headline=headline(result), lesions=lesion_list(result))


def lesion_list(result: ScanResult) -> list[Row]:
    """The model's own rows."""
    if result.lesions or result.set_aside:
        return [_of_lesion(lesion, result) for lesion in [*result.lesions, *result.set_aside]]
    found = [(one, position, finding) for one in result.slices for position, finding in enumerate(one.findings)]
    return [
        described(
            Row(
                id=str(number),
                number=number,
                origin="model",
                label=finding.label,
                confidence=_confidence_in(finding, one),
                probability=percent_with_reason(finding.typed_score, _confidence_in(finding, one), [one]),
                parts=[(one.index, position)],
                findings=[(one.index, finding)],
            )
        )
        for number, (one, position, finding) in enumerate(found, 1)
    ]


def _confidence_in(finding: Finding, result: SliceResult) -> Confidence:
    """A finding's own tier, but no higher than its slice's."""
    own = confidence_of(finding.typed_score)
    return min(own, result.confidence, key=("low", "moderate", "high").index)


def _of_lesion(lesion: Lesion, result: ScanResult) -> Row:
    slices, is_kept = result.slices[lesion.first_slice : lesion.last_slice + 1], lesion in result.lesions
    found = [
        (one.index, position, finding)
        for one in slices
        for position, finding in enumerate(one.findings if is_kept else one.set_aside)
        if finding.lesion == lesion.number
    ]
    row = Row(
        id=str(lesion.number),
        number=lesion.number,
        origin="model" if is_kept else "set_aside",
        label=lesion.label,
        confidence=lesion.confidence,
        probability=percent_with_reason(lesion.typed_score, lesion.confidence, slices),
        parts=[(index, position) for index, position, _ in found if is_kept],
        findings=[(index, finding) for index, _, finding in found],
        lesion=lesion,
        review="not reviewed" if is_kept else "set aside",
    )
    return described(row)


def largest(findings: list[Placed]) -> Placed:
    return max(findings, key=lambda placed: placed[1].area_px or box_area(placed[1].box))


def described(row: Row) -> Row:
    """The row with its size, place and key slice, from its findings and its lesion."""
    if not row.findings:
        return row.model_copy(update={"size": "", "place": ""})
    key_slice, finding = largest(row.findings)
    size, place = _area(finding), ""
    if lesion := row.lesion:
        size = ", ".join(filter(None, [volume_words(lesion) or size, diameter_words(lesion)]))
        place, key_slice = ", ".join(filter(None, [lesion.side, slices_words(lesion)])), lesion.key_slice
    return row.model_copy(update={"size": size, "place": place, "key_slice": key_slice})


def _area(finding: Finding) -> str:
    if finding.area_mm2:
        return f"{finding.area_mm2:,.0f} mm²"
    return f"{finding.area_px:,} pixels" if finding.area_px else box_words(finding.box)
