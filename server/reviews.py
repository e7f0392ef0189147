"""A reader's review of a case, and the labels that follow from it."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from tumordet.core.boxes import Box
from tumordet.datasets.labelled.labels import UNTYPED
from tumordet.detector.results import Rle, ScanResult
from tumordet.server.limits import NOTE_LENGTH

Place = tuple[int, int]  # scan, slice
Label = tuple[str, Box, Rle | None]  # one tumour: its type, box and mask


class OnSlice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    scan: int = Field(0, ge=0, description="Position in the case's `scans`.")
    slice: int = Field(0, ge=0, description="Position in the scan's `slices`.")

    @property
    def place(self) -> Place:
        return (self.scan, self.slice)


class Verdict(OnSlice):
    finding: int = Field(ge=0, description="Position in the slice's `findings`.")
    decision: Literal["accept", "reject"]
    label: str | None = Field(None, description="The type of an accepted finding; by default the model's.")


class DrawnBox(OnSlice):
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] = Field(description="In the pixels as given.")
    label: str


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid")

    revision: int = Field(0, description="The revision that this one replaces; the server counts it up.")
    note: str = Field("", max_length=NOTE_LENGTH)
    verdicts: list[Verdict] = []
    boxes: list[DrawnBox] = Field([], description="Tumours that the model missed.")
    tumor_free: list[OnSlice] = Field([], description="Slices on which the reader saw no tumour.")


def check_review(review: Review, scans: list[ScanResult], classes: list[str]) -> None:
    """Raise ValueError where a review does not fit its case, or contradicts itself."""
    slices = {(number, one.index): one for number, scan in enumerate(scans) for one in scan.slices}
    for mark in (*review.verdicts, *review.boxes, *review.tumor_free):
        if mark.place not in slices:
            raise ValueError(f"scan {mark.scan} has no slice {mark.slice}")
    types = list(dict.fromkeys([*classes, UNTYPED]))
    if {one.label for one in review.verdicts}.union(drawn.label for drawn in review.boxes) - {None, *types}:
        raise ValueError(f"a label must be one of {', '.join(types)}")
    for (place, finding), count in Counter((one.place, one.finding) for one in review.verdicts).items():
        if finding >= len(slices[place].findings):
            raise ValueError(f"slice {place[1]} of scan {place[0]} has no finding {finding}")
        if count > 1:
            raise ValueError(f"finding {finding} on slice {place[1]} of scan {place[0]} has several verdicts")
    for drawn in review.boxes:
        (x0, y0, x1, y1), one = drawn.box, slices[drawn.place]
        if not (0 <= x0 <= x1 - 1 <= one.width - 1 and 0 <= y0 <= y1 - 1 <= one.height - 1):
            raise ValueError(f"a box must be at least a pixel a side, and inside its {one.width} x {one.height} slice")
    rejected = Counter(one.place for one in review.verdicts if one.decision == "reject")
    drawn_on = {drawn.place for drawn in review.boxes}
    for mark in review.tumor_free:
        if mark.place in drawn_on or rejected[mark.place] < len(slices[mark.place].findings):
            raise ValueError(
                f"slice {mark.slice} of scan {mark.scan} cannot be tumour-free: it has a box, or a finding not rejected"
            )


def reviewed_slices(review: Review, scans: list[ScanResult]) -> dict[Place, list[Label]]:
    """The tumours of each slice that the reader has settled; an empty list is a slice marked tumour-free.

    A slice with an undecided finding is not settled. Nor is one whose findings are merely rejected: that says that
    the model was wrong, not that the slice is free of tumour.
    """
    tumours: dict[Place, list[Label]] = {mark.place: [] for mark in review.tumor_free}
    for verdict in review.verdicts:
        if verdict.decision == "accept":
            finding = scans[verdict.scan].slices[verdict.slice].findings[verdict.finding]
            tumours.setdefault(verdict.place, []).append((verdict.label or finding.label, finding.box, finding.mask))
    for drawn in review.boxes:
        tumours.setdefault(drawn.place, []).append((drawn.label, drawn.box, None))
    decided = Counter(verdict.place for verdict in review.verdicts)
    return {
        (scan, index): labels
        for (scan, index), labels in sorted(tumours.items())
        if decided[scan, index] == len(scans[scan].slices[index].findings)
    }


def is_complete(review: Review, scans: list[ScanResult]) -> bool:
    """Every finding has a verdict, and the reader has marked something on every scan."""
    marked = {mark.scan for mark in (*review.verdicts, *review.boxes, *review.tumor_free)}
    findings = sum(len(one.findings) for scan in scans for one in scan.slices)
    return len(review.verdicts) == findings and marked == {n for n, scan in enumerate(scans) if scan.slices}
