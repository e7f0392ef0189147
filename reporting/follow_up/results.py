"""The format of follow_up.json. It states changes, and no response category."""

from typing import Literal

from pydantic import BaseModel

from tumordet.detector.results import Confidence, ModelInfo

type Status = Literal["new", "gone", "changed", "within_noise", "not_comparable"]
type VisitName = Literal["earlier", "later"]


class NoiseFloor(BaseModel, frozen=True):
    """How far a volume can differ between two scans of a lesion that has not changed."""

    percent: float
    ml: float  # for small lesions, where a few voxels are many percent
    faint_percent: float | None = None  # in place of `percent` for a faint lesion, whose edge is hard to place

    def covers(self, earlier_ml: float, later_ml: float, faint: bool = False) -> bool:
        """Whether the change is within the percent or the ml."""
        percent = self.faint_percent if faint and self.faint_percent else self.percent
        return round(abs(later_ml - earlier_ml), 3) <= max(self.ml, earlier_ml * percent / 100)


class MeasuredLesion(BaseModel):
    """A lesion at one visit."""

    number: int  # in that scan's result
    label: str
    confidence: Confidence
    side: Literal["left", "right", "midline"] | None
    volume_ml: float
    long_mm: float  # the longest diameter, in the plane where the product is greatest
    perpendicular_mm: float  # the longest at right angles to it, in the same plane
    product_mm2: float
    faint: bool = False  # it is hardly brighter than the rest of the head


class Change(BaseModel):
    """Sums over some lesions. A figure is None where it cannot be had, as for the percent of a new lesion."""

    status: Status
    earlier_ml: float | None
    later_ml: float | None
    change_ml: float | None
    change_percent: float | None
    earlier_product_mm2: float | None
    later_product_mm2: float | None
    product_change_percent: float | None


class LesionChange(Change):
    """One place in the head. It has several lesions at a visit where they have merged or split."""

    number: int  # from 1, the largest first
    earlier: list[MeasuredLesion]
    later: list[MeasuredLesion]
    remarks: list[str]  # why it is not comparable, or else what to bear in mind
    position_mm: tuple[float, float, float]  # a point in it, in the earlier scan's LPS coordinates


class VisitSummary(BaseModel):
    source: str
    label: str | None
    confidence: Confidence | None


class Registration(BaseModel):
    transform: list[list[float]]  # 4 x 4, from the earlier scan's LPS millimetres to the later's
    rotation_degrees: float
    overlap: float  # the share of the smaller head that both scans show
    agreement: float | None  # correlation of the fine anatomy; None where the scans show none


class FollowUp(BaseModel):
    format: Literal[1] = 1
    model: ModelInfo | None = None  # where the comparison ran the model itself
    earlier: VisitSummary
    later: VisitSummary
    days_apart: int | None  # from DICOM study dates
    registration: Registration
    plane: str  # axial, coronal or sagittal: that of the diameters and the pictures
    plane_of: VisitName  # the scan along whose own axes that plane lies
    noise_floor: NoiseFloor
    lesions: list[LesionChange]
    total: Change | None  # None without lesions, and where any is not comparable
    notes: list[str]
