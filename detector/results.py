"""The result format: results.json, a fold's predictions, and the REST API's answers.

Pixels are those of the slice as given.
"""

from itertools import pairwise
from typing import Any, Literal

import numpy as np
from pycocotools import mask as coco_mask
from pydantic import BaseModel

from tumordet.core.boxes import Box

INDETERMINATE = "indeterminate"
HIGH_FROM, MODERATE_FROM = 0.85, 0.60

Confidence = Literal["high", "moderate", "low"]
BoxSource = Literal["map", "superpixels"]


def confidence_of(probability: float) -> Confidence:
    return "high" if probability >= HIGH_FROM else "moderate" if probability >= MODERATE_FROM else "low"


class Rle(BaseModel):
    """A mask in COCO's compressed run-length encoding."""

    size: tuple[int, int]
    counts: str

    @classmethod
    def encode(cls, mask: np.ndarray) -> Rle:
        # NumPy finds the runs in a tenth of the time that `coco_mask.encode` takes.
        pixels = np.asarray(mask, bool).ravel(order="F")
        starts = [0, *([0] if pixels[0] else []), *(np.flatnonzero(pixels[1:] != pixels[:-1]) + 1).tolist()]
        counts = [end - start for start, end in pairwise([*starts, len(pixels)])]
        encoded = coco_mask.frPyObjects({"size": mask.shape, "counts": counts}, *mask.shape)
        return cls(size=encoded["size"], counts=encoded["counts"].decode())

    def decode(self) -> np.ndarray:
        """(rows, columns) of bool."""
        return coco_mask.decode({"size": list(self.size), "counts": self.counts}).view(bool)

    def window(self) -> tuple[slice, slice]:
        """The rows and columns that hold the mask, found without decoding it."""
        x, y, width, height = map(int, coco_mask.toBbox({"size": list(self.size), "counts": self.counts}))
        return slice(y, y + height), slice(x, x + width)


class Candidate(BaseModel):
    label: str
    score: float  # that there is a tumour of this type here
    box: Box
    mask: Rle | None  # None from a model that learned from boxes alone


class Typed(BaseModel):
    """What findings and lesions share."""

    label: str  # the closest type, or "tumor" where none is given
    score: float  # that this is a tumour, of whatever type
    probabilities: dict[str, float]  # of each type, given that it is a tumour

    @property
    def typed_score(self) -> float:
        """The probability of a tumour of this type."""
        return self.score * self.probabilities.get(self.label, 1)


class Finding(Typed):
    box: Box
    mask: Rle | None
    area_px: int | None
    area_mm2: float | None
    lesion: int | None = None  # the number of the lesion that it is part of
    box_source: BoxSource | None = None  # what proposed its box, in a model that has proposals


class SliceResult(BaseModel):
    index: int
    height: int
    width: int
    label: str  # a class, "tumor", "no_tumor" (only without findings) or "indeterminate"
    probabilities: dict[str, float]  # each class and no_tumor; sums to 1
    confidence: Confidence
    findings: list[Finding]
    note: str | None = None  # why the answer is indeterminate, where the probabilities do not say
    set_aside: list[Finding] = []  # cuts of the lesions that were set aside; in no mask
    heat_inside: float | None = None  # with --explain: the share of the heat inside the findings
    heat_peak: tuple[float, float] | None = None  # evaluation runs: x and y of the heat map's peak
    candidates: list[Candidate] = []  # evaluation runs: weaker boxes and each box's other types
    proposals: list[Box] = []  # evaluation runs: ranked


class Lesion(Typed):
    """One 3D region of a volume, whose cuts are its slices' findings.

    Sizes are None where the scan has no spacing, or the findings no masks.
    """

    number: int  # from 1, the large and sure first; those set aside follow those kept
    confidence: Confidence
    side: Literal["left", "right", "midline"] | None  # the patient's; None where the scan does not tell
    volume_ml: float | None
    diameter_mm: float | None  # the longest, in any direction
    in_plane_diameter_mm: float | None  # the longest within one slice
    first_slice: int
    last_slice: int  # inclusive
    key_slice: int  # where it is largest


class ScanResult(BaseModel):
    source: str
    error: str | None = None  # a failed input has its message here, no label and no slices
    files: dict[str, str] = {}
    label: str | None = None
    probabilities: dict[str, float] = {}
    confidence: Confidence | None = None
    notes: list[str] = []
    not_assessed: list[str] = []
    lesions: list[Lesion] = []  # of a volume, or of a lone slice whose place in the patient is known
    set_aside: list[Lesion] = []  # too faint to report; their findings are in each slice's `set_aside`
    slices: list[SliceResult] = []


class ModelInfo(BaseModel):
    """What produced a result."""

    name: str
    kind: str
    classes: list[str]
    digest: str  # changes whenever the model's files do
    tumordet: str  # the version that ran it
    training: dict[str, Any] = {}  # split, fold, slices, minutes and the like
    threshold: float = 0.5  # the score from which findings and lesions were reported


class Results(BaseModel):
    format: Literal[1] = 1
    model: ModelInfo
    scans: list[ScanResult]
