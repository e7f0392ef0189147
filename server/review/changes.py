"""Single changes to a review, as the page sends them.

A change says what one thing shall be, and is applied to the latest review. So the changes of two readers merge, and a
change that is sent twice, after a lost answer, does no harm.
"""

from itertools import groupby
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from tumordet.core.messages.server import Reviewing
from tumordet.detector.results import Rle, ScanResult
from tumordet.reporting.lesion_list import lesion_list
from tumordet.server.errors import UnfitError
from tumordet.server.limits import NOTE_LENGTH
from tumordet.server.review.answer import masks_of
from tumordet.server.review.checks import scan_at, slice_at
from tumordet.server.review.review import (
    DrawnBox,
    LesionId,
    LesionVerdict,
    OnScan,
    OnSlice,
    Outline,
    Review,
    Strict,
    Verdict,
)


class Decide(OnScan):
    """A verdict on a whole lesion."""

    kind: Literal["verdict"]
    lesion: LesionId
    decision: Literal["accept", "reject"] | None = Field(description="Null withdraws it, or removes a brushed lesion.")
    label: str | None = None

    def apply(self, review: Review, results: list[ScanResult]) -> None:
        rows = {row.id: row for row in lesion_list(scan_at(results, self))}
        parts = rows[self.lesion].parts if self.lesion in rows else []
        review.verdicts = [v for v in review.verdicts if v.scan != self.scan or (v.slice, v.finding) not in parts]
        said = {"scan": self.scan, "decision": self.decision, "label": self.label}
        if self.decision and parts:
            review.verdicts += [Verdict(slice=index, finding=finding, **said) for index, finding in parts]
        elif self.decision:
            by_lesion = {(one.scan, one.lesion): one for one in review.lesions}  # which keeps their order
            by_lesion[self.scan, self.lesion] = LesionVerdict(lesion=self.lesion, **said)
            review.lesions = list(by_lesion.values())
        else:
            review.lesions = [one for one in review.lesions if (one.scan, one.lesion) != (self.scan, self.lesion)]
            if self.lesion not in rows:
                review.outlines = [one for one in review.outlines if (one.scan, one.lesion) != (self.scan, self.lesion)]


class Stroke(OnScan):
    """Pixels added to a lesion's outline, or taken from it."""

    kind: Literal["stroke"]
    lesion: LesionId
    fill: bool = Field(description="True for the brush, false for the eraser.")
    runs: list[tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, NonNegativeInt]] = Field(
        description="Each is a slice, a column, the first row, and the row after the last, in the pixels as given."
    )

    def apply(self, review: Review, results: list[ScanResult]) -> None:
        found = [one for row in lesion_list(scan_at(results, self)) if row.id == self.lesion for one in row.findings]
        outlines = {(one.scan, one.lesion, one.slice): one for one in review.outlines}
        for index, runs in groupby(sorted(self.runs), key=lambda run: run[0]):
            one, key = slice_at(results, self.scan, index), (self.scan, self.lesion, index)
            models = masks_of([placed for placed in found if placed[0] == index])
            original = models.get(index, np.zeros((one.height, one.width), bool))
            mask = outlines.pop(key).mask.decode() if key in outlines else original.copy()
            for _, column, first, stop in runs:
                if column >= one.width or stop > one.height:
                    raise UnfitError(Reviewing.OUTLINE_UNFIT(width=one.width, height=one.height))
                mask[first:stop, column] = self.fill
            if not np.array_equal(mask, original):
                outlines[key] = Outline(scan=self.scan, slice=index, lesion=self.lesion, mask=Rle.encode(mask))
        review.outlines = list(outlines.values())


class SetBox(DrawnBox):
    """A box that is drawn, given another type, or removed."""

    kind: Literal["box"]
    present: bool = True

    def apply(self, review: Review, results: list[ScanResult]) -> None:
        boxes = {(one.place, one.box): one for one in review.boxes}
        boxes[self.place, self.box] = DrawnBox(scan=self.scan, slice=self.slice, box=self.box, label=self.label)
        if not self.present:
            del boxes[self.place, self.box]
        review.boxes = list(boxes.values())


class MarkFree(OnScan):
    """Slices marked as free of tumour, or no longer so."""

    kind: Literal["free"]
    slices: list[NonNegativeInt]
    free: bool = True

    def apply(self, review: Review, results: list[ScanResult]) -> None:
        marked, named = {mark.place for mark in review.tumor_free}, {(self.scan, index) for index in self.slices}
        places = marked | named if self.free else marked - named
        review.tumor_free = [OnSlice(scan=scan, slice=index) for scan, index in sorted(places)]


class Clear(OnScan):
    """The reader's word that a whole scan shows no tumour."""

    kind: Literal["clear"]
    cleared: bool = True

    def apply(self, review: Review, results: list[ScanResult]) -> None:
        others = [one for one in review.cleared if one.scan != self.scan]
        review.cleared = [*others, OnScan(scan=self.scan)] if self.cleared else others


class WriteNote(Strict):
    """The note. Where someone else has changed it meanwhile, both texts are kept."""

    kind: Literal["note"]
    text: str = Field(max_length=NOTE_LENGTH)
    was: str = Field(description="The note as the writer last saw it.")

    def apply(self, review: Review, results: list[ScanResult]) -> None:
        note, was, text = review.note, self.was, self.text
        if note == was:
            note = text
        elif text in note and (was in text or was not in note):  # this very change has been made already
            return
        elif was and was in note:
            note = note.replace(was, text, 1)
        else:
            note = f"{note}\n{text}".strip()
        if len(note) > NOTE_LENGTH:
            raise UnfitError(Reviewing.NOTE_TOO_LONG(limit=NOTE_LENGTH))
        review.note = note


Change = Annotated[Decide | Stroke | SetBox | MarkFree | Clear | WriteNote, Field(discriminator="kind")]
